"""Reaching NATS: passwords, TLS, and the private server of `--nats local`."""

import os
import signal
import ssl
from pathlib import Path
from urllib.parse import urlsplit

import nats_operator
import pytest
from nats_client import Client
from serving import SHOP, accepts_connections, until


def assert_both_directions_work(server, client, order=1):
    client.await_stream().publish("order", {"id": order})
    until(lambda: order in client.ids("taken"))
    server.succeeded("take", order)


@pytest.mark.parametrize(
    "options, login, settings",
    [
        (["--user", "eddy", "--pass", "p@ss/word"], "eddy:p%40ss%2Fword", {"user": "eddy", "password": "p@ss/word"}),
        (["--auth", "password"], "password", {"token": "password"}),
    ],
)
def test_a_password_or_token_in_the_address(project, serve, new_nats, options, login, settings):
    broker = new_nats(*options)
    project.environment["EDDY_NATS"] = f"nats://{login}@127.0.0.1:{broker.port}"
    server = serve(project.define(SHOP))
    assert_both_directions_work(server, Client(broker.url, **settings))
    assert "word" not in server.log


def test_a_credentials_file(project, serve, new_nats, tmp_path):
    config, credentials = nats_operator.set_up(tmp_path)
    server = serve(project.define(SHOP), "--nats", new_nats("-c", config).url, "--nats-creds", credentials)
    server.finish("order", id=1)
    until(lambda: server.metric("eddy_outbox_events") == 0)
    assert server.metric("eddy_nats_connected") == 1


def test_a_wrong_password_is_logged_and_local_work_goes_on(project, serve, new_nats):
    broker = new_nats("--user", "eddy", "--pass", "right")
    server = serve(project.define(SHOP), "--nats", f"nats://eddy:mistaken@127.0.0.1:{broker.port}")
    assert server.finish("order", id=1)["status"] == "succeeded"
    until(lambda: "authorization" in server.log.lower())
    assert "mistaken" not in server.log
    assert server.metric("eddy_nats_connected") == 0


def test_tls_with_a_client_certificate(project, serve, new_nats, certificates):
    ca, cert, key = certificates.ca, certificates.cert, certificates.key
    broker = new_nats("--tlsverify", "--tlscert", cert, "--tlskey", key, "--tlscacert", ca)
    server = serve(project.define(SHOP), "--nats", broker.url, "--nats-ca", ca, "--nats-cert", cert, "--nats-key", key)
    trust = ssl.create_default_context(cafile=ca)
    trust.load_cert_chain(cert, key)
    assert_both_directions_work(server, Client(broker.url, tls=trust))


def test_a_certificate_of_an_unknown_ca_is_not_trusted(project, serve, new_nats, certificates):
    broker = new_nats("--tls", "--tlscert", certificates.cert, "--tlskey", certificates.key)
    server = serve(project.define(SHOP), "--nats", broker.url)
    until(lambda: "certificate" in server.log)
    assert server.metric("eddy_nats_connected") == 0


@pytest.mark.parametrize("option", ["--nats-creds", "--nats-ca"])
def test_a_missing_file_is_named(project, broker, option):
    options = ["--listen", "127.0.0.1:0", "--nats", broker.url, option, "absent.file"]
    assert "absent.file" in project.define(SHOP).eddy("serve", *options, code=2).stderr


def descendants(pid):
    """Each process under this one, with its name."""
    processes = {}
    for file in Path("/proc").glob("[0-9]*/stat"):
        try:
            head, tail = file.read_text().rsplit(") ", 1)
        except OSError:
            continue
        processes[int(file.parent.name)] = (int(tail.split()[1]), head.split("(", 1)[1])
    found, parents = {}, {pid}
    while parents := {child for child, (parent, _) in processes.items() if parent in parents}:
        found |= {child: processes[child][1] for child in parents}
    return found


def local_nats(server):
    until(lambda: server.metric("eddy_nats_connected"))
    return [pid for pid, name in descendants(server.process.pid).items() if name == "nats-server"]


@pytest.fixture
def local(project, serve):
    server = serve(project.define(SHOP), "--nats", "local")
    until(lambda: local_nats(server))
    return server, project.folder / ".eddy/nats/url"


def test_the_local_server_is_started_again_when_it_dies(local):
    server, url = local
    assert url.stat().st_mode & 0o077 == 0
    client = Client(url.read_text().strip())
    assert_both_directions_work(server, client)
    (first,) = local_nats(server)
    os.kill(first, signal.SIGKILL)
    until(lambda: set(local_nats(server)) - {first} and accepts_connections(urlsplit(client.url).port))
    assert_both_directions_work(server, client, order=2)


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_the_local_server_ends_with_eddy_and_comes_back_at_its_address(local, end):
    server, url = local
    address = url.read_text().strip()
    getattr(server, end)()
    until(lambda: not accepts_connections(urlsplit(address).port))
    server.start()
    assert url.read_text().strip() == address
    until(lambda: local_nats(server))
    assert_both_directions_work(server, Client(address))


def test_a_local_server_has_ended_when_its_command_has(project):
    project.define("events: { ping: {} }")
    project.eddy("--nats", "local", "fire", "ping")
    assert "Server Exiting" in (project.folder / ".eddy/nats/server.log").read_text()
