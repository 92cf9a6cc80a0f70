"""What retention drops, and what it leaves."""

from serving import SHOP, until

BRIEF = SHOP + "retention: { history: 1s }\n"


def test_old_history_goes_and_snapshots_and_open_chains_stay(project, serve):
    server = serve(project.define(BRIEF))
    waiting = server.post("workflows/slow/runs").expect(202)
    server.post("workflows/broken/runs").expect(202)
    for order in range(3):
        server.fire("order", id=order)
    until(lambda: [server.total(kind) for kind in ["runs", "chains", "events", "audit"]] == [1, 1, 0, 0])
    server.call("GET", "runs/2/logs").problem(404)
    server.crash_and_restart()
    assert [run["id"] for run in server.items("runs")] == [waiting["id"]]
    assert sorted(row["id"] for row in server.get("snapshots/orders/rows")) == [0, 1, 2]
    assert server.get(f"chains/{server.post('workflows/slow/runs').expect(202)['chain']}")["number"] == 6


def test_only_the_newest_runs_are_kept(project, serve):
    server = serve(project.define(SHOP + "retention: { runs: 3, history: 1h }\n"))
    for order in range(6):
        server.post("workflows/take/runs?wait=true", {"id": order}).expect(200)
    # A server looks once a minute, and a single command when it ends.
    server.stop()
    project.eddy("resume")
    assert [run["params"]["id"] for run in server.start().items("runs")] == [3, 4, 5]


def test_keep_bounds_a_snapshot(project, serve):
    server = serve(project.define(SHOP.replace("batches: multi", "batches: multi, keep: { batches: 2 }")))
    for order in range(5):
        server.finish("order", id=order)
    until(lambda: server.get("snapshots/orders/rows") == [{"id": 3}, {"id": 4}])


def test_a_key_outlives_its_chain(project, serve):
    server = serve(project.define(BRIEF))
    first = server.post("events/order", {"id": 1}, key="a").expect(202)
    until(lambda: server.total("chains") == 0)
    assert server.post("events/order", {"id": 1}, key="a").expect(202) == first
    assert server.post("events/order?wait=true", {"id": 1}, key="a").expect(202) == first
    assert server.get("snapshots/orders/rows") == [{"id": 1}]


def test_an_event_that_nats_has_yet_to_take_is_kept(project, serve, broker):
    broker.stop()
    server = serve(project.define(BRIEF), "--nats", broker.url)
    server.finish("order", id=1)
    server.post("workflows/broken/runs").expect(202)
    until(lambda: server.total("chains") == 1)
    assert server.total("events") == 2
    broker.start()
    until(lambda: server.total("events") == 0)
