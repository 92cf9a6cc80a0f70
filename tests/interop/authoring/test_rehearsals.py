"""`eddy test` and `--dry-run` leave the world as it was. One project has every effect, on real parts."""

import email.policy
import http.server
import sqlite3
import threading
from contextlib import closing

import pytest
from mail_servers import define
from shipped import contents

BUSY = """
include: outside.yaml
snapshots:
  seen: { batches: multi }
events:
  done: { fields: { count: int } }
automations:
  tell: { on: done, run: tell }
workflows:
  work:
    params: { runs: { type: int, default: 0, keep: true } }
    steps:
      - { id: stock, sql: { connection: db, query: SELECT item FROM stock } }
      - export: out/stock.csv
      - { id: rates, http: { connection: api, url: rates } }
      - export: out/rates.csv
      - read: inbox/a.csv
      - save: seen
      - write: { connection: db, table: stock }
      - { id: purge, sql: { connection: db, query: DELETE FROM stock RETURNING item } }
      - transaction: { connection: db, steps: [sql: { connection: db, query: DROP TABLE spare }] }
      - { id: post, http: { connection: api, url: orders, json: { id: 1 } } }
      - { id: command, shell: touch by_shell }
      - { id: task, python: task.py }
      - move: { path: inbox/a.csv, to: done/ }
      - set: { runs: "{{ params.runs + 1 }}" }
      - { load: seen, commit: true }
      - fire: { event: done, with: { count: "{{ rows | length }}" } }
  tell:
    params: { count: int }
    steps:
      - email: { to: desk@example.test, subject: "{{ params.count }} seen", text: Done, once_per: always }
tests:
  everything:
    given:
      steps: { stock: { rows: [item: rope] }, rates: { rows: [eur: 2] }, purge: {}, post: {}, command: {}, task: {} }
    when: { run: work }
    expect:
      params: { work: { runs: 1 } }
      files: { out/stock.csv: [item: rope] }
      mail: [subject: 1 seen]
"""


class Api(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.methods.append(self.command)
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(b'[{"eur": 3}]')

    do_POST = do_GET


@pytest.fixture
def api():
    with http.server.HTTPServer(("127.0.0.1", 0), Api) as server:
        server.methods = []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def busy(project, smtp, api):
    url = f"http://127.0.0.1:{api.server_port}/"
    project.write(
        "outside.yaml", f"connections: {{ db: {{ sqlite: {{ path: shop.db }} }}, api: {{ http: {{ url: '{url}' }} }} }}"
    )
    project.write("inbox/a.csv", "item\nbuoy\n")
    project.write("task.py", "def run(context):\n    open('by_python', 'w').close()\n")
    with closing(sqlite3.connect(project.folder / "shop.db")) as database:
        database.executescript("CREATE TABLE stock (item); CREATE TABLE spare (a); INSERT INTO stock VALUES ('anchor')")
    define(project, smtp, BUSY).eddy("snapshots", "import", "seen", project.folder / "inbox/a.csv")
    return project


def world(project):
    files = {name: data for name, data in contents(project.folder).items() if not name.startswith(".eddy/")}
    return files, [project.json(kind, "list") for kind in ("runs", "events", "chains", "snapshots", "params")]


def dry_run(project, *arguments):
    """Gives the folder of what it wrote."""
    before = set(project.folder.glob(".eddy/dry-run/*"))
    done = project.eddy(*arguments, "--dry-run")
    (folder,) = set(project.folder.glob(".eddy/dry-run/*")) - before
    assert folder.name in done.stdout + done.stderr
    return folder


def subjects(folder):
    mails = [email.message_from_bytes(path.read_bytes(), policy=email.policy.default) for path in folder.rglob("*.eml")]
    return [mail["Subject"] for mail in mails]


def test_a_test_neither_reads_nor_changes_anything_real(busy, smtp, api):
    before = contents(busy.folder)
    assert busy.json("test")["passed"] == 1
    assert contents(busy.folder) == before and smtp.connections == [] and api.methods == []


@pytest.mark.parametrize("is_served", [False, True])
def test_a_dry_run_reads_what_is_real_and_changes_nothing(busy, smtp, api, serve, is_served):
    if is_served:
        serve(busy)
    before = world(busy)
    folder = dry_run(busy, "run", "work")
    assert world(busy) == before and smtp.connections == [] and api.methods == ["GET"]
    exports = {path.name: path.read_text() for path in folder.rglob("*.csv")}
    assert exports == {"stock.csv": "item\nanchor\n", "rates.csv": "eur\n3\n"}
    assert subjects(folder) == ["2 seen"]

    busy.eddy("run", "work")
    assert smtp.subjects == ["2 seen"] and api.methods == ["GET", "GET", "POST"]
    assert {"by_shell", "by_python", "done/a.csv"} <= set(contents(busy.folder))


def test_a_dry_run_says_what_it_skipped(busy):
    done = busy.eddy("run", "work", "--dry-run")
    lines = (done.stdout + done.stderr).splitlines()
    for step in ("write#7", "purge", "post", "command", "task"):
        assert any(step in line and "dry run" in line for line in lines), step


def test_only_a_real_run_says_that_mail_was_sent(busy):
    done = busy.eddy("fire", "done", "-p", "count=4", "--dry-run")
    assert "1 would be sent" in done.stdout + done.stderr
    done = busy.eddy("fire", "done", "-p", "count=4")
    assert "1 sent" in done.stdout + done.stderr


def test_a_dry_fire_knows_what_was_sent_before(busy):
    assert subjects(dry_run(busy, "fire", "done", "-p", "count=4")) == ["4 seen"]
    busy.eddy("fire", "done", "-p", "count=5")
    busy.eddy("fire", "done", "-p", "count=6", "--dry-run")
    assert subjects(busy.folder / ".eddy/dry-run") == ["4 seen"]


def test_a_dry_run_says_what_later_runs_skipped_and_makes_no_database(project):
    project.define("""
    connections: { db: { sqlite: new.db } }
    events: { done: {} }
    automations: { a: { on: done, run: later } }
    workflows:
      first: { steps: [{ on_error: continue, sql: { connection: db, query: SELECT 1 AS a } }, fire: done] }
      later: { steps: [{ id: deploy, shell: touch ran }] }
    """)
    done = project.eddy("run", "first", "--dry-run")
    assert "deploy" in done.stdout + done.stderr and not (project.folder / "new.db").exists()


def test_a_dry_run_fails_as_the_run_would_and_does_not_wait(project):
    project.define("workflows: { w: { steps: [wait: 30d, fail: out of stock] } }")
    assert project.json("run", "w", "--dry-run", code=1)["status"] == "failed"
    assert project.json("runs", "list")["total"] == 0


def test_replay_shows_what_edited_automations_would_do(project):
    yaml = """
    events: { sold: { fields: { amount: int } } }
    automations: { large: { on: sold, if: event.amount > 1000, run: w, with: { n: "{{ event.amount * 3 }}" } } }
    workflows: { w: { params: { n: int }, steps: [shell: touch ran] } }
    """
    for amount in (7, 411):
        project.define(yaml).eddy("fire", "sold", "-p", f"amount={amount}")
    before = world(project.define(yaml.replace("1000", "100")))
    shown = project.eddy("events", "replay", "--dry-run", 1, 2).stdout
    assert "`event.amount > 100` is false" in shown and "1233" in shown and "21" not in shown
    assert world(project) == before
