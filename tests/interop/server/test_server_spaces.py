"""Several projects in one server, and events from one space to another."""

import pytest
from nats_client import Client
from serving import DEPOT, SHOP, until


@pytest.fixture
def depot(new_project):
    return new_project("depot").define(DEPOT)


def shipped(server, count):
    return sorted(run["params"]["id"] for run in server.succeeded("ship", count, "/api/v1/depot/runs"))


@pytest.mark.parametrize("with_nats", [False, True])
def test_another_spaces_event_starts_one_run_also_over_a_crash(project, depot, serve, new_nats, with_nats):
    server = serve(project.define(SHOP), ".", depot.folder, *(["--nats", new_nats().url] if with_nats else []))
    assert server.greeting["spaces"] == ["shop", "depot"]
    for order in range(40):
        server.fire("order", id=order)
        if order in (10, 30):
            server.crash_and_restart()
    assert shipped(server, 40) == list(range(40))
    assert server.total("runs") == 40
    assert depot.json("events", "list")["items"][0]["name"] == "shop/taken"


def test_an_event_reaches_a_space_in_another_server_that_was_down(project, depot, serve, broker):
    listener = serve(depot, "--nats", broker.url)
    Client(broker.url).await_stream("shop")
    source = serve(project.define(SHOP), "--nats", broker.url)
    source.finish("order", id=1)
    assert shipped(listener, 1) == [1]
    listener.kill()
    source.finish("order", id=2)
    until(lambda: source.metric("eddy_outbox_events") == 0)
    assert shipped(listener.start(), 2) == [1, 2]


def test_an_event_that_is_too_large_for_its_listener_is_rejected_and_holds_up_no_other(project, new_project, serve):
    listener = DEPOT.replace("shop/taken", "shop/order") + "    limits: { payload_bytes: 1024 }\n"
    server = serve(project.define(SHOP), ".", new_project("depot").define(listener).folder)
    server.fire("order", id=1, note="x" * 2000)
    server.fire("order", id=2)
    assert shipped(server, 1) == [2]
    (event,) = server.items("/api/v1/depot/events", rejected="true")
    assert "limits.payload_bytes" in event["rejected"]


def test_a_space_that_cannot_be_heard_is_warned_of(depot, serve):
    assert "`shop`" in serve(depot).log


def test_two_projects_of_one_name_are_refused(project, new_project):
    twin = new_project("twin").define(SHOP)
    assert "`shop`" in project.define(SHOP).eddy("serve", ".", twin.folder, "--listen", "127.0.0.1:0", code=2).stderr


def test_a_shared_state_is_found_by_the_command_line(project, depot, serve, tmp_path):
    server = serve(project.define(SHOP), ".", depot.folder, "--state", tmp_path / "state")
    server.finish("order", id=1)
    assert project.json("--state", tmp_path / "state/shop", "runs", "list")["total"] == 1
    assert project.json("--state", tmp_path / "state", "runs", "list")["total"] == 1


def test_a_shared_state_does_not_pass_over_that_of_a_single_space(project, depot, tmp_path):
    state = ["--state", tmp_path / "state"]
    project.define(SHOP).eddy(*state, "fire", "order", "-p", "id=1")
    # The address is wrong, so that the command ends either way.
    refusal = project.eddy(*state, "serve", ".", depot.folder, "--listen", "127.0.0.1:port", code=2).stderr
    assert str(tmp_path / "state") in refusal
