"""Schedules and patterns on the real clock, and over a restart."""

import time
from datetime import datetime, timedelta
from itertools import pairwise

import pytest
from serving import until


@pytest.fixture
def scheduled(project, serve):
    workflows = "{ name: shop, workflows: { tick: { schedule: SCHEDULE, steps: [stop: done] } } }"
    return lambda schedule: serve(project.define(workflows.replace("SCHEDULE", schedule)))


def test_each_slot_runs_once_also_those_missed_while_down(scheduled):
    server = scheduled("{ cron: '* * * * * *', catchup: all }")
    until(lambda: server.total("runs", status="succeeded") >= 2)
    before = server.total("runs")
    server.kill()
    time.sleep(2)
    server.start()
    until(lambda: server.total("runs", status="succeeded") >= before + 3)
    slots = [datetime.fromisoformat(run["cause"]["slot"]) for run in server.items("runs")]
    assert {later - earlier for earlier, later in pairwise(slots)} == {timedelta(seconds=1)}


def test_a_disabled_schedule_leaves_manual_runs_working(project, serve):
    project.define("""
        name: shop
        workflows:
          paused: { schedule: { cron: '* * * * * *', enabled: false }, steps: [stop: done] }
          clock: { schedule: '* * * * * *', steps: [stop: done] }
    """)
    server = serve(project)
    assert project.json("run", "paused")["status"] == "succeeded"
    until(lambda: server.total("runs", workflow="clock") >= 2)
    server.succeeded("paused", 1)
    listed = {item["workflow"]: (item["enabled"], len(item["next"])) for item in server.get("schedules")["items"]}
    assert listed == {"paused": (False, 0), "clock": (True, 5)}


def test_the_next_slots_keep_to_zone_lifetime_and_exceptions(scheduled):
    server = scheduled(
        "{ cron: '0 9 * * *', timezone: Asia/Tokyo, from: 2200-01-01, until: 2200-01-03, except: [2200-01-02] }"
    )
    assert server.get("schedules")["items"][0]["next"] == ["2200-01-01T09:00:00+09:00", "2200-01-03T09:00:00+09:00"]


def test_a_backfill_runs_each_slot_with_its_date(scheduled):
    server = scheduled("{ cron: '0 6 * * 1-5', enabled: false }")
    server.project.eddy("schedules", "backfill", "tick", "--from", "2024-02-29", "--until", "2024-03-04")
    assert [run["date"] for run in server.succeeded("tick", 3)] == ["2024-02-29", "2024-03-01", "2024-03-04"]
    server.post("schedules/tick/backfill", {"from": "2024-03-02", "until": "2024-03-03"}).problem(400, "from")
    server.post("schedules/tick/backfill", {"from": "1900-01-01", "until": "2024-03-03"}).problem(400, "until")


@pytest.fixture
def pattern(project, serve):
    def start(trigger, value):
        project.define(f"""
            name: shop
            events:
              a: {{ fields: {{ id: int, n: int }} }}
              b: {{ fields: {{ id: int, n: int }} }}
            workflows:
              react: {{ params: {{ value: json }}, steps: [stop: done] }}
            automations:
              react: {{ {trigger}, run: react, with: {{ value: "{{{{ {value} }}}}" }} }}
        """)
        return serve(project)

    return start


def values(server, count):
    return [run["params"]["value"] for run in server.succeeded("react", count)]


def test_a_join_keeps_its_halves_by_key_over_a_crash(pattern):
    server = pattern("on: { all: [a, b], within: 1h }, key: event.id", "[events.a.n, events.b.n]")
    server.fire("a", id=1, n=10)
    server.fire("b", id=2, n=21)
    server.crash_and_restart()
    assert server.total("runs") == 0
    server.fire("a", id=2, n=20)
    server.fire("b", id=1, n=11)
    server.crash_and_restart()
    server.fire("b", id=1, n=12)
    assert values(server, 2) == [[20, 21], [10, 11]]


def test_a_count_goes_on_over_a_crash(pattern):
    server = pattern("on: { count: 3, of: a, within: 1h }", "event.n")
    for n in range(7):
        server.fire("a", id=1, n=n)
        if n == 1:
            server.crash_and_restart()
    assert values(server, 2) == [2, 5]


def test_debounce_runs_the_last_event_of_each_key_after_a_crash(pattern):
    server = pattern("on: a, debounce: 3s, key: event.id", "event.n")
    for n in range(6):
        server.fire("a", id=n % 2, n=n)
    server.crash_and_restart()
    assert sorted(values(server, 2)) == [4, 5]


def test_a_batch_goes_when_it_is_full_or_has_waited(pattern):
    server = pattern("on: a, batch: { size: 3, wait: 3s }", "events | map(attribute='n') | list")
    for n in range(5):
        server.fire("a", id=1, n=n)
    server.crash_and_restart()
    assert values(server, 2) == [[0, 1, 2], [3, 4]]


def test_throttle_delays_and_drops_nothing_over_a_crash(pattern):
    server = pattern("on: a, throttle: { limit: 2, per: 1s }", "event.n")
    for n in range(6):
        server.fire("a", id=1, n=n)
    server.crash_and_restart()
    assert values(server, 6) == list(range(6))
    first = datetime.fromisoformat(server.items("events")[0]["time"])
    for n, run in enumerate(server.items("runs")):
        assert datetime.fromisoformat(run["started_at"]) >= first + timedelta(seconds=n // 2)
