"""BigQuery, against an emulator that others wrote."""

import datetime as dt
import os
import subprocess
import uuid
from decimal import Decimal
from pathlib import Path

import pytest
from flows import HOSTILE, NO_DEBT, param, sql

# Where tests/run installs it.
PYTHON = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "eddy-bigquery/bin/python")
STOCK = sql("CREATE TABLE stock AS SELECT 'rope' AS item, 4 AS units UNION ALL SELECT 'buoy', 9")


@pytest.fixture(scope="module")
def emulator():
    command = [PYTHON, Path(__file__).with_name("bigquery_emulator.py")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env={}) as process:
        yield next(line.strip() for line in process.stdout if line.startswith("http://127.0.0.1:"))
        process.kill()


@pytest.fixture(autouse=True)
def dataset(flow, emulator):
    name = f"shop_{uuid.uuid4().hex}"
    flow.environment["GCP_PROJECT"] = "harbour"
    flow.connect("db", "bigquery", endpoint=emulator, credentials="none", dataset=name)
    flow.run(sql(f"CREATE SCHEMA {name}"), STOCK)
    return name


def test_types(flow):
    typed = {
        "9223372036854775807": 2**63 - 1,
        "NUMERIC '10.55'": Decimal("10.55"),
        "CAST(0.25 AS FLOAT64)": 0.25,
        "true": True,
        "'007'": "007",
        "b'hi'": b"hi",
        "DATE '2027-01-31'": dt.date(2027, 1, 31),
        "DATETIME '2027-01-31 09:30:00'": dt.datetime.fromisoformat("2027-01-31 09:30:00"),
        "TIMESTAMP '2027-01-31 09:30:00.123456+01'": dt.datetime(2027, 1, 31, 8, 30, 0, 123456, dt.UTC),
        "CAST(NULL AS INT64)": None,
    }
    columns = ", ".join(f"{literal} AS c{number}" for number, literal in enumerate(typed))
    assert flow.frame(sql(f"SELECT {columns}")).rows() == [tuple(typed.values())]
    nested = sql("""SELECT [1, 2] AS list, STRUCT('a' AS name, [3] AS sizes) AS record, JSON '{"a": 1}' AS doc""")
    assert flow.rows(nested) == [{"list": [1, 2], "record": {"name": "a", "sizes": [3]}, "doc": {"a": 1}}]


def test_parameters(flow):
    query = """SELECT {{ params.text }} AS text, {{ params.day }} AS day, units FROM stock
        WHERE item IN {{ ['rope', 'oar'] }} AND units > {{ 3 }}"""
    params = {"text": param("string", HOSTILE), "day": param("date", "2027-01-31")}
    assert flow.rows(sql(query), params=params) == [{"text": HOSTILE, "day": "2027-01-31", "units": 4}]


def test_checked_table_and_a_parameter(flow):
    """The emulator ignores a job's destination table, so `into_table` is left to the scripted server."""
    outputs = [{"name": "plenty", "columns": {"item": "string", "units": "int"}}]
    made = sql("CREATE TABLE plenty AS SELECT * FROM stock WHERE units > 5", outputs=outputs)
    total = sql("SELECT sum(units) FROM plenty", into="units")
    assert flow.value(made, total, of="params.units", params={"units": param("int", 0)}) == 9


def test_failed_check_says_that_the_change_stays(flow):
    error = flow.error(sql("UPDATE stock SET units = -1 WHERE item = 'rope'", outputs=NO_DEBT))
    assert "rope" in error and "no rollback" in error
    assert flow.rows(sql("SELECT min(units) AS least FROM stock")) == [{"least": -1}]


def test_error_is_passed_on(flow):
    assert "untis" in flow.error(sql("SELECT untis FROM stock"))


def test_task(flow, dataset):
    header = f"type: big_query_sql\ndescription: d\ninputs: []\noutputs: [{{ name: {dataset}.copy }}]"
    flow.project.write("tasks/copy.sql", f"/*\n{header}\n*/\nCREATE TABLE `{dataset}.copy` AS SELECT * FROM stock;")
    flow.run(tasks="tasks")
    del flow.environment["GCP_PROJECT"]
    assert "GCP_PROJECT" in flow.error(tasks="tasks")


def test_connections_test(flow):
    assert "db" in flow.project.eddy("connections", "test", "db").stdout
