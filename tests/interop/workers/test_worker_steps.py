"""What a run needs on another host: definitions, tables, files, secrets and its log."""

import random

from fleet import HOLD, JOBS
from mail_servers import alive, define, exported
from serving import until


def test_a_table_larger_than_a_nats_message_passes_between_workers(project, new_fleet):
    project.define("""
        snapshots:
          large: { batches: single }
        workflows:
          store: { labels: [first], steps: [read: in.csv, save: large] }
          fetch: { labels: [second], steps: [load: large, wait: 10ms, export: out.csv] }
    """)
    chance = random.Random(7)
    table = "id,text\n" + "".join(f"{row},x{chance.randbytes(500).hex()}\n" for row in range(12_000))
    project.write("in.csv", table)
    fleet = new_fleet(project)
    for name in ["first", "second"]:
        fleet.add(name, "--label", name)
    fleet.ended(fleet.start("store"))
    fleet.ended(fleet.start("fetch"))
    assert (project.folder / "out.csv").read_text().splitlines() == table.splitlines()


def test_no_update_is_lost_between_workers(project, new_fleet):
    project.define("""
        snapshots:
          counter: { batches: single, columns: { n: int } }
        workflows:
          count:
            params: { kept: { type: int, default: 0, keep: true } }
            steps:
              - load: counter
              - sql: SELECT coalesce(max(n), 0) + 1 AS n, {{ params.kept + 1 }} AS kept FROM input
              - save: counter
              - set: { kept: "{{ params.kept + 1 }}" }
    """)
    fleet = new_fleet(project, threads=1)
    for name in ["one", "two"]:
        fleet.add(name)
    for _ in range(60):
        fleet.start("count")
    fleet.server.succeeded("count", 60)
    assert fleet.server.get("snapshots/counter/rows") == [{"n": 60, "kept": 60}]


def test_a_worker_runs_the_chains_own_definitions_in_its_own_folder(project, new_project, new_fleet):
    yaml = "name: fleet\nworkflows:\n  copy: { steps: [read: in.csv, sql: { file: query.sql }, export: out.json] }\n"
    project.write("query.sql", "SELECT n, 'old' AS version FROM input")
    fleet, elsewhere = new_fleet(project.define(yaml)), new_project("elsewhere")
    elsewhere.write("in.csv", "n\n1\n")
    run = fleet.start("copy")
    project.write("query.sql", "SELECT n, 'new' AS version FROM input")
    fleet.server.post("reload").expect(200)
    fleet.add("one", "--project", f"fleet={elsewhere.folder}")
    fleet.ended(run)
    assert exported(elsewhere, "out.json") == [{"n": 1, "version": "old"}]
    fleet.ended(fleet.start("copy"))
    assert exported(elsewhere, "out.json") == [{"n": 1, "version": "new"}]
    assert not (project.folder / "out.json").exists() and not (elsewhere.folder / ".eddy").exists()


def test_a_secret_is_the_workers_own_and_never_reaches_the_server(project, smtp, new_fleet):
    yaml = """
        workflows:
          leak:
            steps:
              - email: { to: a@example.test, subject: Hi, text: Hi }
              - shell: { run: 'echo "said $WORD"; exit 1', env: { WORD: { env: MAIL_PASSWORD } } }
    """
    fleet = new_fleet(define(project, smtp, yaml, user="desk", password={"env": "MAIL_PASSWORD"}))
    without = fleet.add("without")
    assert "MAIL_PASSWORD" in fleet.ended(fleet.start("leak"), "failed")["error"]
    without.process.terminate()
    assert without.exit_code() == 0
    worker = fleet.add("with", MAIL_PASSWORD="open-sesame")
    assert "said" in fleet.ended(fleet.start("leak"), "failed")["error"]
    assert smtp.logins == ["\0desk\0open-sesame"]
    assert b"said" in (state := fleet.server.call("GET", "backup").body)
    assert b"open-sesame" not in state and "open-sesame" not in worker.log + fleet.server.log


def test_a_log_can_be_read_while_its_step_runs_and_holds_each_line_once(project, new_fleet, link_to):
    talking = HOLD.replace("echo $WHO", "echo line-1; echo $WHO").replace("; done", "; done; echo line-2 >&2")
    fleet = new_fleet(project.define(f"workflows: {{ talk: {{ steps: [shell: {talking}] }} }}"))
    link = link_to(fleet.server)
    fleet.add("one", url=link.url)
    run = fleet.start("talk")
    until(lambda: "line-1" in project.eddy("runs", "logs", run).stdout)
    link.loses_reply = lambda: True
    fleet.open_gate()
    until(lambda: "line-2" in project.eddy("runs", "logs", run).stdout)
    link.loses_reply = lambda: False
    fleet.ended(run)
    log = project.eddy("runs", "logs", run).stdout
    assert (log.count("line-1"), log.count("line-2")) == (1, 1)


def test_a_cancel_ends_the_command_on_the_worker(project, new_fleet):
    fleet = new_fleet(project.define(JOBS.replace("echo $WHO", "echo $$")))
    fleet.add("one", "--slots", 1)
    run = fleet.start("long")
    (command,) = fleet.held()
    project.eddy("runs", "cancel", run)
    until(lambda: not alive(command))
    fleet.ended(fleet.start("quick"))
    assert fleet.run(run)["status"] == "cancelled" and fleet.commits() == 1
