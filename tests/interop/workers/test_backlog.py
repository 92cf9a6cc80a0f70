"""More queued runs than the server keeps in memory."""

from serving import until

RUNS = 11_000


def test_a_backlog_on_disk_survives_a_crash_holds_up_no_other_workflow_and_runs_once(project, serve):
    project.write("ids.csv", "id\n" + "".join(f"{number}\n" for number in range(RUNS)))
    project.define("""
        events:
          order: { fields: { id: int } }
        automations:
          take: { on: order, run: take }
        workflows:
          flood: { steps: [read: ids.csv, fire: { event: order, each: row }] }
          take: { labels: [strong], params: { id: int }, steps: [stop: taken] }
          other: { steps: [stop: done] }
    """)
    server = serve(project)
    chain = server.post("workflows/flood/runs").expect(202)["chain"]
    until(lambda: server.total("runs", workflow="take", status="queued") == RUNS)
    server.crash_and_restart()
    assert server.metric("eddy_open_runs") == RUNS
    assert server.post("workflows/other/runs?wait=true").expect(200)["status"] == "succeeded"
    last = server.get("runs", workflow="take", limit=1)["items"][0]
    server.post(f"runs/{last['id']}/cancel").expect(200)
    server.kill()
    server = serve(project, "--label", "strong")
    until(lambda: server.metric("eddy_open_chains") == 0)
    assert server.metric("eddy_runs_total") == server.total("runs", workflow="take", status="succeeded") == RUNS - 1
    assert server.get(f"chains/{chain}")["runs"]["succeeded"] == RUNS
