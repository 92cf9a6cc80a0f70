"""Steps, and Eddy itself, ended in the middle of an outside effect."""

import contextlib
import os
import signal

import pytest
from flows import UNCHANGED, sql, transaction, write
from mail_servers import SILENCE, alive
from serving import until

GATE = "SELECT pg_advisory_xact_lock(1)"
RESTOCK = "UPDATE stock SET units = units + 1"
RESTOCKED = [("buoy", 10), ("rope", 5)]
PARENT = """
    import os, pathlib, resource, subprocess, time
    def run(context):
        child = subprocess.Popen(["sh", "-c", "trap '' TERM; sleep 300"])
        pathlib.Path("new").write_text(f"{os.getpid()} {child.pid}")
        os.rename("new", "pids")
        if context["END"] == "memory":
            resource.setrlimit(resource.RLIMIT_AS, (1 << 29, 1 << 29))
            bytearray(1 << 30)
        time.sleep(300)
    """


@pytest.fixture
def crash_at_gate(flow, postgres, crash):
    def run(*steps):
        flow.define(*steps)
        with postgres.connect() as holder:
            holder.execute("SELECT pg_advisory_lock(1)")
            crash(lambda: postgres.sessions("wait_event = 'advisory'"))
        until(lambda: not postgres.sessions())

    return run


@pytest.mark.parametrize("kind", ["shell", "python"])
@pytest.mark.parametrize("end", ["killed", "memory", "timeout", "crash", "cancel"])
def test_ended_step_leaves_no_child_and_alerts_once(flow, smtp, background, kind, end):
    flow.mail_to(smtp)
    step = flow.python(PARENT, env={"END": end})
    if kind == "shell":
        command = f"""{flow.environment["EDDY_PYTHON"]} -c 'import job; job.run({{"END": "{end}"}})'"""
        step = {"shell": command}
    flow.define(step | {"timeout": "3s" if end == "timeout" else "5m"}, on_failure=[{"email": "ops@example.test"}])
    eddy = background("run", "work")
    until((flow.folder / "pids").exists)
    pids = [int(pid) for pid in (flow.folder / "pids").read_text().split()]
    if end == "killed":
        os.kill(pids[0], signal.SIGKILL)
    elif end == "crash":
        eddy.kill()
    elif end == "cancel":
        flow.project.eddy("runs", "cancel", 1)
    assert eddy.wait(60) != 0
    until(lambda: not any(map(alive, pids)))
    for _ in range(2):
        flow.project.eddy("resume", code=None)
    assert (flow.last_run()["status"], len(smtp.mails)) == (("cancelled", 0) if end == "cancel" else ("failed", 1))


def test_child_left_behind_does_not_hold_the_step(flow):
    pid = flow.value({"shell": "sleep 300 & echo $!"})
    until(lambda: not alive(pid))
    assert flow.last_run()["status"] == "succeeded"


def test_child_in_its_own_session_does_not_hold_the_step(flow):
    code = "import subprocess\ndef run(context): return subprocess.Popen(['sleep', '60'], start_new_session=True).pid"
    pid = flow.value(flow.python(code) | {"timeout": "30s"})
    assert alive(pid)
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, signal.SIGKILL)


def test_query_ends_with_eddy(flow, postgres, crash):
    flow.define(sql(f"{RESTOCK}; SELECT pg_sleep(600)"))
    crash(lambda: postgres.sessions("wait_event = 'PgSleep'"))
    until(lambda: not postgres.sessions())
    assert postgres.stock() == UNCHANGED


def test_read_is_repeated(flow, crash_at_gate):
    crash_at_gate(sql(GATE))
    flow.project.eddy("resume")
    assert flow.last_run()["status"] == "succeeded"


def gated(flow, kind):
    if kind == "python":
        return flow.python(f"def run(context): context['conn'].execute('{RESTOCK}; {GATE}')", connection="db")
    return sql(f"{RESTOCK}; {GATE}") if kind == "sql" else transaction(sql(RESTOCK), sql(GATE))


