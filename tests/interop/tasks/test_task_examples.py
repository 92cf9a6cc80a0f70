"""Runs the examples that use a database, Python or HTTP."""

import contextlib
import shutil
import subprocess
import sys

import pytest
from flows import Database
from serving import until

pytestmark = pytest.mark.usefixtures("flow")


@contextlib.contextmanager
def stand_in(project, script, variable):
    """Starts an example's own service on a free port, and gives what it prints."""
    with subprocess.Popen([sys.executable, project.folder / script, "0"], stdout=subprocess.PIPE, text=True) as service:
        try:
            project.environment[variable] = service.stdout.readline().strip()
            yield service.stdout
        finally:
            service.kill()


def test_load_on_arrival(example, serve):
    project = example("load-on-arrival")
    server, shop = serve(project), Database(f"sqlite://{project.folder}/out/shop.db")
    totals = "SELECT shop, count(*), sum(units) FROM orders GROUP BY 1"
    shutil.copytree(project.folder / "data", project.folder / "inbox", dirs_exist_ok=True)
    server.succeeded("load_orders", 2)
    assert shop.rows(totals) == [("leith", 4, 57), ("oban", 2, 7)]
    assert "00872" in (project.folder / "out/rejected_leith.csv").read_text()

    until(lambda: not list(project.folder.glob("inbox/*")))
    header = "order_no,placed,units,price\n"
    project.write("inbox/orders_oban.csv", header + "01204,2026-10-05,9,22.00\n")
    project.write("inbox/orders_uig.csv", header + "00871,2026-10-05,1,4.50\n")
    until(lambda: server.total("runs", status="succeeded") == 3 and server.total("runs", status="failed"))
    assert shop.rows(totals) == [("leith", 4, 57), ("oban", 2, 10)]


def test_nightly_tasks(example, database):
    project = example("nightly-tasks")
    for fee, code in [("25", 0), ("25", 0), ("2500", 1)]:
        project.environment |= {"DATABASE_URL": database.url, "DAILY_FEE": fee}
        project.eddy("run", "nightly", code=code)
        assert database.rows("SELECT sum(cents) FROM fees") == [(1025,)]
        assert database.rows("SELECT * FROM balances ORDER BY 1") == [(1, 275), (3, 750)]
    subprocess.run([sys.executable, "-m", "pytest", "-q", "nightly"], cwd=project.folder, check=True)


def test_incremental_sync(example):
    project = example("incremental-sync")
    warehouse = Database(f"sqlite://{project.folder}/out/warehouse.db")

    def sync():
        project.eddy("run", "sync_tickets")
        steps = project.json("runs", "show", project.json("runs", "list")["items"][0]["number"])["steps"]
        return steps[0]["rows"], warehouse.rows("SELECT count(*), sum(status = 'closed') FROM tickets")[0]

    with stand_in(project, "helpdesk.py", "HELPDESK_URL"):
        assert [sync(), sync()] == [(6, (5, 1)), (0, (5, 1))]
        with (project.folder / "tickets.csv").open("a") as tickets:
            tickets.write("7,104,closed,Dock light is out\n")
        assert sync() == (1, (5, 2))


def test_chat_alert(example):
    project = example("chat-alert")
    with stand_in(project, "chat.py", "CHAT_WEBHOOK") as messages:
        project.eddy("run", "check_stock")
        assert messages.readline() == "Running low: shackle, flare\n"
        assert project.json("run", "import_prices", code=1)["runs"] == {"succeeded": 1, "failed": 1}
        alert = messages.readline()
    assert alert.startswith("import_prices failed: ") and "prices.csv" in alert
