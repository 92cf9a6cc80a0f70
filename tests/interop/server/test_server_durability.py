"""Crashes and backups under load. EDDY_TEST_EVENTS=100000 gives the kill test its full size."""

import contextlib
import http.client
import json
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from serving import DEADLINE, SHOP, until

EVENTS = int(os.environ.get("EDDY_TEST_EVENTS", "1100"))
KILLS = 10
SENDERS = 16

RELAY = """
    name: shop
    events:
      order: { fields: { id: int } }
      taken: { fields: { id: int } }
    workflows:
      take: { params: { id: int }, steps: [fire: { event: taken, with: { id: "{{ params.id }}" } }] }
    automations:
      take: { on: order, run: take }
"""


class Load:
    """Posts each order until it is accepted, with its number as its key."""

    def __init__(self, server, count):
        self.server, self.count = server, count
        self.accepted, self.retries, self.stopping = {}, 0, threading.Event()

    def __enter__(self):
        self.pool = ThreadPoolExecutor(SENDERS)
        self.senders = [self.pool.submit(self.send, range(first, self.count, SENDERS)) for first in range(SENDERS)]
        return self

    def __exit__(self, *_):
        self.stopping.set()
        self.pool.shutdown()
        for sender in self.senders:
            sender.result()

    def send(self, orders):
        left = list(reversed(orders))
        while left and not self.stopping.is_set():
            try:
                with contextlib.closing(self.server.connect()) as connection:
                    while left and not self.stopping.is_set():
                        self.post(connection, left[-1])
                        left.pop()
            except (OSError, http.client.HTTPException):
                self.retries += 1
                time.sleep(0.05)

    def post(self, connection, order):
        response = self.server.send(connection, "POST", "events/order", {"id": order}, {"Idempotency-Key": str(order)})
        body = response.read()
        assert response.status == 202, body
        self.accepted[order] = json.loads(body)

    def reach(self, count):
        until(lambda: len(self.accepted) >= count, seconds=DEADLINE + self.count / 100)


def settle(server):
    until(lambda: server.metric("eddy_open_chains") == 0, seconds=DEADLINE + EVENTS / 100)


def test_each_event_runs_exactly_once_through_ten_kills(project, serve):
    server = serve(project.define(RELAY))
    with Load(server, EVENTS) as load:
        for kill in range(1, KILLS + 1):
            load.reach(EVENTS * kill // (KILLS + 2))
            server.crash_and_restart()
        load.reach(EVENTS)
    settle(server)
    runs = server.succeeded("take", EVENTS)
    assert {run["params"]["id"]: {"id": run["cause"]["event"], "chain": run["chain"]} for run in runs} == load.accepted
    assert sorted(event["payload"]["id"] for event in server.items("events", name="taken")) == list(range(EVENTS))
    print(f"{len(runs)} runs, {load.retries} requests sent again")


def test_a_backup_under_load_restores_to_a_state_that_resumes(project, new_project, serve, tmp_path):
    yaml = SHOP.replace("      - save: orders\n", "      - save: orders\n      - wait: 300ms\n")
    server = serve(project.define(yaml))
    token = server.new_token("ci", "admin")
    with Load(server, 1_000_000) as load:
        load.reach(20)
        until(lambda: server.total("runs", status="succeeded"))
        before = dict(load.accepted)
        project.eddy("backup", tmp_path / "backup")
    server.kill()

    copy = new_project("copy").define(yaml)
    copy.eddy("restore", tmp_path / "backup")
    assert copy.json("chains", "list", "--status", "running")["total"] > 0
    restored = serve(copy, token=None)
    restored.token = token
    settle(restored)
    orders = sorted(event["payload"]["id"] for event in restored.items("events", name="order"))
    assert before.keys() <= set(orders) and len(set(orders)) == len(orders)
    assert sorted(run["params"]["id"] for run in restored.succeeded("take", len(orders))) == orders
    assert sorted(row["id"] for row in restored.get("snapshots/orders/rows")) == orders
    assert sorted(event["payload"]["id"] for event in restored.items("events", name="taken")) == orders
    order, accepted = before.popitem()
    assert restored.post("events/order", {"id": order}, key=str(order)).expect(202) == accepted


@pytest.mark.parametrize("damage", ["cut short", "changed"])
def test_restore_refuses_a_damaged_backup_and_an_existing_state(shop, new_project, damage):
    shop.finish("order", id=1)
    whole, copy = shop.call("GET", "backup").body, new_project("copy").define(SHOP)
    middle = len(whole) // 2
    damaged = whole[:-1] if damage == "cut short" else whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
    assert "backup" in copy.eddy("restore", copy.write("damaged", damaged), code=2).stderr
    shop.stop()
    assert "already holds a state" in shop.project.eddy("restore", copy.write("whole", whole), code=2).stderr
    copy.eddy("restore", copy.folder / "whole")
    assert copy.json("runs", "list") == shop.project.json("runs", "list")
