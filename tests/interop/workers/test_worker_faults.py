"""An event loop and a mailing on three workers, through each kind of fault."""

import random
import shutil

import pytest
from fleet import SHORT_LEASE
from serving import DEADLINE, until
from workloads import EventLoop, Mailing


@pytest.fixture(params=[EventLoop, Mailing])
def work(request, project, smtp):
    return request.param(project, smtp)


def begin(work, fleet, **settings):
    """Gives the run that has halted, while the others go on."""
    for worker in [fleet.launch(name, "--slots", 2, **settings) for name in ["one", "two", "three"]]:
        worker.ready()
    return work.start(fleet)


def finish(work, fleet, may_be_unknown=False):
    work.release()
    until(lambda: fleet.server.metric("eddy_open_chains") == 0)
    until(lambda: fleet.server.metric("eddy_outbox_events") == 0)
    work.check(may_be_unknown)


def await_move(fleet, run, lease):
    until(lambda: fleet.run(run)["finished_at"] or fleet.lease(run).get("fence", 0) > lease["fence"])


def test_a_worker_is_killed(work, project, new_fleet):
    fleet = new_fleet(project, "--lease", SHORT_LEASE)
    fleet.holder(begin(work, fleet)).kill()
    finish(work, fleet, may_be_unknown=True)


def test_a_worker_is_frozen_and_woken(work, project, new_fleet):
    fleet = new_fleet(project, "--lease", SHORT_LEASE)
    run = begin(work, fleet)
    worker, lease = fleet.holder(run), fleet.lease(run)
    worker.freeze()
    await_move(fleet, run, lease)
    work.release()
    worker.wake()
    finish(work, fleet, may_be_unknown=True)
    until(lambda: len(fleet.listed()) == 3)


def test_the_server_is_killed(work, project, new_fleet):
    fleet = new_fleet(project)
    begin(work, fleet)
    fleet.server.kill()
    work.release()
    fleet.server.start()
    finish(work, fleet)


@pytest.mark.parametrize("is_wiped", [False, True], ids=["restarted", "wiped"])
def test_nats_is_killed(work, project, new_fleet, broker, is_wiped):
    fleet = new_fleet(project, nats=broker)
    begin(work, fleet)
    broker.process.kill()
    broker.process.wait()
    if is_wiped:
        shutil.rmtree(broker.folder / "data")
    work.release()
    broker.start()
    finish(work, fleet)


def test_a_node_of_a_cluster_is_killed(work, project, new_fleet, cluster):
    fleet = new_fleet(project, nats=cluster)
    begin(work, fleet)
    cluster.kill_leader_of("EDDY_WORK_fleet")
    finish(work, fleet)


def test_the_disk_is_filled_and_freed(work, project, new_fleet, disk):
    fleet = new_fleet(project, "--state", disk.folder / "state", wrapper=disk.wrapper)
    begin(work, fleet)
    disk.fill()
    work.release()
    # The store may have spare room in its own file.
    with pytest.raises(ConnectionError):
        for _ in range(20):
            fleet.server.fire("padding", text="x" * 400_000)
    assert fleet.server.process.wait(DEADLINE) == 1
    assert "No space left" in fleet.server.log
    disk.free()
    fleet.server.start()
    finish(work, fleet)


def test_replies_to_the_workers_are_lost(work, project, new_fleet, link_to):
    fleet = new_fleet(project)
    link, chance = link_to(fleet.server), random.Random(7)
    link.loses_reply = lambda: chance.random() < 0.05
    begin(work, fleet, url=link.url)
    finish(work, fleet)
