"""Runs the examples that send mail."""

import io

import openpyxl
import pytest
from serving import until
from shipped import lead_to


@pytest.fixture
def example(example, project, smtp):
    lead_to(smtp, project)
    return example


def sheet(contents):
    return list(openpyxl.load_workbook(io.BytesIO(contents)).active.values)[1:]


def test_morning_report(example, smtp):
    project = example("morning-report")
    (schedule,) = project.json("schedules", "list")["items"]
    assert [slot[11:16] for slot in schedule["next"]] == ["07:00"] * 3
    for day in ["2026-09-15", "2026-09-15", "2026-01-01"]:
        project.eddy("run", "report_landings", "--date", day)
    (mail,) = smtp.mails
    assert mail["Subject"] == "Landings on 14 Sep 2026: 21,470 kg"
    assert ">12,650<" in mail.body("html") and "Killybegs" in mail.body()
    assert [row[:3] for row in sheet(mail.files["landings_2026-09-14.xlsx"])] == [
        ("Killybegs", 2, 12650),
        ("Castletownbere", 2, 6980),
        ("Dingle", 1, 1840),
    ]


def test_supplier_statements(example, smtp):
    project = example("supplier-statements")
    for _ in range(2):
        project.eddy("run", "send_statements", "-p", "month=2026-08")
    invoices = {
        mail.recipients[0]: [row[0] for row in sheet(mail.files["statement_2026-08.xlsx"])] for mail in smtp.mails
    }
    assert len(smtp.mails) == 3 and invoices == {
        "accounts@cordage.example": ["00412", "00431"],
        "billing@paints.example": ["00418"],
        "ledger@chain.example": ["00420", "00437"],
    }
    assert (project.folder / "out/statements_2026-08.csv").read_text().splitlines() == [
        "supplier,amount,status",
        "Baltic Cordage,1552.90,SENT",
        "Hull & Deck Paints,2890.00,SENT",
        "Nordkette,5125.75,SENT",
        "Quay Timber,740.00,FAIL",
    ]


def test_failure_alert(example, smtp, background):
    project = example("failure-alert")
    project.eddy("run", "import_prices", code=1)
    project.eddy("run", "check_stock", code=1)
    assert smtp.subjects == ["import_prices failed", "check_stock failed"]
    assert "prices.csv" in smtp.mails[0].body()
    project.eddy("run", "check_stock", code=1)
    background("serve", "--listen", "127.0.0.1:0")
    until(lambda: project.eddy("runs", "list") and (project.folder / ".eddy/socket").exists())
    background("run", "check_stock")
    until(lambda: project.json("runs", "list", "--status", "waiting")["total"])
    assert len(smtp.mails) == 3
