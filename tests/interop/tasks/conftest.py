"""Databases and web servers that end with their test."""

import itertools
import sys

import postgres_server
import pytest

pytest.register_assert_rewrite("flows")

from flows import STOCK, Database, Flow
from scripted_web import Web
from serving import until

NUMBERS = itertools.count()


@pytest.fixture
def flow(project):
    """Nothing in the caller's environment leads it to a real database or account."""
    for name in list(project.environment):
        if name.upper().startswith(("DATABASE_URL", "PG", "GCP_", "GOOGLE_")) or name.upper().endswith("_PROXY"):
            del project.environment[name]
    project.environment["EDDY_PYTHON"] = sys.executable
    return Flow(project)


@pytest.fixture(scope="session")
def cluster(certificates):
    files = {"ssl_cert_file": certificates.cert, "ssl_key_file": certificates.key}
    with postgres_server.postgres("fsync=off", "ssl=on", files=files) as server:
        yield server


@pytest.fixture
def postgres(cluster, flow):
    """A new database with the table `stock`, as the connection `db`."""
    name = f"test_{next(NUMBERS)}"
    Database(cluster.url()).run(f"CREATE DATABASE {name}")
    flow.environment["SHOP_DATABASE"] = cluster.url(name)
    flow.connect("db", "postgres", url={"env": "SHOP_DATABASE"})
    yield Database(cluster.url(name)).run(STOCK)
    Database(cluster.url()).run(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def sqlite(flow):
    flow.connect("db", "sqlite", path="shop.db")
    return Database(f"sqlite://{flow.folder}/shop.db").run(STOCK)


@pytest.fixture(params=["postgres", "sqlite"])
def database(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def new_web():
    servers = []
    yield lambda **settings: servers.append(Web(**settings)) or servers[-1]
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def web(new_web):
    return new_web()


@pytest.fixture
def crash(background):
    """Kills Eddy once the run has come so far."""

    def run_until(probe):
        eddy = background("run", "work")
        until(probe)
        eddy.kill()
        eddy.wait()

    return run_until
