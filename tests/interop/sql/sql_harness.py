"""Runs many queries in one run of Eddy, runs the same in DuckDB, and compares the answers."""

import csv
import datetime
import io
import json
import math
from dataclasses import dataclass
from decimal import Decimal

import duckdb


@dataclass
class Table:
    """`columns` is a DuckDB column list. Eddy gets the rows as CSV, and works the types out itself."""

    columns: str
    rows: list

    def types(self):
        return dict(column.split() for column in self.columns.split(", "))

    def csv(self):
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([list(self.types()), *self.rows])
        return text.getvalue()


@dataclass
class Answer:
    rows: list | None = None
    names: list | None = None
    error: str | None = None


def run_steps(project, files, steps, variables=None):
    """Reads each of `files` under its stem, and gives an answer for each of `steps`. A string is a query."""
    flow = []
    for name, contents in files.items():
        project.write(name, contents)
        flow.append({"id": name.split(".")[0], "read": name})
    for at, step in enumerate(steps):
        step = {"sql": step} if isinstance(step, str) else step
        flow.append({"id": f"q{at}", "on_error": "continue", **step})
        flow.append({"id": f"e{at}", "on_error": "continue", "export": f"out/{at}.json"})
    definition = {"name": "sql", "vars": variables or {}, "workflows": {"all": {"steps": flow}}}
    project.write("eddy.yaml", json.dumps(definition, ensure_ascii=False, indent=1))
    run = project.json("runs", "show", project.json("run", "all")["number"])
    errors = {step["id"]: step.get("error") for step in run["steps"]}

    def answer(at):
        if error := errors[f"q{at}"] or errors[f"e{at}"]:
            return Answer(error=error)
        records = json.loads((project.folder / f"out/{at}.json").read_bytes(), parse_float=Decimal)
        return Answer([tuple(record.values()) for record in records], list(records[0]) if records else None)

    return [answer(at) for at in range(len(steps))]


def ask_eddy(project, tables, queries):
    return run_steps(project, {f"{name}.csv": table.csv() for name, table in tables.items()}, queries)


def open_duckdb(project, tables):
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    database = duckdb.connect(config={**offline, "threads": 1})
    for name, table in tables.items():
        source = "read_csv(?, header = true, auto_detect = false, columns = ?)"
        path = str(project.write(f"{name}.csv", table.csv()))
        database.execute(f"CREATE TABLE {name} AS FROM {source}", [path, table.types()])
    return database


def as_parquet(project, database, name):
    """The table as a Parquet file, whose columns have their types even where they have no values."""
    path = project.folder / f"{name}.parquet"
    database.table(name).write_parquet(str(path))
    return path.read_bytes()


def same_value(ours, theirs):
    """Exact, unless DuckDB's value is a float. A date equals its midnight."""
    if ours is None or theirs is None or isinstance(ours, bool) or isinstance(theirs, bool):
        return ours is theirs
    if isinstance(theirs, datetime.date):
        try:
            return datetime.datetime.fromisoformat(ours) == datetime.datetime.fromisoformat(theirs.isoformat())
        except (TypeError, ValueError):
            return False
    if isinstance(theirs, float) and not isinstance(ours, str):
        return math.isclose(ours, theirs, rel_tol=1e-11, abs_tol=1e-11)
    return ours == theirs


def same_row(ours, theirs):
    return len(ours) == len(theirs) and all(map(same_value, ours, theirs))


def difference(answer, expected, is_ordered):
    """What sets Eddy's answer apart from the `expected` rows, if anything."""
    if answer.error:
        return f"refused: {answer.error}"
    if len(answer.rows) != len(expected):
        return f"{len(answer.rows)} rows, expected {len(expected)}"
    left = list(answer.rows)
    for row in expected:
        candidates = left[:1] if is_ordered else left
        at = next((at for at, ours in enumerate(candidates) if same_row(ours, row)), None)
        if at is None:
            nearest = max(candidates, key=lambda ours: sum(map(same_value, ours, row)))
            return f"expected the row {row}, and the nearest is {nearest}"
        del left[at]
    return None
