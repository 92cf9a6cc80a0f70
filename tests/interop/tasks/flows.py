"""A workflow named `work` that tests put together from steps, and the databases that it works on."""

import contextlib
import json
import sqlite3
import textwrap
from decimal import Decimal

import polars
import psycopg

HOSTILE = '{{ 6*7 }} O\'Brien "x" $(id) ../x; DROP TABLE stock; -- \\ $1 ? :a %s Grüße'
STOCK = "CREATE TABLE stock (item text PRIMARY KEY, units integer); INSERT INTO stock VALUES ('rope', 4), ('buoy', 9)"
UNCHANGED = [("buoy", 9), ("rope", 4)]
NO_DEBT = [{"name": "stock", "validation_queries": ["SELECT * FROM stock WHERE units < 0"]}]


def sql(query, **fields):
    return {"sql": {"query": query, "connection": "db", **fields}}


def write(table="stock", **fields):
    return {"write": {"table": table, **fields}}


def transaction(*steps, **fields):
    return {"transaction": {"steps": list(steps), **fields}}


def param(kind, default, **more):
    return {"type": kind, "default": default, **more}


class Flow:
    """Keyword arguments are keys of the workflow. `sections` are the rest of the project."""

    def __init__(self, project):
        self.project, self.folder, self.environment = project, project.folder, project.environment
        self.sections = {"connections": {}, "workflows": {}}

    def connect(self, name, kind, **fields):
        self.sections["connections"][name] = {kind: fields}

    def mail_to(self, smtp):
        self.connect("mail", "smtp", host="127.0.0.1", port=smtp.port, tls="none", retries=0)
        self.sections["connections"]["mail"]["smtp"]["from"] = "eddy@example.test"

    def csv(self, text, **fields):
        self.project.write("input.csv", text)
        return {"read": {"path": "input.csv", **fields}}

    def python(self, code, file="job.py", **fields):
        self.project.write(file, textwrap.dedent(code).lstrip())
        return {"python": {"file": file, **fields}}

    def define(self, *steps, **keys):
        self.sections["workflows"]["work"] = ({"steps": list(steps)} if steps else {}) | keys
        return self.project.define(json.dumps(self.sections, indent=1, ensure_ascii=False))

    def run(self, *steps, **keys):
        return self.define(*steps, **keys).eddy("run", "work")

    def rows(self, *steps, **keys):
        """The last table, by way of JSON."""
        self.run(*steps, {"export": "result.json"}, **keys)
        return json.loads((self.folder / "result.json").read_text(), parse_float=Decimal)

    def frame(self, *steps, **keys):
        """The last table with its types, by way of Parquet."""
        self.run(*steps, {"export": "result.parquet"}, **keys)
        return polars.read_parquet(self.folder / "result.parquet")

    def value(self, *steps, of="steps.last.value", **keys):
        shown = {"sql": f"SELECT {{{{ {of} | tojson }}}} AS value"}
        return json.loads(self.rows(*steps[:-1], steps[-1] | {"id": "last"}, shown, **keys)[0]["value"])

    def error(self, *steps, **keys):
        self.define(*steps, **keys).eddy("run", "work", code=1)
        return self.last_run()["error"]

    def problems(self, *steps, **keys):
        """What `eddy check` says, a line for each problem."""
        found = self.define(*steps, **keys).json("check", code=2)["problems"]
        return "\n".join("{file}:{line}: {message}; {help}".format_map({"help": ""} | problem) for problem in found)

    def last_run(self):
        return self.project.json("runs", "list", "--workflow", "work")["items"][0]

    def logs(self):
        return self.project.eddy("runs", "logs", self.last_run()["number"]).stdout


class Database:
    """The test's own way in, through another driver than Eddy's."""

    def __init__(self, url):
        self.url, self.is_sqlite = url, url.startswith("sqlite")

    def connect(self):
        if self.is_sqlite:
            return contextlib.closing(sqlite3.connect(self.url.removeprefix("sqlite://"), 30, isolation_level=None))
        return psycopg.connect(self.url, autocommit=True, application_name="tests")

    def run(self, script):
        with self.connect() as connection:
            (connection.executescript if self.is_sqlite else connection.execute)(script)
        return self

    def rows(self, query):
        with self.connect() as connection:
            return connection.execute(query).fetchall()

    def stock(self):
        return self.rows("SELECT item, units FROM stock ORDER BY item")

    def tables(self):
        postgres = "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
        sqlite = "SELECT name FROM sqlite_master WHERE type = 'table'"
        return sorted(name for (name,) in self.rows(sqlite if self.is_sqlite else postgres))

    def sessions(self, condition="true"):
        """Eddy's sessions on a PostgreSQL database."""
        others = "datname = current_database() AND application_name <> 'tests' AND backend_type = 'client backend'"
        return [pid for (pid,) in self.rows(f"SELECT pid FROM pg_stat_activity WHERE {others} AND {condition}")]
