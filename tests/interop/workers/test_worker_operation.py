"""Labels, the list of workers, tokens and stopping."""

import ssl
import time

import pytest
from fleet import JOBS
from serving import DEADLINE, until

LABELLED = """
      special:
        labels: [gpu, london]
        steps: [call: long]
"""


@pytest.fixture
def fleet(project, new_fleet):
    return new_fleet(project.define(JOBS + LABELLED))


def test_a_run_goes_to_a_worker_with_all_its_labels_and_says_so_while_there_is_none(fleet):
    plain = fleet.start("quick")
    assert "worker" in until(lambda: fleet.run(plain).get("message"))
    fleet.add("half", "--label", "gpu")
    assert "message" not in fleet.ended(plain)
    special = fleet.start("special")
    message = until(lambda: fleet.run(special).get("message"))
    assert "gpu" in message and "london" in message
    assert message in fleet.project.eddy("runs", "show", special).stdout
    fleet.ended(fleet.start("quick"))
    assert fleet.run(special)["status"] == "queued"
    fleet.add("whole", "--label", "london", "--label", "spare", "--label", "gpu")
    assert fleet.held() == ["whole"]
    fleet.open_gate()
    assert "message" not in fleet.ended(special)


def test_the_servers_own_threads_heed_labels_and_a_lone_command_does_not(project, new_fleet):
    project.define(JOBS + LABELLED).write("gate", "")
    project.eddy("run", "special")
    fleet = new_fleet(project, "--label", "gpu", threads=2)
    special = fleet.start("special")
    fleet.ended(fleet.start("quick"))
    assert until(lambda: fleet.run(special).get("message"))
    fleet.server.stop()
    fleet.server.options += ("--label", "london")
    fleet.server.start()
    fleet.ended(special)


def test_workers_are_listed_and_take_no_more_than_their_slots(fleet):
    fleet.add("small", "--slots", 2, "--label", "gpu")
    runs = [fleet.start("long") for _ in range(3)]
    fleet.held(2)
    until(lambda: fleet.listed()["small"]["running"] == 2)
    (listed,) = fleet.project.json("workers", "list")["items"]
    wanted = {"name": "small", "labels": ["gpu"], "slots": 2, "running": 2, "is_draining": False, "is_local": False}
    assert wanted.items() <= listed.items() and listed["seen_at"]
    assert fleet.server.metric("eddy_workers") == 1
    assert "small" in fleet.project.eddy("workers", "list").stdout
    assert fleet.run(runs[2])["status"] == "queued" and "message" not in fleet.run(runs[2])
    fleet.open_gate()
    for run in runs:
        fleet.ended(run)


def test_a_stopping_worker_ends_its_run_and_takes_no_other(fleet):
    worker, run = fleet.add("one"), fleet.start("long")
    fleet.held()
    worker.process.terminate()
    until(lambda: fleet.listed()["one"]["is_draining"])
    other = fleet.start("quick")
    until(lambda: fleet.run(other).get("message"))
    fleet.open_gate()
    assert worker.exit_code() == 0
    fleet.ended(run)
    assert fleet.run(other)["status"] == "queued" and fleet.listed() == {}


def test_a_run_that_outlasts_the_grace_moves_on_without_waiting_for_its_lease(project, new_fleet):
    fleet = new_fleet(project.define(JOBS), "--lease", 3600)
    worker, run = fleet.add("first", "--grace", 0), fleet.start("repeatable")
    fleet.held()
    fleet.add("second")
    worker.process.terminate()
    assert worker.exit_code() == 0
    assert fleet.held(2) == ["first", "second"]
    fleet.open_gate()
    fleet.ended(run)
    assert fleet.commits() == 1


def test_a_stopping_server_lets_a_workers_run_end_and_hands_out_no_other(fleet):
    fleet.add("one", "--slots", 1)
    run, other = fleet.start("long"), fleet.start("quick")
    fleet.held()
    fleet.server.process.terminate()
    time.sleep(1)
    assert fleet.server.process.poll() is None
    fleet.open_gate()
    assert fleet.server.process.wait(DEADLINE) == 0
    assert [fleet.project.json("runs", "show", one)["status"] for one in [run, other]] == ["succeeded", "queued"]


def test_a_workers_token_is_refused_on_every_other_call(fleet):
    server = fleet.server
    server.post("workflows/quick/runs").expect(202)
    refused = {
        "GET": "runs runs/1 runs/1/logs events snapshots/results/rows params tokens audit backup stream /metrics",
        "POST": "events/done workflows/quick/runs runs/1/cancel tokens reload",
        "DELETE": "snapshots/results tokens/fleet",
    }
    for method, paths in refused.items():
        for path in paths.split():
            assert server.call(method, path, token=fleet.token).problem(403), path


def test_a_worker_without_a_workers_token_says_why_and_exits(fleet):
    tokens = {"unknown": "mistaken", "absent": "", "operator": fleet.server.new_token("ci", "operator")}
    for name, token in tokens.items():
        worker = fleet.launch(name, EDDY_TOKEN=token)
        assert worker.exit_code() == 2 and "token" in worker.log.lower()
    assert fleet.listed() == {}


def test_a_worker_whose_token_is_revoked_commits_nothing_more(fleet):
    worker, run = fleet.add("one"), fleet.start("long")
    fleet.held()
    fleet.project.eddy("tokens", "revoke", "fleet")
    fleet.open_gate()
    assert worker.exit_code() == 2 and "token" in worker.log
    assert fleet.run(run)["status"] != "succeeded" and fleet.commits() == 0


def test_a_worker_without_the_projects_folder_fails_no_run(fleet):
    run = fleet.start("quick")
    # Its mount namespace has an empty folder over the one that holds the project.
    hidden = ["unshare", "--map-root-user", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"']
    worker = fleet.launch("unmounted", wrapper=[*hidden, fleet.project.folder.parent])
    assert worker.exit_code() == 2 and "--project" in worker.log
    assert fleet.run(run)["status"] == "queued"


def test_a_worker_serves_the_spaces_that_its_token_reaches(project, new_project, new_fleet):
    other = new_project("other").define(JOBS.replace("name: fleet", "name: other"))
    fleet = new_fleet(project.define(JOBS), ".", other.folder)
    fleet.server.post("/api/v1/other/workflows/quick/runs").expect(202)
    fleet.add("narrow", EDDY_TOKEN=fleet.server.new_token("narrow", "worker", space="fleet"))
    fleet.ended(fleet.start("quick"))
    assert other.json("runs", "show", 1)["status"] == "queued"
    fleet.add("wide")
    fleet.server.succeeded("quick", 1, "/api/v1/other/runs")


def test_a_worker_waits_for_its_server_and_needs_no_nats_to_begin(project, new_fleet, broker):
    fleet = new_fleet(project.define(JOBS), nats=broker)
    fleet.server.stop()
    broker.stop()
    worker = fleet.launch("early")
    until(lambda: worker.log)
    fleet.server.start()
    worker.ready()
    fleet.ended(fleet.start("quick"))


def test_a_worker_verifies_the_servers_certificate(project, new_fleet, certificates):
    options = ["--tls-cert", certificates.cert, "--tls-key", certificates.key]
    fleet = new_fleet(project.define(JOBS), *options, tls=ssl.create_default_context(cafile=certificates.ca))
    wary = fleet.launch("wary")
    until(lambda: "certificate" in wary.log.lower())
    fleet.add("trusting", "--server-ca", certificates.ca)
    fleet.ended(fleet.start("quick"))
    assert list(fleet.listed()) == ["trusting"]
