"""Fleets and their parts, which end with their test."""

import contextlib

import pytest

pytest.register_assert_rewrite("fleet", "hardware", "syscalls", "workloads")

from fleet import Fleet
from hardware import Cluster, Link, SmallDisk


@pytest.fixture
def new_fleet(serve, new_nats):
    fleets = []

    def start(project, *options, nats=None, threads=0, **settings):
        url = (nats or new_nats()).url
        fleets.append(Fleet(serve(project, "--nats", url, "--workers", threads, *options, **settings), url))
        return fleets[-1]

    yield start
    workers = [worker for fleet in fleets for worker in fleet.workers.values()]
    for worker in workers:
        worker.kill()
        print(f"worker {worker.name}:\n{worker.log[-3000:]}")
    assert not any("panicked" in worker.log for worker in workers)


@pytest.fixture
def cluster(new_nats):
    return Cluster(new_nats)


@pytest.fixture
def disk(tmp_path):
    with contextlib.closing(SmallDisk(tmp_path / "disk")) as small:
        yield small


@pytest.fixture
def link_to():
    with contextlib.ExitStack() as stack:
        yield lambda server: stack.enter_context(contextlib.closing(Link(server.port)))
