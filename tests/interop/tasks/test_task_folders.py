"""Workflows made from a folder of task files."""

import shutil
from pathlib import Path

import pytest
from flows import HOSTILE, UNCHANGED
from serving import until

HEADER = "type: sql\ndescription: Empties the stock.\ninputs: []\n"
PYTHON_HEADER = "type: python\ndescription: Grüße.\ninputs: []\nparameters: [DATABASE_URL]\n"
EMPTYING = "def run(context):\n    context['conn'].execute('DELETE FROM stock')\n"


def prefixed(prefix, text):
    return "".join(prefix + line for line in text.splitlines(keepends=True))


@pytest.fixture
def task(flow, sqlite):
    """Writes a task on the SQLite database."""
    flow.environment["DATABASE_URL"] = "sqlite://shop.db"

    def write(name, body, inputs="", more="", folder="tasks"):
        kind, opening, closing = ("python", '"""', '"""') if name.endswith(".py") else ("sql", "/*", "*/")
        header = f"type: {kind}\ndescription: A task.\ninputs: [{inputs}]\n{more}"
        flow.project.write(f"{folder}/{name}", f"{opening}\n{header}\n{closing}\n{body}\n")

    return write


@pytest.mark.parametrize("dues, amounts", [(12, [68, 0]), (13, [80, 12])])
def test_folder_commits_or_rolls_back(flow, database, dues, amounts):
    shutil.copytree(Path(__file__).with_name("harbour"), flow.folder, dirs_exist_ok=True)
    flow.environment |= {"DATABASE_URL": database.url, "DUES": str(dues)}
    done = flow.project.eddy("run", "work", code=int(dues > 12))
    assert ("Petrel" in done.stderr) == (dues > 12)
    assert [amount for (amount,) in database.rows("SELECT amount FROM deposits ORDER BY vessel")] == amounts


def test_all_missing_variables_are_listed_first(flow, task):
    task("first.py", "def run(context): open('ran', 'w')")
    task("second.py", "def run(context): pass", "first.py", "parameters: [RATE, REGION]")
    task("third.sql", "SELECT 1", "second.py")
    del flow.environment["DATABASE_URL"]
    error = flow.error(tasks="tasks")
    assert all(name in error for name in ["RATE", "REGION", "DATABASE_URL"])
    assert not (flow.folder / "ran").exists()


def test_tasks_get_only_their_parameters(flow, sqlite, task):
    flow.environment |= {"ITEM": HOSTILE, "REGION": "north"}
    task("a.sql", "INSERT INTO stock VALUES ({{ env.ITEM }}, 1)", more="parameters: [ITEM]")
    task("b.py", "def run(context): assert context == {'REGION': 'north'}, context", more="parameters: [REGION]")
    flow.run(tasks="tasks")
    assert (HOSTILE, 1) in sqlite.stock()
    task("c.sql", "SELECT {{ env.REGION }}")
    assert "REGION" in flow.problems(tasks="tasks")


def test_inputs_set_the_order_and_a_failure_stops_what_follows(flow, sqlite, task):
    task("a last.sql", "INSERT INTO trail VALUES ('last')", "m.py, z.sql")
    task("m.py", "def run(context): open('needed.txt')", "z.sql")
    task("z.sql", "CREATE TABLE trail (name text); INSERT INTO trail VALUES ('first')")
    assert "needed.txt" in flow.error(tasks="tasks")
    assert sqlite.rows("SELECT * FROM trail") == [("first",)]
    flow.project.write("needed.txt", "")
    flow.project.eddy("runs", "retry", 1)
    assert sqlite.rows("SELECT * FROM trail") == [("first",), ("last",)]


def test_helpers_and_tests_are_no_tasks(flow, sqlite, task):
    task("use.py", "import helper, _other\ndef run(context): helper.work()", more="retry: { attempts: 2 }")
    flow.project.write("tasks/helper.py", '"""Shared code."""\ndef work(): pass\n')
    for name in ["_other.py", "test_use.py", "old/gone.sql", "notes.md", "._use.py", ".#use.sql"]:
        flow.project.write(f"tasks/{name}", b"\0\5\26\7\xff" if name.startswith(".") else "def run(context): pass\n")
    flow.run(tasks="tasks")
    assert [step["id"] for step in flow.project.json("runs", "show", 1)["steps"]] == ["use"]


