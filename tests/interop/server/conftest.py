"""Servers that end with their test."""

import pytest

pytest.register_assert_rewrite("serving")

from serving import SHOP, Nats, Server


@pytest.fixture
def serve():
    servers = []

    def start(project, *options, **settings):
        servers.append(Server(project, *options, **settings))
        return servers[-1].start()

    yield start
    for server in servers:
        server.kill()
        print(server.log[-5000:])
    assert not any("panicked" in server.log for server in servers)


@pytest.fixture
def shop(project, serve):
    return serve(project.define(SHOP))


@pytest.fixture
def new_nats(tmp_path):
    servers = []

    def start(*options):
        servers.append(Nats(tmp_path / f"nats{len(servers)}", *options))
        return servers[-1].start()

    yield start
    for server in servers:
        server.process.kill()
        server.process.wait()


@pytest.fixture
def broker(new_nats):
    return new_nats()
