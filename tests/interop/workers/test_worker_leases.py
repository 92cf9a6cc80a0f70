"""A run has one worker at a time, and moves on when that one goes silent."""

import time

import pytest
from fleet import JOBS, SHORT_LEASE, lines
from mail_servers import alive
from serving import open_gate, until

# `late` holds its worker, with no outside effect, until there is a gate.csv.
LATE = """
      late:
        steps:
          - for_each: { in: [1], steps: [{ read: gate.csv, retry: { attempts: 10000, delay: 20ms } }] }
          - { if: params.has_effect, shell: { run: 'echo $WHO >> effects', env: { WHO: { env: WHO, default: x } } } }
          - call: quick
        params: { has_effect: bool }
"""


@pytest.fixture
def fleet(project, new_fleet):
    return new_fleet(project.define(JOBS + LATE), "--lease", SHORT_LEASE)


def test_by_default_a_frozen_workers_run_moves_on_within_15_seconds(project, new_fleet):
    fleet = new_fleet(project.define(JOBS))
    first, run = fleet.add("first"), fleet.start("repeatable")
    fleet.held()
    fleet.add("second")
    first.freeze()
    until(lambda: fleet.lease(run).get("worker") == "second", seconds=15)
    fleet.open_gate()
    fleet.ended(run)
    assert fleet.commits() == 1
    until(lambda: list(fleet.listed()) == ["second"])
    assert fleet.server.metric("eddy_leases_expired_total") == 1


def test_a_step_that_outlasts_leases_and_a_server_is_handed_out_once(project, new_fleet):
    seconds = SHORT_LEASE + 1
    fleet = new_fleet(project.define(JOBS), "--lease", seconds)
    fleet.add("first")
    run = fleet.start("repeatable")
    fleet.held()
    lease = fleet.lease(run)
    fleet.add("second")
    time.sleep(seconds + 1)
    fleet.server.crash_and_restart()
    time.sleep(seconds + 1)
    assert fleet.lease(run) == lease
    fleet.open_gate()
    fleet.ended(run)
    assert fleet.held() == ["first"] and fleet.commits() == 1


def test_a_command_that_was_cut_off_with_its_worker_is_not_repeated(fleet):
    first, run = fleet.add("first"), fleet.start("long")
    fleet.held()
    first.kill()
    fleet.add("second")
    assert "idempotent" in fleet.ended(run, "failed")["error"]
    assert fleet.held() == ["first"] and fleet.commits() == 0


@pytest.mark.parametrize("has_effect", [False, True], ids=["commit", "effect"])
def test_a_call_that_arrives_after_the_lease_has_moved_is_refused(fleet, link_to, has_effect):
    link = link_to(fleet.server)
    fleet.add("late", "--slots", 1, url=link.url)
    run = fleet.start("late", has_effect=has_effect)
    fleet.holder(run)
    time.sleep(0.5)
    link.flowing.clear()
    open_gate(fleet.project)
    time.sleep(0.5)
    # The late worker's call is now on its way, and the next one halts where that one did.
    (fleet.project.folder / "gate.csv").unlink()
    fleet.add("prompt")
    until(lambda: fleet.lease(run).get("worker") == "prompt")
    link.flowing.set()
    until(lambda: fleet.listed().get("late", {}).get("running") == 0)
    time.sleep(0.5)
    assert fleet.run(run)["status"] == "running"
    assert fleet.commits() == 0 and lines(fleet.project, "effects") == []
    open_gate(fleet.project)
    fleet.ended(run)
    assert fleet.commits() == 1 and lines(fleet.project, "effects") == ["prompt"] * has_effect


def test_a_worker_that_wakes_after_its_run_has_ended_does_nothing_and_takes_new_work(fleet):
    late, run = fleet.add("late"), fleet.start("late", has_effect=True)
    fleet.holder(run).freeze()
    open_gate(fleet.project)
    prompt = fleet.add("prompt")
    fleet.ended(run)
    prompt.kill()
    late.wake()
    fleet.ended(fleet.start("quick"))
    assert fleet.commits() == 2 and lines(fleet.project, "effects") == ["prompt"]


def test_a_worker_that_has_lost_its_server_ends_its_commands(project, new_fleet):
    fleet = new_fleet(project.define(JOBS.replace("echo $WHO", "echo $$")), "--lease", SHORT_LEASE)
    worker, run = fleet.add("one"), fleet.start("repeatable")
    (command,) = fleet.held()
    fleet.server.kill()
    until(lambda: not alive(command))
    fleet.open_gate()
    fleet.server.start()
    fleet.ended(run)
    assert fleet.commits() == 1 and worker.process.poll() is None


def test_a_run_that_kills_each_of_its_workers_fails_in_the_end_with_one_alert(project, new_fleet):
    project.define("""
        workflows:
          deadly:
            on_failure: [shell: echo alert >> alerts]
            steps: [{ shell: kill -9 $PPID, idempotent: true }]
    """)
    fleet = new_fleet(project, "--lease", 2)
    run = fleet.start("deadly")
    for number in range(5):
        assert fleet.launch(f"victim{number}").exit_code() == -9
    survivor = fleet.add("survivor")
    assert "worker" in fleet.ended(run, "failed")["error"]
    assert lines(project, "alerts") == ["alert"] and survivor.process.poll() is None