SQL_FILE, PYTHON_FILE = f"/*\n{HEADER}*/\nDELETE FROM stock;\n", f'"""\n{PYTHON_HEADER}"""\n{EMPTYING}'
SAVED_FORMS = {
    "crlf.sql": SQL_FILE.replace("\n", "\r\n"),
    "crlf.py": PYTHON_FILE.replace("\n", "\r\n"),
    "mark.sql": "\ufeff" + SQL_FILE,
    "mark.py": "\ufeff" + PYTHON_FILE,
    "utf16.sql": SQL_FILE.encode("utf-16"),
    "UPPER.SQL": SQL_FILE,
    "dashes.sql": f"\n{prefixed('-- ', HEADER)}--\n\n-- No part of it: [\nDELETE FROM stock",
    "dashes_crlf.sql": f"{prefixed('--', HEADER)}DELETE FROM stock".replace("\n", "\r\n"),
    "stars.sql": f"/**\n{prefixed(' * ', HEADER)} */\nDELETE FROM stock",
    "indented.sql": f"/* {prefixed('   ', HEADER).strip()} */ DELETE FROM stock",
    "document.sql": f"/*\n---\n{HEADER}---\n*/\nDELETE FROM stock",
    "braces.sql": SQL_FILE.replace("the stock.", "the {{ stock's {% rows"),
    "glob.sql": SQL_FILE.replace("the stock.", "what in/*.csv filled."),
    "note.sql": "-- tasks/note.sql\n" + SQL_FILE.replace("the stock.", "what in/*.csv filled."),
    "licence.sql": f"/* © Harbour */\n\n-- A note.\n\n{prefixed('-- ', HEADER)}DELETE FROM stock",
    "licence.py": f'"""© Harbour"""\n  # A note.\n{PYTHON_FILE}',
    "script.py": f"#!/usr/bin/env python3\n# coding: utf-8\n\nr'''{PYTHON_HEADER}'''\n{EMPTYING}",
}


@pytest.mark.parametrize("name", SAVED_FORMS)
def test_file_as_people_save_it(flow, sqlite, task, name):
    flow.project.write(f"tasks/{name}", SAVED_FORMS[name])
    flow.run(tasks="tasks")
    assert sqlite.stock() == []


@pytest.mark.parametrize(
    "name, text, line, named",
    [
        *(("t.sql", SQL_FILE.replace(line, ""), 2, line.split(":")[0]) for line in HEADER.splitlines(keepends=True)),
        ("t.sql", SQL_FILE.replace("type: sql", "type: slq"), 2, "`sql`"),
        ("t.sql", SQL_FILE.replace("inputs: []", "inputs: []\nouputs: []"), 5, "`outputs`"),
        ("t.sql", SQL_FILE.replace("[]", "[frist.sql]").replace("\n", "\r\n"), 4, "first.sql"),
        ("t.sql", SQL_FILE.replace("[]", "[t.sql]"), 4, "`t`"),
        ("t.sql", SQL_FILE.replace("[]", "['other:first.sql']"), 4, "other"),
        ("t.sql", SQL_FILE.replace("type: sql", "type: python"), 2, ".py"),
        ("t.sql", "DELETE FROM stock", 1, "header"),
        ("t.sql", f"/*\n{HEADER}*/\n", 1, "no SQL"),
        ("t.py", EMPTYING, 1, "header"),
        ("t.py", f"async {EMPTYING}", 1, "header"),
        ("t.sql", "-- Grüße.\n" + SQL_FILE.replace("type: sql", "type: slq"), 3, "`sql`"),
        ("t.sql", SQL_FILE + "SELECT '{{1,2},{3,4}}'", 7, "template"),
    ],
)
def test_problem_points_into_the_file(flow, task, name, text, line, named):
    task("first.sql", "SELECT 1")
    flow.project.write(f"tasks/{name}", text)
    problems = flow.problems(tasks="tasks")
    assert f"tasks/{name}:{line}:" in problems and named in problems


def test_two_tasks_cannot_share_a_name(flow, task):
    task("load.sql", "SELECT 1")
    task("load.py", "def run(context): pass")
    assert "`load`" in flow.problems(tasks="tasks")


