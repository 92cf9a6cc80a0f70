"""Tests that need an independent program or client. They drive the binary that EDDY_BIN names."""

import json
import os
import subprocess
import textwrap
from types import SimpleNamespace

import pytest

pytest.register_assert_rewrite("mail_servers", "serving")

from mail_servers import Smtp
from serving import SHOP, Nats, Server
from shipped import copy


class Project:
    """A project folder, and the command line in it."""

    def __init__(self, folder, binary):
        self.folder, self.binary = folder, binary
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("EDDY_")}
        folder.mkdir(parents=True)

    def write(self, name, contents):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return path

    def define(self, yaml):
        self.write("eddy.yaml", textwrap.dedent(yaml))
        return self

    def eddy(self, *arguments, code=0):
        """With `code=None`, any exit code will do."""
        command = [self.binary, "-C", self.folder, *map(str, arguments)]
        done = subprocess.run(command, check=False, capture_output=True, text=True, env=self.environment, timeout=600)
        assert code is None or done.returncode == code, done.stdout + done.stderr
        return done

    def json(self, *arguments, code=0):
        return json.loads(self.eddy("--json", *arguments, code=code).stdout)


@pytest.fixture(scope="session")
def binary():
    return os.environ["EDDY_BIN"]


@pytest.fixture
def new_project(tmp_path, binary):
    return lambda name: Project(tmp_path / name, binary)


@pytest.fixture
def project(new_project):
    return new_project("project")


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


@pytest.fixture
def new_smtp():
    servers = []

    def make(**settings):
        servers.append(Smtp(**settings))
        return servers[-1]

    yield make
    for server in servers:
        server.stop()


@pytest.fixture
def smtp(new_smtp):
    return new_smtp().start()


@pytest.fixture
def example(project):
    return lambda name: copy(name, project)


@pytest.fixture
def background(project):
    processes = []

    def start(*arguments):
        processes.append(subprocess.Popen([project.binary, "-C", project.folder, *arguments], env=project.environment))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()