@pytest.mark.parametrize("kind", ["sql", "python", "transaction"])
def test_cut_off_change_is_unknown_until_retried(flow, postgres, crash_at_gate, kind):
    crash_at_gate(gated(flow, kind) | {"retry": {"attempts": 3}})
    flow.project.eddy("resume", code=1)
    assert "unknown" in flow.last_run()["error"] and postgres.stock() == UNCHANGED
    flow.project.eddy("runs", "retry", 1)
    assert postgres.stock() == RESTOCKED


@pytest.mark.parametrize("kind", ["sql", "python", "transaction"])
def test_idempotent_change_is_made_again(flow, postgres, crash_at_gate, kind):
    crash_at_gate(gated(flow, kind) | {"idempotent": True})
    flow.project.eddy("resume")
    assert postgres.stock() == RESTOCKED


def test_cut_off_load_leaves_the_old_rows(flow, postgres, crash_at_gate):
    gate = {"name": "stock", "validation_queries": [f"SELECT * FROM ({GATE}) g WHERE g::text = 'never'"]}
    crash_at_gate(flow.csv("item,units\noar,1\n"), write(mode="replace", outputs=[gate]))
    assert postgres.stock() == UNCHANGED


def test_finished_changes_are_not_repeated(flow, postgres, web, crash_at_gate):
    post = {"http": {"url": web.url, "json": {}}}
    crash_at_gate(flow.csv("n\n1\n"), write("loaded"), sql(RESTOCK), post, sql(GATE))
    flow.project.eddy("resume")
    assert (postgres.stock(), postgres.rows("TABLE loaded"), len(web.requests)) == (RESTOCKED, [(1,)], 1)


def test_connection_lost_during_the_commit_is_not_retried(flow, postgres):
    postgres.run("""
        CREATE SEQUENCE tries;
        CREATE FUNCTION quit() RETURNS trigger LANGUAGE plpgsql
            AS $$ BEGIN PERFORM nextval('tries'), pg_terminate_backend(pg_backend_pid()); RETURN NULL; END $$;
        CREATE CONSTRAINT TRIGGER quit AFTER UPDATE ON stock INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION quit()
        """)
    assert "unknown" in flow.error(sql(RESTOCK) | {"retry": {"attempts": 3}})
    assert postgres.rows("SELECT last_value FROM tries") == [(1,)]


@pytest.mark.parametrize("method, idempotent, requests", [("GET", False, 2), ("POST", False, 1), ("POST", True, 2)])
def test_cut_off_request(flow, web, crash, method, idempotent, requests):
    flow.define({"http": {"url": web.answers(SILENCE, {}).url, "method": method}, "idempotent": idempotent})
    crash(lambda: web.requests)
    flow.project.eddy("resume", code=2 - requests)
    assert len(web.requests) == requests and len(set(web.sent("Idempotency-Key"))) == 1


def test_retried_move_leaves_a_new_file_of_the_same_name(flow):
    flow.project.write("a.csv", "n\n1\n")
    moves = [{"move": {"path": "a.csv", "to": "done/a.csv"}}, {"move": {"path": "b.csv", "to": "late/b.csv"}}]
    flow.project.write("b.csv", "n\n2\n")
    assert "could not be moved" in flow.error(*moves, {"shell": "touch late"})
    (flow.folder / "late").unlink()
    arrived = flow.project.write("a.csv", "n\n3\n4\n")
    flow.project.eddy("runs", "retry", 1)
    assert arrived.exists() and os.listdir(flow.folder / "done") == ["a.csv"]
    assert os.listdir(flow.folder / "late") == ["b.csv"]


def test_python_that_ends_badly_after_its_commit_is_not_run_again(flow, sqlite):
    code = """
        import atexit, os
        def run(context):
            atexit.register(os._exit, 3)
            context["conn"].execute("INSERT INTO stock VALUES ('oar', 1)")
        """
    flow.run(flow.python(code, connection="db") | {"retry": 2})
    assert sqlite.stock() == sorted([*UNCHANGED, ("oar", 1)])
