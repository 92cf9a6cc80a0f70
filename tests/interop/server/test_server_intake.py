"""Events and runs over HTTP: keys, waiting, CloudEvents and refusals."""

import base64
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from cloudevents.core.bindings.http import to_binary_event, to_structured_event
from cloudevents.core.v1.event import CloudEvent


def test_an_accepted_event_starts_its_run(shop):
    accepted = shop.fire("order", id=7, note="kept")
    (run,) = shop.succeeded("take", 1)
    assert (run["chain"], run["cause"]["event"], run["params"]) == (accepted["chain"], accepted["id"], {"id": 7})
    assert shop.get(f"events/{accepted['id']}")["payload"] == {"id": 7, "note": "kept"}
    assert shop.get("snapshots/orders/rows") == [{"id": 7}]


def test_wait_answers_with_the_end_of_the_chain(shop):
    report = shop.finish("order", id=1)
    assert (report["status"], report["runs"]) == ("succeeded", {"succeeded": 1, "failed": 0})
    assert report.keys() == shop.project.json("run", "take", "-p", "id=2").keys()
    report = shop.post("workflows/broken/runs?wait=true").expect(200)
    assert (report["status"], report["runs"]) == ("failed", {"succeeded": 0, "failed": 1})
    assert "out of stock" in report["failures"][0]["error"]
    assert shop.finish("taken", id=1)["run"] is None


def test_a_run_takes_its_date(shop):
    report = shop.post("workflows/take/runs?wait=true&date=2024-02-29", {"id": 1}).expect(200)
    assert shop.get(f"runs/{report['run']}")["date"] == "2024-02-29"


@pytest.mark.parametrize("path", ["events/order", "workflows/take/runs"])
def test_a_key_makes_a_repeat_harmless(shop, path):
    with ThreadPoolExecutor(8) as pool:
        first, *others = pool.map(lambda _: shop.post(path, {"id": 1}, key="a").expect(202), range(16))
    assert others == [first] * 15
    shop.crash_and_restart()
    assert shop.post(path, {"id": 1}, key="a").expect(202) == first
    assert shop.post(f"{path}?wait=true", {"id": 1}, key="a").expect(200)["chain"] == first["chain"]
    shop.post(path, {"id": 2}, key="a").problem(422, "Idempotency-Key")
    shop.post(path, {"id": "wrong"}, key="b").problem(400)
    shop.post(path, {"id": 1}, key="b").expect(202)
    shop.succeeded("take", 2)


@pytest.mark.parametrize("encode", [to_structured_event, to_binary_event])
def test_the_cloudevents_sdk_starts_a_run_once_for_each_source_and_id(shop, encode):
    def send(source, order):
        attributes = {"type": "order", "source": source, "id": "1", "datacontenttype": "application/json"}
        message = encode(CloudEvent(attributes, {"id": order}))
        return shop.call("POST", "events/order", message.body, message.headers).expect(202)

    assert send("/till", 1) == send("/till", 1) != send("/web", 2)
    assert [run["params"] for run in shop.succeeded("take", 2)] == [{"id": 1}, {"id": 2}]


def test_a_cloudevent_may_hold_its_data_as_base64(shop):
    data = base64.b64encode(json.dumps({"id": 3}).encode()).decode()
    shop.fire("order", specversion="1.0", type="order", source="/till", id="1", data_base64=data)
    assert shop.succeeded("take", 1)[0]["params"] == {"id": 3}


def test_a_bad_request_gets_a_problem_that_names_the_field(shop):
    for method, path, body, status, field, mention in [
        ("POST", "events/order", {}, 400, "id", "id"),
        ("POST", "events/order", {"id": "seven"}, 400, "id", "whole number"),
        ("POST", "events/order", {"id": None}, 400, "id", "id"),
        ("POST", "events/order", b"{", 400, None, "JSON"),
        ("POST", "events/order", b"\xff", 400, None, "JSON"),
        ("POST", "events/order", [1], 400, None, "object"),
        ("POST", "events/order", {"specversion": "1.0", "id": "1", "data": {"id": 1}}, 400, None, "source"),
        ("POST", "events/order?wait=soon", {"id": 1}, 400, "wait", "wait"),
        ("POST", "events/order?wiat=true", {"id": 1}, 400, "wiat", "wait"),
        ("POST", "events/ordr", {"id": 1}, 404, None, "`order`"),
        ("POST", "events/run.failed", {}, 404, None, "run.failed"),
        ("POST", "workflows/take/runs", {"id": 1, "extra": 2}, 400, "extra", "extra"),
        ("POST", "workflows/take/runs?date=2023-02-29", {"id": 1}, 400, "date", "date"),
        ("POST", "workflows/tke/runs", {}, 404, None, "`take`"),
        ("POST", "tokens", {"name": "a", "role": "root"}, 400, "role", "viewer"),
        ("POST", "tokens", {"role": "viewer"}, 400, "name", "name"),
        ("POST", "tokens", b"", 400, None, "JSON"),
        ("GET", "runs?status=done", None, 400, "status", "succeeded"),
        ("GET", "runs?limit=-1", None, 400, "limit", "limit"),
        ("GET", "runs?limit=10001", None, 400, "limit", "10000"),
        ("GET", "runs/first", None, 400, "id", "first"),
        ("GET", "runs/99", None, 404, None, "99"),
        ("GET", "/api/v1/shp/runs", None, 404, None, "`shop`"),
        ("GET", "/api/v1/shop/nothing", None, 404, None, "openapi"),
        ("PUT", "runs", None, 405, None, "method"),
    ]:
        assert mention in shop.call(method, path, body).problem(status, field), (method, path)
    assert shop.total("runs") == shop.total("events") == 0
