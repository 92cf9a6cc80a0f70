"""The `write` step."""

import csv
import io
import random

import pytest
from flows import NO_DEBT, UNCHANGED, write

DELIVERY = "Units,Item\n1,rope\n2,oar\n"


@pytest.mark.parametrize(
    "text, fields, stock",
    [
        ("Units,Item\n2,oar\n", {}, [("buoy", 9), ("oar", 2), ("rope", 4)]),
        ("item\noar\n", {}, [("buoy", 9), ("oar", None), ("rope", 4)]),
        ("item,units\noar,2.0\n", {}, [("buoy", 9), ("oar", 2), ("rope", 4)]),
        ("item,units\n", {}, UNCHANGED),
        (DELIVERY, {"mode": "replace"}, [("oar", 2), ("rope", 1)]),
        ("item,units\n", {"mode": "replace", "allow_empty": True}, []),
        (DELIVERY, {"mode": "upsert", "key": "item"}, [("buoy", 9), ("oar", 2), ("rope", 1)]),
        ("item\nrope\noar\n", {"mode": "upsert", "key": "item"}, [("buoy", 9), ("oar", None), ("rope", 4)]),
    ],
)
def test_modes(flow, database, text, fields, stock):
    assert len(flow.rows(flow.csv(text), write(**fields))) == text.count("\n") - 1
    assert database.stock() == stock


@pytest.mark.parametrize(
    "text, fields, named",
    [
        ("item,units\noar,1\nrope,1\n", {}, "item"),
        ("item,untis\noar,1\n", {"mode": "replace"}, "untis"),
        ("item,units\n", {"mode": "replace"}, "allow_empty"),
        ("item,units\noar,many\n", {}, "many"),
        ("item,units\noar,1\noar,2\n", {"mode": "upsert", "key": "item"}, "oar"),
        ("item,units\noar,1\n,2\n", {"mode": "upsert", "key": "item"}, "row 2"),
        (DELIVERY, {"mode": "upsert", "key": "units"}, "unique"),
        (DELIVERY, {"mode": "upsert", "key": "code"}, "code"),
        ("item,units\noar,-1\n", {"mode": "replace", "outputs": NO_DEBT}, "oar"),
    ],
)
def test_failed_write_changes_nothing(flow, database, text, fields, named):
    assert named in flow.error(flow.csv(text), write(**fields))
    assert database.stock() == UNCHANGED


@pytest.mark.parametrize("cell", ["2.5", "99999999999"])
def test_value_that_does_not_fit_is_named(flow, postgres, cell):
    error = flow.error(flow.csv(f"item,units\noar,{cell}\n"), write())
    assert cell in error and "units" in error


def test_ambiguous_date_is_not_guessed(flow, postgres):
    postgres.run("CREATE TABLE days (day date)")
    assert "date_format" in flow.error(flow.csv("day\n03/04/2026\n"), write("days"))


def test_no_rows_fix_no_types(flow, database):
    for text in ["n\n", "n\n7\n"]:
        flow.run(flow.csv(text), write("numbers"))
    assert database.rows("SELECT n FROM numbers") == [(7,)]


def test_missing_table_is_made_with_its_key(flow, database):
    step = write("counts", mode="upsert", key=["depot", "item"])
    flow.run(flow.csv("depot,item,units\nOban,007,1\nUig,007,2\n"), step)
    flow.run(flow.csv("depot,item,units\nUig,007,3\n"), step)
    assert database.rows("SELECT * FROM counts ORDER BY 1") == [("Oban", "007", 1), ("Uig", "007", 3)]


def test_awkward_names(flow, database):
    source = flow.csv('order,Unit price,"a""b",größe\n1,2,3,4\n')
    flow.run(source, write("{{ 'x\"; DROP TABLE stock; --' }}"), write("select"), write("select"))
    assert database.tables() == ["select", "stock", 'x"; DROP TABLE stock; --']
    assert database.rows('SELECT "order", "Unit price", "a""b", größe FROM "select"') == [(1, 2, 3, 4)] * 2


def test_replace_keeps_what_depends_on_the_table(flow, postgres):
    postgres.run("CREATE SCHEMA shop; CREATE TABLE shop.t (id serial, item text); CREATE VIEW v AS TABLE shop.t")
    flow.run(flow.csv("item\noar\n"), write("shop.t", mode="replace"))
    assert postgres.rows("TABLE v") == [(1, "oar")]


def test_any_text_survives(flow, database):
    draw, pieces = random.Random(6), ["\\", "\\N", "\\.", "\t", "\n", "\r", '"', ",", "'", " ", "NULL", "é", "🌊"]
    rows = [(number, "".join(draw.choices(pieces, k=draw.randrange(4)))) for number in range(30_000)]
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows([("n", "text"), *rows])
    flow.run(flow.csv(text.getvalue(), delimiter=","), write("texts"))
    assert database.rows("SELECT * FROM texts ORDER BY n") == rows
    read = flow.rows({"sql": {"query": "SELECT * FROM texts ORDER BY n", "connection": "db"}})
    assert [tuple(row.values()) for row in read] == rows


def test_definition_errors(flow, sqlite):
    assert "`key`" in flow.problems(flow.csv(DELIVERY), write(mode="upsert"))
    flow.connect("other", "sqlite", path="other.db")
    assert "several" in flow.problems(flow.csv(DELIVERY), write())
