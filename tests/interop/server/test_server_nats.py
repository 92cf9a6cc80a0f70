"""Events to and from a real nats-server, with NATS's own client and the CloudEvents SDK."""

import json
import os
import shutil
import time

import pytest
from cloudevents.core.bindings.http import to_binary_event, to_structured_event
from cloudevents.core.formats.json import JSONFormat
from cloudevents.core.v1.event import CloudEvent
from nats_client import Client
from serving import DEADLINE, SHOP, until

OUTAGE_SECONDS = float(os.environ.get("EDDY_TEST_OUTAGE_SECONDS", "2"))


@pytest.fixture
def server(project, serve, broker):
    return serve(project.define(SHOP), "--nats", broker.url)


@pytest.fixture
def client(server, broker):
    return Client(broker.url).await_stream()


def orders(server, count):
    return sorted(run["params"]["id"] for run in server.succeeded("take", count))


def test_the_stream_is_there_once_the_server_is_ready(project, serve):
    server = serve(project.define(SHOP), "--nats", "local")
    assert server.metric("eddy_nats_connected") == 1
    Client((project.folder / ".eddy/nats/url").read_text().strip()).publish("order", {"id": 1})
    assert orders(server, 1) == [1]


def test_a_bare_payload_and_cloudevents_start_runs(server, client):
    client.publish("order", {"id": 0})
    for order, encode in enumerate([to_structured_event, to_binary_event], 1):
        attributes = {"type": "order", "source": "/till", "id": str(order), "datacontenttype": "application/json"}
        message = encode(CloudEvent(attributes, {"id": order}))
        client.publish("order", message.body, message.headers)
        client.publish("order", message.body, message.headers)
    client.publish("order", {"id": 3})
    assert orders(server, 4) == [0, 1, 2, 3]
    assert {event["origin"] for event in server.items("events", name="order")} == {"nats"}
    assert len(client.messages("order")) == 6


def test_the_sdk_reads_eddys_events_and_their_echo_starts_nothing(server, client):
    report = server.finish("order", id=1)
    (message,) = until(lambda: client.messages("taken"))
    event, (stored,) = JSONFormat().read(CloudEvent, message.data), server.items("events", name="taken")
    assert (event.get_type(), event.get_source(), event.get_data()) == ("taken", "/eddy/shop", {"id": 1})
    assert event.get_id() == stored["id"] == message.headers["Nats-Msg-Id"]
    assert (event.get_extension("eddychain"), event.get_extension("eddyrun")) == (report["chain"], report["run"])
    assert client.ids("order") == [1]
    client.publish("order", {"id": 2})
    assert orders(server, 2) == [1, 2]


def test_a_message_id_makes_a_repeat_harmless_after_nats_has_forgotten_it(project, serve, broker):
    client = Client(broker.url)
    client.use(lambda js: js.add_stream(name="OWN", subjects=["eddy.shop.events.>"], duplicate_window=0.1))
    server = serve(project.define(SHOP), "--nats", broker.url)
    client.publish("order", {"id": 1}, {"Nats-Msg-Id": "a"})
    until(lambda: not client.publish("order", {"id": 1}, {"Nats-Msg-Id": "a"}).duplicate)
    client.publish("order", {"id": 2}, {"Nats-Msg-Id": "b"})
    until(lambda: {"id": 2} in [run["params"] for run in server.items("runs")])
    assert orders(server, 2) == [1, 2]
    assert [stream.config.name for stream in client.use(lambda js: js.streams_info())] == ["OWN"]


def test_a_message_that_does_not_fit_is_kept_with_the_reason(server, client):
    wrong = [
        ("order", {"id": "seven"}, "whole number"),
        ("order", b"not json", "JSON"),
        ("order", b"\xff\x00", "JSON"),
        ("order", b"[" * 100_000, "JSON"),
        ("order", {"id": 1, "text": "x" * 600_000}, "payload_bytes"),
        ("run.failed", {}, "run.failed"),
        ("refund", {"id": 9}, "refund"),
    ]
    for event, body, _ in wrong:
        client.publish(event, body)
    client.publish("order", {"id": 1})
    assert orders(server, 1) == [1]
    rejected = server.project.json("events", "list", "--rejected")["items"][::-1]
    for (name, _, mention), event in zip(wrong, rejected, strict=True):
        assert event["name"] == name and mention in event["rejected"]

    declared = SHOP.replace("events:\n", "events:\n  refund: { fields: { id: int } }\n")
    server.project.define(declared + "  refund: { on: refund, run: take }\n")
    server.project.eddy("events", "replay", rejected[-1]["number"])
    assert orders(server, 2) == [1, 9]


