"""Servers that end with their test."""

import subprocess
from types import SimpleNamespace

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


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    """A CA, and a certificate of it for 127.0.0.1 that serves a server or a client."""
    folder = tmp_path_factory.mktemp("certificates")
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
    leaf = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
    for options in [
        "-subj /CN=ca -keyout ca.key -out ca.pem -addext keyUsage=critical,keyCertSign",
        f"-subj /CN=eddy -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key {leaf}",
    ]:
        subprocess.run(f"{new} {options}".split(), cwd=folder, check=True, capture_output=True)
    return SimpleNamespace(ca=folder / "ca.pem", cert=folder / "cert.pem", key=folder / "key.pem")
