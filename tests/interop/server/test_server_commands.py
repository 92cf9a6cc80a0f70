"""The command line beside a running server: replay, drafts, reasons and control."""

from serving import SHOP, until


def test_commands_go_through_the_server(shop):
    project = shop.project
    assert project.json("run", "take", "-p", "id=1")["status"] == "succeeded"
    assert project.json("fire", "order", "-p", "id=2")["runs"] == {"succeeded": 1, "failed": 0}
    assert project.json("run", "broken", code=1)["status"] == "failed"
    assert shop.metric("eddy_runs_total") == 3
    for subject in ["runs", "chains", "events", "snapshots", "params", "schedules", "tokens"]:
        assert project.json(subject, "list") == shop.get(subject)
    assert "out of stock" in project.eddy("runs", "logs", 3).stdout
    project.eddy("snapshots", "import", "orders", project.write("more.csv", "id\n3\n"))
    assert project.eddy("snapshots", "show", "orders", "--format", "csv").stdout.split() == ["id", "1", "2", "3"]
    project.eddy("snapshots", "delete", "orders")
    assert shop.get("snapshots/orders/rows") == []


def test_a_second_server_on_one_state_is_refused(shop):
    assert "another eddy process" in shop.project.eddy("serve", "--listen", "127.0.0.1:0", code=2).stderr
    assert shop.project.json("runs", "list")["total"] == 0


def test_a_waiting_chain_is_cancelled(shop):
    accepted = shop.post("workflows/slow/runs").expect(202)
    until(lambda: shop.get(f"runs/{accepted['id']}")["status"] == "waiting")
    shop.project.eddy("chains", "cancel", accepted["chain"])
    assert shop.get(f"runs/{accepted['id']}")["status"] == "cancelled"
    shop.post(f"runs/{accepted['id']}/cancel").problem(409)


def test_a_failed_run_is_retried(project, serve):
    server = serve(project.define("{ name: shop, workflows: { late: { steps: [read: late.csv] } } }"))
    run = server.post("workflows/late/runs?wait=true").expect(200)["run"]
    project.write("late.csv", "id\n1\n")
    (chain,) = server.post(f"runs/{run}/retry").expect(202)["chains"]
    assert server.get(f"chains/{chain}", wait_ms=60_000)["status"] == "succeeded"


def test_an_event_says_what_each_automation_made_of_it(project, serve):
    more = """\
  large: { on: order, if: event.id > 100, run: take }
  paused: { on: order, enabled: false, run: take }
  bundled: { on: order, batch: { size: 2 }, run: slow }
  faulty: { on: order, if: event.colour == 'red', run: take }
"""
    server = serve(project.define(SHOP + more))
    server.finish("order", id=1)
    matches = {match["automation"]: match for match in project.json("events", "show", 1)["matches"]}
    assert {name: match["outcome"] for name, match in matches.items()} == {
        "take_order": "started",
        "large": "ignored",
        "paused": "ignored",
        "bundled": "held",
        "faulty": "failed",
    }
    assert server.get(f"runs/{matches['take_order']['run']}")["workflow"] == "take"
    text = project.eddy("events", "show", 1).stdout
    assert all(matches[name]["reason"] in text for name in ["large", "paused", "bundled", "faulty"])
    assert "colour" in matches["faulty"]["reason"]


def test_a_replay_runs_under_todays_definitions(shop):
    event = shop.fire("order", id=1)["id"]
    shop.succeeded("take", 1)
    shop.project.define(SHOP.replace("params.id }} AS", "params.id }} * 10 AS"))
    assert shop.project.json("events", "replay", event)["status"] == "succeeded"
    assert shop.get("snapshots/orders/rows") == [{"id": 1}, {"id": 10}]
    assert [event["origin"] for event in shop.items("events", name="order")] == ["api", "replay"]


def test_an_event_for_a_draft_parks_until_it_is_published(project, serve):
    server = serve(project.define(SHOP.replace("  take:\n", "  take:\n    published: false\n")))
    report = server.finish("order", id=1)
    assert report["status"] == "parked" and "take" in report["parked"]
    server.crash_and_restart()
    server.post(f"chains/{report['chain']}/resume").problem(409)
    assert project.define(SHOP).json("chains", "resume", report["chain"])["status"] == "succeeded"
    assert server.get("snapshots/orders/rows") == [{"id": 1}]


def test_a_built_in_event_starts_an_alert_that_cannot_set_itself_off(project, serve):
    server = serve(project.define(SHOP + "  alert: { on: run.failed, run: broken }\n"))
    server.post("workflows/broken/runs").expect(202)
    until(lambda: server.total("runs") >= 2 and not server.total("chains", status="running"))
    assert [run["cause"].get("automation") for run in server.items("runs")] == [None, "alert"]


def test_a_kept_parameter_is_listed_and_reset(project, serve):
    project.define("""
        name: shop
        workflows:
          count: { params: { last: { type: int, default: 0, keep: true } }, steps: [set: { last: 5 }] }
    """)
    server = serve(project)
    project.eddy("run", "count")
    assert server.get("params")["items"][0]["value"] == 5
    assert server.call("DELETE", "params/count?name=last").expect(200) == {"count": 1}
    assert server.get("params")["items"][0]["value"] == 0