def test_error_gives_the_files_line(flow, task):
    task("t.sql", "SELECT 1;\nSELECT nothing_here")
    assert "line 8" in flow.error(tasks="tasks")


@pytest.mark.parametrize("url", ["mysql://a:harbour-pass@127.0.0.1:{}/b", ""])
def test_unusable_database_url(flow, task, web, url):
    task("t.sql", "SELECT 1")
    flow.environment["DATABASE_URL"] = url.format(web.server_port)
    error = flow.error(tasks="tasks")
    assert "DATABASE_URL" in error and "harbour-pass" not in error


def test_server_takes_up_a_new_task(flow, sqlite, task, serve):
    task("first.sql", "SELECT 1")
    server = serve(flow.define(tasks="tasks"))
    task("second.sql", "DELETE FROM stock")
    until(lambda: server.post("workflows/work/runs?wait=true", {}).expect(200) and not sqlite.stock())
    assert sqlite.stock() == []


@pytest.fixture
def waiting(flow, task):
    """`work` empties the stock once `upstream` has loaded."""

    def define(timeout="1h"):
        task("load.sql", "SELECT 1", folder="upstream")
        outlasting = "import time\ndef run(context): time.sleep(2); raise ValueError('after the load')"
        task("later.py", outlasting, "load.sql", folder="upstream")
        task("empty.sql", "DELETE FROM stock", "upstream:load.sql", f"inputs_timeout: {timeout}")
        flow.sections["workflows"]["upstream"] = {"tasks": "upstream"}
        return flow.define(tasks="tasks")

    return define


def test_input_from_another_workflow_is_for_the_same_date(flow, sqlite, waiting):
    project = waiting("300ms")
    project.eddy("run", "upstream", "--date", "2027-01-04", code=1)
    errors = project.eddy("run", "work", "--date", "2027-01-05", code=1).stderr
    assert all(part in errors for part in ["upstream", "load", "2027-01-05"]) and sqlite.stock() == UNCHANGED
    project.eddy("run", "work", "--date", "2027-01-04")
    assert sqlite.stock() == [] and project.json("runs", "list", "--workflow", "upstream")["total"] == 1


def test_lone_run_waits_for_a_second_command(flow, sqlite, waiting, background):
    project = waiting()
    eddy = background("run", "work")
    until(lambda: (flow.folder / ".eddy/socket").exists() and flow.last_run()["status"] == "waiting")
    project.eddy("run", "upstream", code=1)
    assert eddy.wait(60) == 0 and sqlite.stock() == []


@pytest.mark.parametrize(
    ("name", "value"), [("DATABASE_URL", "sqlite://other.db"), ("RATE", "0.5"), ("RATE", None), ("OUTBOX", "elsewhere")]
)
def test_second_command_with_another_environment_is_refused(flow, sqlite, waiting, background, name, value):
    flow.sections["vars"] = {"rate": {"env": "RATE", "default": 0.25}, "key": {"env": "ONLY_FOR_THE_FIRST"}}
    flow.connect("files", "sqlite", path={"env": "OUTBOX"})
    project = waiting()
    flow.environment.update(RATE="0.3", ONLY_FOR_THE_FIRST="1")
    eddy = background("run", "work")
    until(lambda: (flow.folder / ".eddy/socket").exists() and flow.last_run()["status"] == "waiting")
    del flow.environment["ONLY_FOR_THE_FIRST"]
    first = dict(project.environment)
    project.environment = {known: text for known, text in (first | {name: value}).items() if text}
    assert f"other values for {name}\n" in project.eddy("run", "upstream", code=2).stderr
    assert project.json("runs", "list", "--workflow", "upstream")["total"] == 0
    project.environment = first
    project.eddy("run", "upstream", code=1)
    assert eddy.wait(60) == 0 and sqlite.stock() == []


def test_wait_holds_no_worker_and_survives_a_crash(flow, sqlite, waiting, serve):
    server = serve(waiting(), "--workers", 1)
    server.post("workflows/work/runs", {}).expect(202)
    until(lambda: server.total("runs", status="waiting"))
    server.crash_and_restart()
    assert sqlite.stock() == UNCHANGED
    server.post("workflows/upstream/runs", {}).expect(202)
    server.succeeded("work", 1)
    assert sqlite.stock() == []
