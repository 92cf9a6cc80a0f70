"""Overload, size limits, the free-space floor and stopping."""

import re
import resource
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from nats_client import Client
from serving import DEADLINE, SHOP, open_gate, until

DEPTH = 64


def test_overload_is_answered_with_429_and_nats_messages_wait(project, serve, broker):
    server = serve(project.define(SHOP + "limits: { open_runs: 2 }\n"), "--nats", broker.url)
    first, _ = [server.post("workflows/slow/runs", key=key).expect(202) for key in "ab"]
    Client(broker.url).await_stream().publish("order", {"id": 1})
    for path in ["events/order", "workflows/take/runs"]:
        reply = server.post(path, {"id": 2}, key="c")
        assert "limits.open_runs" in reply.problem(429)
        assert int(reply.headers["Retry-After"]) > 0
    assert server.post("workflows/slow/runs", key="a").expect(202) == first
    server.call("GET", "/healthz").expect(200)
    until(lambda: "limits.open_runs" in server.log)
    server.post(f"runs/{first['id']}/cancel").expect(200)
    server.succeeded("take", 1)
    server.post("events/order", {"id": 2}, key="c").expect(202)
    server.succeeded("take", 2)


def test_a_cancelled_script_gives_up_its_worker(project, serve):
    yaml = """
        name: shop
        workflows:
          spin:
            steps:
              - shell: touch started
              - { script: "while (true) {}", timeout: 1h }
          greet:
            steps:
              - script: return "Hello"
        """
    server = serve(project.define(yaml), "--workers", "1")
    spin = server.post("workflows/spin/runs").expect(202)
    until((project.folder / "started").exists)
    server.post("workflows/greet/runs").expect(202)
    server.post(f"runs/{spin['id']}/cancel").expect(200)
    server.succeeded("greet", 1)


def test_a_payload_is_limited_in_size(shop):
    room = (512 << 10) - len('{"id":1,"text":""}')
    shop.fire("order", id=1, text="x" * room)
    assert "limits.payload_bytes" in shop.post("events/order", {"id": 1, "text": "x" * (room + 1)}).problem(413)
    assert "524288" in shop.post("events/order", b" " * ((576 << 10) + 1)).problem(413)


def test_a_payload_is_limited_in_depth(shop):
    def nested(levels):
        return b'{"id":1,"deep":' + b"[" * (levels - 1) + b"]" * (levels - 1) + b"}"

    shop.post("events/order", nested(DEPTH)).expect(202)
    for levels in [DEPTH + 1, 100_000]:
        assert str(DEPTH) in shop.post("events/order", nested(levels)).problem(400)
    shop.crash_and_restart()
    assert "deep" in shop.items("events", name="order")[0]["payload"]


def test_a_full_disk_turns_work_away_until_there_is_room(project, serve):
    server = serve(project.define(SHOP + "limits: { free_megabytes: 1000000000000 }\n"))
    assert "limits.free_megabytes" in server.post("events/order", {"id": 1}).problem(507)
    assert server.call("GET", "/healthz").expect(503) == {"status": "unavailable"}
    assert server.total("events") == 0
    project.define(SHOP)
    until(lambda: server.call("GET", "/healthz").status == 200)
    server.fire("order", id=1)


@pytest.fixture
def busy(project, serve):
    """Starts a server whose one run holds its worker until there is a gate.csv, as a loop does over short pauses."""

    def start(*options):
        project.define("""
            name: shop
            workflows:
              long:
                steps:
                  - for_each: { in: [1], steps: [{ read: gate.csv, retry: { attempts: 10000, delay: 20ms } }] }
        """)
        return serve(project, *options)

    return start


def test_a_stop_lets_a_run_end_and_turns_new_work_away(project, busy):
    server = busy()
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(server.post, "workflows/long/runs?wait=true")
        until(lambda: server.metric("eddy_running_runs"))
        server.process.terminate()
        until(lambda: server.call("GET", "/healthz").status == 503)
        assert "stopping" in server.post("workflows/long/runs").problem(503)
        open_gate(project)
        assert waiting.result().expect(200)["status"] == "succeeded"
    assert server.process.wait(60) == 0


def test_a_run_that_outlasts_the_grace_goes_on_at_the_next_start(project, busy):
    server = busy("--grace", 0)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(server.post, "workflows/long/runs?wait=true")
        until(lambda: server.metric("eddy_running_runs"))
        server.stop()
        accepted = waiting.result().expect(202)
    open_gate(project)
    assert server.start().succeeded("long", 1)[0]["id"] == accepted["id"]


def test_a_second_signal_stops_at_once(project, busy):
    server = busy("--grace", 3600)
    server.post("workflows/long/runs").expect(202)
    until(lambda: server.metric("eddy_running_runs"))
    server.process.terminate()
    until(lambda: server.call("GET", "/healthz").status == 503)
    server.stop()
    open_gate(project)
    server.start().succeeded("long", 1)


def test_without_workers_runs_stay_queued(project, serve):
    server = serve(project.define(SHOP), "--workers", 0)
    server.fire("order", id=1)
    server.stop()
    assert project.json("runs", "list", "--status", "queued")["total"] == 1
    serve(project).succeeded("take", 1)


def test_a_server_that_can_start_no_thread_for_a_run_exits_and_says_why(shop):
    size = int(re.search(r"VmSize:\s*(\d+)", Path(f"/proc/{shop.process.pid}/status").read_text())[1]) << 10
    # Less room than the stack of a run's thread.
    resource.prlimit(shop.process.pid, resource.RLIMIT_AS, (size + (48 << 20),) * 2)
    with pytest.raises(ConnectionError):
        shop.fire("order", id=1)
    assert shop.process.wait(DEADLINE) == 1
    assert "cannot start a thread" in shop.log
    assert shop.start().finish("order", id=2)["status"] == "succeeded"
