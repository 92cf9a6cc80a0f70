"""Runs a list of steps in a project, and gives back tables or the error."""

import io
import json
from decimal import Decimal

import duckdb
import openpyxl


def define(project, steps, **sections):
    """JSON is YAML too. The workflow is called `main`."""
    definition = {"name": "files", "workflows": {"main": {"steps": steps}}, **sections}
    project.write("eddy.yaml", json.dumps(definition, indent=1, ensure_ascii=False))


def run(project, steps, **sections):
    define(project, steps, **sections)
    return project.eddy("run", "main")


def failure(project, steps, **sections):
    """The error of a run that must fail."""
    define(project, steps, **sections)
    [failed] = project.json("run", "main", code=1)["failures"]
    return failed["error"]


def mistake(project, steps, **sections):
    """What `check` says about a wrong definition."""
    define(project, steps, **sections)
    done = project.eddy("check", code=2)
    return done.stdout + done.stderr


def parse(text):
    return json.loads(text, parse_float=Decimal)


def tables(project, steps, names, **sections):
    """The named tables, each as a list of records."""
    exports = [{"from": name, "export": f"result/{at}.json"} for at, name in enumerate(names)]
    run(project, steps + exports, **sections)
    return [parse((project.folder / f"result/{at}.json").read_bytes()) for at in range(len(names))]


def table(project, steps, **sections):
    """The last step's table."""
    run(project, [*steps, {"export": "result/last.json"}], **sections)
    return parse((project.folder / "result/last.json").read_bytes())


def source(project, contents, name="in.csv", **options):
    """Writes a file, and gives the step that reads it."""
    project.write(name, contents)
    return {"read": {"path": name, **options}}


def read(project, contents, name="in.csv", **options):
    return table(project, [source(project, contents, name, **options)])


def refusal(project, contents, name="in.csv", **options):
    return failure(project, [source(project, contents, name, **options)])


def types(project, steps):
    """The type of each column of the last step's table, as a snapshot records it."""
    run(project, [*steps, {"save": "typed"}], snapshots={"typed": {"batches": "single"}})
    return project.json("snapshots", "show", "typed")["snapshot"]["columns"]


def column(rows, name):
    return [row[name] for row in rows]


def cells(rows):
    return [tuple(row.values()) for row in rows]


def workbook(sheets, change=None):
    """An XLSX file with these rows on each sheet."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    if change:
        change(book)
    out = io.BytesIO()
    book.save(out)
    return out.getvalue()


def duck(query):
    settings = {"autoinstall_known_extensions": False, "autoload_known_extensions": False, "threads": 1}
    with duckdb.connect(config=settings) as connection:
        return connection.execute(query).fetchall()
