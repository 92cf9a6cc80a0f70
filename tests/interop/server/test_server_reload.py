"""Edits to a project that is being served."""

import pytest
from serving import SHOP, open_gate, until

TENFOLD = SHOP.replace("params.id }} AS", "params.id }} * 10 AS")


def space(server):
    return server.get("/api/v1/spaces")["items"][0]


def edit(server, yaml, file="eddy.yaml"):
    before = space(server)["definitions"]
    server.project.write(file, yaml)
    until(lambda: space(server)["definitions"] != before)


def test_an_edit_is_taken_up(shop):
    edit(shop, TENFOLD)
    shop.finish("order", id=1)
    assert shop.get("snapshots/orders/rows") == [{"id": 10}]
    assert ("files", "change definitions") in [(entry["by"], entry["action"]) for entry in shop.get("audit")["items"]]


def test_a_new_included_file_is_taken_up(project, serve):
    project.write("more/first.yaml", "vars: { a: 1 }")
    server = serve(project.define(SHOP + "include: [more/*.yaml]\n"))
    edit(server, "workflows: { added: { steps: [stop: done] } }", "more/second.yaml")
    assert server.post("workflows/added/runs?wait=true").expect(200)["status"] == "succeeded"


@pytest.mark.parametrize(
    "broken, mention",
    [(SHOP.replace("save: orders", "save: ordrs"), "ordrs"), (SHOP.replace("name: shop", "name: store"), "name")],
    ids=["unknown snapshot", "renamed space"],
)
def test_a_broken_edit_is_reported_and_the_last_good_definitions_run(shop, broken, mention):
    shop.project.define(broken)
    (problem,) = until(lambda: space(shop)["problems"])
    assert problem["file"] == "eddy.yaml" and mention in problem["message"]
    assert shop.post("reload").expect(422)["problems"] == [problem]
    assert shop.log.count("not reloaded") == shop.metric("eddy_definition_problems") == 1
    assert shop.finish("order", id=1)["status"] == "succeeded"
    assert shop.project.json("runs", "list")["total"] == 1
    shop.project.define(SHOP)
    until(lambda: not space(shop)["problems"])


def test_a_chain_in_flight_keeps_its_definitions_also_over_a_crash(project, serve):
    yaml = """
        name: shop
        events: { next: {} }
        snapshots: { versions: { batches: multi } }
        workflows:
          first: { steps: [{ read: gate.csv, retry: { attempts: 1000, delay: 200ms } }, fire: next] }
          second: { steps: [sql: "SELECT 'old' AS version", save: versions] }
        automations:
          next: { on: next, run: second }
    """
    server = serve(project.define(yaml))
    server.post("workflows/first/runs").expect(202)
    edit(server, yaml.replace("'old'", "'new'"))
    server.finish("next")
    server.crash_and_restart()
    open_gate(project)
    server.succeeded("second", 2)
    assert server.get("snapshots/versions/rows") == [{"version": "new"}, {"version": "old"}]


def test_a_written_password_stays_hidden_in_a_broken_file(project, serve):
    account = "connections:\n  api:\n    http: { url: 'http://127.0.0.1', auth: { user: a, password:   tern-42 } }\n"
    server = serve(project.define(SHOP + account))
    project.define(SHOP + account + "vars: [")
    shown = str(server.get("definitions"))
    assert "vars: [" in shown and "tern-42" not in shown
