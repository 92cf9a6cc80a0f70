"""The `python` step."""

import sys

import pytest
from flows import HOSTILE, NO_DEBT, UNCHANGED, param, sql, write

EMPTYING = """
    def run(context):
        with context["conn"] as conn:
            conn.execute("DELETE FROM stock")
        conn.commit()
        {}
    """


def returning(flow, expression, before="", **fields):
    imports = "import datetime, decimal, os, sys"
    return flow.python(f"{imports}\n{before}\ndef run(context):\n    return {expression}\n", **fields)


@pytest.mark.parametrize("value", [None, 7, "007", True, {"a": [1, None]}, [1, 2]])
def test_value(flow, value):
    assert flow.value(returning(flow, repr(value))) == value


def test_context_holds_only_what_is_declared(flow):
    flow.environment |= {"REGION": "north", "PRIVATE": "not for steps"}
    env = {"TEXT": "{{ params.text }}", "COUNT": 3, "REGION": {"env": "REGION"}}
    step = returning(flow, "[context, os.environ.get('PRIVATE'), os.environ['REGION'], os.getcwd()]", env=env)
    context = {"TEXT": HOSTILE, "COUNT": "3", "REGION": "north"}
    assert flow.value(step, params={"text": param("string", HOSTILE)}) == [context, None, "north", str(flow.folder)]


def test_rows_have_python_types(flow, postgres):
    query = """SELECT 1 a, 10.50 b, 0.5::float c, true d, date '2027-01-31' e, timestamptz '2027-01-31 09:00Z' f,
        timestamp '2027-01-31 09:00' g, 'x'::bytea h, '{"k":1}'::json i, '007' j, null::int k"""
    show = flow.python("def run(context, rows): return [f'{type(cell).__name__} {cell}' for cell in rows[0].values()]")
    assert flow.value(sql(query), show) == [
        *["int 1", "Decimal 10.50", "float 0.5", "bool True", "date 2027-01-31", "datetime 2027-01-31 09:00:00+00:00"],
        *["datetime 2027-01-31 09:00:00", "bytes b'x'", "dict {'k': 1}", "str 007", "NoneType None"],
    ]
    before, after = flow.frame(sql(query)), flow.frame(sql(query), flow.python("def run(context, rows): return rows"))
    assert after.rows() == before.rows() and after.dtypes[:-1] == before.dtypes[:-1]


@pytest.mark.parametrize(
    "expression, before",
    [
        ("[{'n': 1, 'code': '007'}, {'code': None, 'n': 2}]", ""),
        ("iter([{'n': 1, 'code': '007'}, {'n': 2}])", ""),
        ("pandas.DataFrame({'n': [1, 2], 'code': ['007', None]})", "import pandas"),
        ("polars.DataFrame({'n': [1, 2], 'code': ['007', None]})", "import polars"),
    ],
)
def test_returned_table(flow, expression, before):
    assert flow.rows(returning(flow, expression, before)) == [{"n": 1, "code": "007"}, {"n": 2, "code": None}]


def test_missing_values_of_pandas_are_null(flow):
    frame = "pandas.DataFrame({'x': [None, 1.5], 'at': pandas.to_datetime([None, '2027-01-31'])})"
    assert flow.frame(returning(flow, frame, "import pandas")).row(0) == (None, None)


def test_unusual_numbers_lose_nothing(flow):
    rows = "[{'big': 10**30 + 1, 'mixed': 1}, {'big': 1, 'mixed': decimal.Decimal('2.50')}]"
    flow.run(returning(flow, rows), {"export": "numbers.csv"})
    assert (flow.folder / "numbers.csv").read_text().split()[1:] == [f"{10**30 + 1},1", "1,2.50"]


def test_input_is_passed_on_or_emptied(flow):
    source = flow.csv("n\n1\n")
    assert flow.rows(source, returning(flow, "None")) == [{"n": 1}]
    assert flow.rows(source, returning(flow, "[]"), {"filter": "n > 0"}) == []


def test_large_table_with_output_between(flow):
    code = """
        import os
        def run(context, rows):
            for row in rows:
                if row["n"] % 1000 == 0:
                    os.write(1, b"x" * 2000 + b"\\n")
                yield {"n": row["n"] + 1}
        """
    source = flow.csv("n\n" + "".join(f"{n}\n" for n in range(100_000)))
    total = {"sql": "SELECT sum(n) AS total FROM input"}
    assert flow.rows(source, flow.python(code), total) == [{"total": sum(range(100_001))}]


