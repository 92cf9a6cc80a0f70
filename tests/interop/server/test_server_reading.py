"""Lists, the live stream, OpenAPI and metrics."""

import contextlib
import json

import openapi_spec_validator
import pytest
from jsonschema import Draft202012Validator
from prometheus_client.parser import text_string_to_metric_families

JSON = "application/json"


def numbers(page):
    return [item["number"] for item in page["items"]]


def test_lists_are_paged_and_filtered(shop):
    chains = [shop.finish("order", id=order)["chain"] for order in range(5)]
    shop.post("workflows/broken/runs?wait=true").expect(200)
    for query, total, expected in [
        ({}, 6, [6, 5, 4, 3, 2, 1]),
        ({"workflow": "", "status": "", "chain": "", "limit": ""}, 6, [6, 5, 4, 3, 2, 1]),
        ({"limit": 2, "offset": 1}, 6, [5, 4]),
        ({"limit": 2, "before": 4}, 3, [3, 2]),
        ({"offset": 6}, 6, []),
        ({"workflow": "take", "limit": 1}, 5, [5]),
        ({"status": "failed"}, 1, [6]),
        ({"workflow": "take", "status": "failed"}, 0, []),
        ({"chain": chains[1]}, 1, [2]),
        ({"chain": 3}, 1, [3]),
    ]:
        page = shop.get("runs", **query)
        assert (page["total"], numbers(page)) == (total, expected), query
    assert numbers(shop.get("chains", name="order", status="succeeded", limit=2)) == [5, 4]
    assert [event["payload"]["id"] for event in shop.items("events", name="taken")] == [0, 1, 2, 3, 4]
    assert [event["name"] for event in shop.items("events", chain=chains[0])] == ["order", "taken"]


def test_a_page_holds_fifty_by_default(shop):
    for order in range(51):
        shop.fire("taken", id=order)
    page = shop.get("events")
    assert (page["total"], len(page["items"])) == (51, 50)


def changes(response):
    for line in response:
        if line.startswith(b"event: "):
            yield line[7:].strip().decode(), json.loads(response.readline().removeprefix(b"data: "))


def test_the_stream_shows_a_chain_as_it_goes(shop):
    with contextlib.closing(shop.connect()) as connection:
        response = shop.send(connection, "GET", "stream")
        assert response.headers["Content-Type"] == "text/event-stream"
        chain, seen = shop.fire("order", id=1)["chain"], []
        for kind, record in changes(response):
            assert record.get("chain", record["id"]) == chain
            seen.append((kind, record.get("status") or record["name"]))
            if seen[-1] == ("chain", "succeeded"):
                break
        assert seen[0] == ("event", "order")
        assert {("run", "succeeded"), ("event", "taken")} < set(seen)
        shop.stop()
        assert list(changes(response)) == []


def test_the_stream_ends_for_a_revoked_token(shop):
    with contextlib.closing(shop.connect()) as connection:
        response = shop.send(connection, "GET", "stream", token=shop.new_token("screen", "viewer"))
        shop.call("DELETE", "tokens/screen").expect(200)
        shop.fire("order", id=1)
        assert list(changes(response)) == []


def test_openapi_is_valid_and_describes_the_answers(shop):
    document = shop.call("GET", "/api/openapi.json", token=None).expect(200)
    openapi_spec_validator.validate(document)
    shop.finish("order", id=1)
    shop.post("workflows/broken/runs?wait=true").expect(200)
    shop.new_token("ci", "viewer")
    checked = 0
    for path, methods in document["paths"].items():
        if content := methods.get("get", {}).get("responses", {}).get("200", {}).get("content", {}).get(JSON):
            answer = shop.get(
                path.format(space="shop", id=1, event=1, name="take" if "/workflows/" in path else "orders")
            )
            Draft202012Validator({"allOf": [content["schema"]], "components": document["components"]}).validate(answer)
            checked += 1
    assert checked >= 15


def test_metrics_parse_and_count(shop):
    shop.finish("order", id=1)
    shop.finish("order", id=2)
    shop.post("workflows/broken/runs?wait=true").expect(200)
    shop.post("workflows/slow/runs").expect(202)
    families = list(text_string_to_metric_families(shop.call("GET", "/metrics").body.decode()))
    assert all(family.documentation and family.type in ("counter", "gauge") for family in families)
    values = {(sample.name, *sorted(sample.labels.values())): sample.value for f in families for sample in f.samples}
    assert values["eddy_runs_total", "shop", "succeeded", "take"] == 2
    assert values["eddy_runs_total", "broken", "failed", "shop"] == 1
    assert values["eddy_events_total", "shop"] == 4
    assert values["eddy_open_runs", "shop"] == values["eddy_open_chains", "shop"] == 1
    assert values["eddy_last_success_timestamp_seconds", "shop", "take"] > 1e9
    assert values["eddy_free_disk_bytes", "shop"] > 0


@pytest.mark.parametrize("note", ["plain " * 10, "a line\n" * 10])
def test_any_page_of_a_large_snapshot_is_right_before_it_is_loaded(project, serve, note):
    project.define("""
    name: shop
    snapshots: { notes: single }
    workflows: { fill: { steps: [read: notes.csv, save: notes] } }
    """)
    project.write("notes.csv", "n,note\n" + "".join(f'{n},"{note}"\n' for n in range(80_000)))
    project.eddy("run", "fill")
    server = serve(project)
    for offset in [0, 20_000, 40_000, 79_998]:
        rows = server.get("snapshots/notes/rows", offset=offset, limit=2)
        assert rows == [{"n": n, "note": note} for n in (offset, offset + 1)]


def test_a_run_lists_only_the_files_that_it_wrote(project, serve):
    project.write("b", "a file where a folder is needed")
    steps = """[sql: SELECT 1, for_each: { in: [a, b], steps: [export: "{{ item.value }}/out.csv"] }]"""
    server = serve(project.define(f"workflows: {{ work: {{ steps: {steps} }} }}"))
    assert server.post("workflows/work/runs?wait=true").expect(200)["status"] == "failed"
    assert [file["path"] for file in server.get("runs/1/files")["items"]] == ["a/out.csv"]