def test_messages_wait_in_nats_while_the_server_is_down(server, client):
    server.kill()

    async def publish(js):
        for order in range(200):
            await js.publish("eddy.shop.events.order", json.dumps({"id": order}).encode())

    client.use(publish)
    server.start()
    until(lambda: server.total("runs"))
    server.crash_and_restart()
    assert orders(server, 200) == list(range(200))
    until(lambda: server.metric("eddy_outbox_events") == 0)
    assert sorted(client.ids("taken")) == list(range(200))


def test_chains_go_on_without_nats_and_each_event_is_published_once_afterwards(server, client, broker):
    broker.stop()
    until(lambda: server.metric("eddy_nats_connected") == 0)
    count, back_at = 0, time.monotonic() + OUTAGE_SECONDS
    while count < 10 or time.monotonic() < back_at:
        assert server.finish("order", id=count)["status"] == "succeeded"
        count += 1
        time.sleep(0.02)
    assert server.metric("eddy_outbox_events") == 2 * count
    server.call("GET", "/healthz").expect(200)
    broker.start()
    until(lambda: server.metric("eddy_outbox_events") == 0)
    assert client.ids("order") == client.ids("taken") == list(range(count))
    client.publish("order", {"id": count})
    assert orders(server, count + 1) == list(range(count + 1))
    print(f"{2 * count} events in an outage of {OUTAGE_SECONDS} s")


def test_the_outbox_survives_a_crash_and_the_server_starts_without_nats(server, client, broker):
    broker.stop()
    server.finish("order", id=1)
    server.crash_and_restart()
    server.finish("order", id=2)
    broker.start()
    until(lambda: server.metric("eddy_outbox_events") == 0)
    assert client.ids("taken") == [1, 2]


def test_both_directions_recover_when_nats_loses_its_data(server, client, broker):
    client.publish("order", {"id": 1})
    until(lambda: client.ids("taken") and server.metric("eddy_outbox_events") == 0)
    broker.stop()
    shutil.rmtree(broker.folder / "data")
    broker.start()
    client.await_stream().publish("order", {"id": 2})
    assert orders(server, 2) == [1, 2]
    assert until(lambda: client.ids("taken")) == [2]


async def fetch_without_acknowledging(js):
    """Leaves a message as a crash does between its delivery and its commit."""
    (consumer,) = await js.consumers_info("EDDY_shop")
    subscription = await js.pull_subscribe_bind(consumer.name, "EDDY_shop")
    while (message := (await subscription.fetch(timeout=DEADLINE))[0]).subject != "eddy.shop.events.paid":
        await message.ack()


@pytest.mark.parametrize("was_in_flight", [False, True])
def test_a_follow_up_that_reached_nats_in_time_raises_no_alarm(project, serve, broker, was_in_flight):
    project.define("""
        name: shop
        events:
          order: { fields: { id: int } }
          paid: { fields: { id: int } }
        workflows:
          alarm: { params: { id: int }, steps: [stop: unpaid] }
        automations:
          unpaid: { on: { missing: paid, after: order, within: 5s }, key: event.id, run: alarm }
    """)
    server = serve(project, "--nats", broker.url)
    client = Client(broker.url).await_stream()
    for order in [1, 2, 3]:
        server.fire("order", id=order)
    server.stop()
    client.publish("paid", {"id": 1})
    if was_in_flight:
        client.use(fetch_without_acknowledging)
    time.sleep(5.1)
    client.publish("paid", {"id": 2})
    server.start()
    assert sorted(run["params"]["id"] for run in server.succeeded("alarm", 2)) == [2, 3]


def test_an_event_too_large_for_nats_holds_up_no_other(project, serve, broker):
    server = serve(project.define(SHOP + "limits: { payload_bytes: 2000000 }\n"), "--nats", broker.url)
    server.finish("order", id=1, text="x" * 1_500_000)
    server.finish("order", id=2)
    until(lambda: server.metric("eddy_outbox_events") == 0)
    assert Client(broker.url).ids("order") == [2]
    assert "max_payload" in server.log