def test_it_is_an_ordinary_module(flow):
    flow.project.write("jobs/rates.py", "FEE = 5\n")
    code = """
        from __future__ import annotations
        import dataclasses, pathlib, pickle, rates

        @dataclasses.dataclass
        class Fee:
            amount: int

        def run(context: dict[str, str]) -> list[object]:
            return [pickle.loads(pickle.dumps(Fee(rates.FEE))).amount, __name__, pathlib.Path(__file__).exists()]

        if __name__ == "__main__":
            raise SystemExit("not when imported")
        """
    assert flow.value(flow.python(code, "jobs/charge.py")) == [5, "charge", True]


def test_working_folder_is_not_on_the_path(flow):
    for name in ["json", "decimal", "datetime"]:
        flow.project.write(f"{name}.py", "raise RuntimeError('the wrong module')\n")
    step = flow.python("def run(context, rows): return rows", "jobs/job.py")
    assert flow.rows(flow.csv("day\n2027-01-31\n"), step) == [{"day": "2027-01-31"}]


@pytest.mark.parametrize("change", ["sys.modules['_json'] = None", "del _json.make_scanner"])
def test_interpreter_with_other_internals(flow, change):
    flow.project.write("site/sitecustomize.py", f"import sys, _json\n{change}\n")
    code = "import sys\ndef run(context, rows): return {'rows': rows, 'is_set_up': 'sitecustomize' in sys.modules}"
    step = flow.python(code, env={"PYTHONPATH": "site"})
    assert flow.value(flow.csv("n,word\n1,Grüße\n"), step) == {"rows": [{"n": 1, "word": "Grüße"}], "is_set_up": True}


def test_traceback_points_into_the_file(flow):
    flow.python("def share(n):\n    return 1 / n\n", "sums.py")
    error = flow.error(flow.python("import sums\n\ndef run(context):\n    sums.share(0)\n"))
    assert 'job.py", line 4' in error and 'sums.py", line 2' in error and "sums.share(0)" in error
    assert "ZeroDivisionError" in error and error.count('File "') == 2


@pytest.mark.parametrize(
    "code, named",
    [
        ("def run(context):\n    return (\n", "line 2"),
        ("import not_installed\ndef run(context): pass", "not_installed"),
        ("def main(context): pass", "run"),
        ("def run(context): return object()", "object"),
        ("def run(context): return context['FEE']", "FEE"),
        ("import sys\ndef run(context): sys.exit(37)", "37"),
        ("import os\ndef run(context): os._exit(0)", "before"),
    ],
)
def test_failure_names_its_cause(flow, code, named):
    assert named in flow.error(flow.python(code))


def test_order_of_interpreters(flow):
    def interpreter(path):
        flow.project.write(path, f'#!/bin/sh\nexport WHO={path}\nexec {sys.executable} "$@"\n').chmod(0o755)
        return path

    def chosen(**fields):
        return flow.value(returning(flow, "os.environ.get('WHO')", **fields))

    del flow.environment["EDDY_PYTHON"]
    assert chosen() is None
    assert interpreter(".venv/bin/python") == chosen()
    flow.environment["EDDY_PYTHON"] = str(flow.folder / interpreter("bin/outer"))
    assert chosen() == "bin/outer"
    flow.sections["defaults"] = {"python": interpreter("bin/default")}
    assert chosen() == "bin/default"
    assert chosen(interpreter=interpreter("bin/own")) == "bin/own"
    assert "bin/missing" in flow.error(returning(flow, "1", interpreter="bin/missing"))


def test_eddy_commits(flow, database):
    flow.run(flow.python(EMPTYING.format("conn.close()"), connection="db", outputs=NO_DEBT))
    assert database.stock() == []


@pytest.mark.parametrize(
    "ending, named",
    [
        ("raise ValueError('out of rope')", "out of rope"),
        ("conn.execute(\"INSERT INTO stock VALUES ('oar', -1)\")", "oar"),
        ("conn.execute('CREATE TABLE made (n int)'); return object()", "object"),
        ("import time; time.sleep(300)", "3s"),
    ],
)
def test_failure_rolls_back_despite_commit(flow, database, ending, named):
    step = flow.python(EMPTYING.format(ending), connection="db", outputs=NO_DEBT)
    assert named in flow.error(step | ({"timeout": "3s"} if "sleep" in ending else {}))
    assert database.stock() == UNCHANGED and database.tables() == ["stock"]


