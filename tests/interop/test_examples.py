"""Runs the examples for real, and reads what they export."""

import csv
import shutil

import openpyxl
from serving import until


def exported(project):
    return sorted(path.name for path in project.folder.glob("out/*"))


def lines(project, name):
    return (project.folder / "out" / name).read_text().splitlines()


def records(project, name, *columns):
    return [tuple(record[column] for column in columns) for record in csv.DictReader(lines(project, name))]


def test_event_chain(example):
    project = example("event-chain")
    assert project.json("run", "import_deliveries")["runs"]["succeeded"] == 3
    assert project.json("events", "list", "--name", "carrier_late")["total"] == 2
    assert exported(project) == ["late_Heron Freight.csv"]
    assert records(project, "late_Heron Freight.csv", "parcel") == [("00102",), ("00105",)]


def test_region_exports(example):
    project = example("region-exports")
    project.eddy("run", "split_invoices")
    files = ["invoices_%null.csv", "invoices_Americas.csv", "invoices_Asia%2FPacific.csv", "invoices_Europe.csv"]
    assert exported(project) == [*files, "summary.csv"]
    _, *invoices = (project.folder / "data/invoices.csv").read_text().splitlines()
    assert sorted(line for name in files for line in lines(project, name)[1:]) == invoices
    assert [set(records(project, name, "region")) for name in files] == [
        {(region,)} for region in ["", "Americas", "Asia/Pacific", "Europe"]
    ]
    assert lines(project, "summary.csv") == [
        "region,invoices,amount",
        "Europe,3,230.00",
        "Americas,2,100.00",
        "Asia/Pacific,2,382.25",
        ",1,15.00",
    ]


def test_looping_validation(example):
    project = example("looping-validation")
    for _ in range(2):
        assert project.json("run", "check_by_events")["runs"]["succeeded"] == 10
    assert project.json("run", "check_in_one_step")["runs"]["succeeded"] == 1
    assert lines(project, "by_events.csv") == lines(project, "in_one_step.csv")
    results = records(project, "by_events.csv", "depot", "rule", "passed", "failed")
    assert [result[0] for result in results[::3]] == ["Dresden", "Kassel", "Rostock", ""]
    assert [result for result in results if result[3] != "0"] == [
        ("Dresden", "postcode_ok", "3", "1"),
        ("Dresden", "weight_ok", "3", "1"),
        ("Kassel", "has_customer", "3", "1"),
        ("Kassel", "weight_ok", "3", "1"),
    ]


def test_schedule(example):
    project = example("schedule")
    (schedule,) = project.json("schedules", "list")["items"]
    assert [slot[11:16] for slot in schedule["next"]] == ["06:30"] * 3
    project.eddy("schedules", "backfill", "morning_report", "--from", "2026-05-04", "--until", "2026-05-10")
    assert exported(project) == [f"usage_2026-05-0{day}.csv" for day in (4, 5, 7, 8)]
    assert lines(project, "usage_2026-05-04.csv") == ["site,kwh", "Braga,505.5", "Faro,280.5"]
    assert lines(project, "usage_2026-05-08.csv") == ["site,kwh", "Braga,1721.0", "Faro,808.0"]


def test_watched_folder(example, serve):
    project = example("watched-folder")
    inbox = project.folder / "inbox"

    def wait_until_filed(count):
        until(lambda: len(list(project.folder.glob("out/done/*.csv"))) >= count)

    server = serve(project)
    shutil.copytree(project.folder / "data", inbox)
    wait_until_filed(2)
    assert lines(project, "stock.csv") == ["item,units", "anchor,14", "buoy,150", "lantern,8", "rope,100"]
    project.write("inbox/stock_tromso.csv", "item,units\nbuoy,1\n")
    wait_until_filed(3)
    assert lines(project, "stock.csv") == ["item,units", "anchor,14", "buoy,121", "rope,55"]
    server.stop()
    assert not list(inbox.iterdir())
    assert lines(project, "done/stock_tromso-2.csv") == ["item,units", "buoy,1"]


def test_join(example):
    project = example("join")
    project.eddy("run", "import_revenue", "-p", "month=2026-06")
    project.eddy("run", "import_costs", "-p", "month=2026-07")
    assert exported(project) == []
    project.eddy("run", "import_costs", "-p", "month=2026-06")
    assert exported(project) == ["margins_2026-06.csv"]
    assert lines(project, "margins_2026-06.csv") == ["route,margin", "Oban-Mull,6249.75", "Uig-Harris,-649.50"]
    project.eddy("run", "import_revenue", "-p", "month=2026-07")
    assert records(project, "margins_2026-07.csv", "margin") == [("10800.00",), ("2909.25",)]


def test_quality_trend(example):
    project = example("quality-trend")
    for day in ["2026-01-31", "2026-02-28", "2026-01-31"]:
        project.eddy("run", "score_suppliers", "--date", day)
    assert lines(project, "trend.csv") == [
        "country,rule_group,month,status,pass_rate,change",
        "FI,payable,2026-01,green,1.0,",
        "FI,payable,2026-02,red,0.75,-0.25",
        "FI,reachable,2026-01,green,1.0,",
        "FI,reachable,2026-02,green,1.0,0.00",
        "PT,payable,2026-01,amber,0.9,",
        "PT,payable,2026-02,green,1.0,0.10",
        "PT,reachable,2026-01,red,0.5,",
        "PT,reachable,2026-02,amber,0.75,0.25",
    ]
    assert records(project, "to_fix_2026-02.csv", "supplier", "failed_rules") == [
        ("Minho Crates", "has_city"),
        ("Oulu Sensors", "terms_ok"),
    ]


def test_reconcile(example):
    project = example("reconcile")

    def references(*arguments):
        project.eddy("run", "reconcile", *arguments)
        found = {}
        for sheet in openpyxl.load_workbook(project.folder / "out/differences.xlsx"):
            header, *rows = sheet.values
            found[sheet.title] = [row[header.index("reference")] for row in rows]
        return found

    assert references() == {
        "Bank only": ["F-007"],
        "Ledger only": ["P-313"],
        "Different": ["P-312"],
        "Repeated": ["P-314"] * 3,
    }
    assert references("-p", "tolerance=0")["Different"] == ["P-311", "P-312"]