def test_commit_as_sql_does_not_get_past_the_checks(flow, database):
    ending = "conn.execute(\"INSERT INTO stock VALUES ('oar', -1)\"); conn.execute('COMMIT')"
    flow.error(flow.python(EMPTYING.format(ending), connection="db", outputs=NO_DEBT))
    assert database.stock() == UNCHANGED


def test_check_binds_values_as_an_sql_step_does(flow, database):
    query = "SELECT 1 FROM times WHERE at = {{ params.at }} AND price + 0 = {{ params.price }} AND '%' IN {{ ['%'] }}"
    outputs = [{"name": "times", "validation_queries": [query]}]
    steps = flow.csv("at,price\n2027-01-31T09:30:00.5Z,10.50\n"), write("times")
    params = {"at": param("datetime", "2027-01-31T09:30:00.5Z"), "price": param("decimal", "10.50")}
    assert "gave 1 row" in flow.error(*steps, returning(flow, "1", connection="db", outputs=outputs), params=params)


def test_executescript_does_not_commit(flow, sqlite):
    ending = "conn.executescript(\"INSERT INTO stock VALUES ('a;b', 1); INSERT INTO stock VALUES ('oar', -1);\")"
    assert "oar" in flow.error(flow.python(EMPTYING.format(ending), connection="db", outputs=NO_DEBT))
    assert sqlite.stock() == UNCHANGED


def test_transaction_block_of_psycopg_does_not_commit(flow, postgres):
    code = """
        def run(context):
            with context["conn"].transaction():
                context["conn"].execute("UPDATE stock SET units = -1")
        """
    flow.error(flow.python(code, connection="db", outputs=NO_DEBT))
    assert postgres.stock() == UNCHANGED


def test_swallowed_database_error_is_no_success(flow, postgres):
    ending = "import contextlib\n        with contextlib.suppress(Exception): conn.execute('SELECT 1 / 0')"
    assert "conn.rollback()" in flow.error(flow.python(EMPTYING.format(ending), connection="db"))
    assert postgres.stock() == UNCHANGED


def test_work_goes_on_after_a_rollback(flow, database):
    ending = "conn.rollback(); conn.execute('UPDATE stock SET units = 0')"
    flow.run(flow.python(EMPTYING.format(ending), connection="db"))
    assert database.stock() == [("buoy", 0), ("rope", 0)]


def test_python_verifies_tls_too(flow, postgres, certificates):
    query = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"
    step = returning(flow, f"context['conn'].execute({query!r}).fetchone()[0]", connection="db")
    flow.connect("db", "postgres", url=f"{postgres.url}?sslmode=require")
    assert "certificate" in flow.error(step)
    flow.connect("db", "postgres", url=f"{postgres.url}?sslmode=require", ca=str(certificates.ca))
    assert flow.value(step) is True


def test_own_connect_function(flow, postgres):
    flow.python("import psycopg\ndef tagged(url): return psycopg.connect(url, application_name='own')", "drivers.py")
    code = """
        def run(context):
            context["conn"].execute("UPDATE stock SET units = %s", [context["UNITS"]])
            return context["conn"].execute("SHOW application_name").fetchone()[0]
        """
    fields = {"connection": "db", "connect": "drivers:tagged", "outputs": NO_DEBT}
    assert "rope" in flow.error(flow.python(code, env={"UNITS": -1}, **fields))
    assert postgres.stock() == UNCHANGED
    assert flow.value(flow.python(code, env={"UNITS": 0}, **fields)) == "own"
    assert postgres.stock() == [("buoy", 0), ("rope", 0)]


def test_retry_runs_the_pinned_file(flow):
    step = flow.python("def run(context):\n    open('needed.txt')\n")
    flow.error(step)
    flow.python("def run(context):\n    raise ValueError('the edited file')\n")
    flow.project.write("needed.txt", "")
    assert flow.project.json("runs", "retry", 1)["status"] == "succeeded"


def test_steps_cannot_overwrite_the_file(flow):
    step = returning(flow, "[{'n': 1}]")
    assert "job.py" in flow.error(step, {"export": {"path": "job.py", "format": "csv"}})
