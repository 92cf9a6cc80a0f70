"""XLSX exports, opened by openpyxl and LibreOffice."""

import csv
import subprocess
from datetime import datetime

import openpyxl
import pytest
from file_steps import failure, run, source

TEXT = (
    "code,qty,price,day,time,paid,note\n"
    "007,3,10.10,2026-01-31,2026-01-31 10:15:30,true,=1+1\n"
    "012,-4,1200.00,1999-12-31,2026-02-01 00:00:00,false,@SUM(A1)\n"
    "120,,,,,,Köln <&> 東京 and a rather long remark\n"
)


def exported(project, text=TEXT):
    run(project, [source(project, text), {"export": "out.xlsx"}])
    return openpyxl.load_workbook(project.folder / "out.xlsx").active


def test_cells_are_typed(project):
    sheet = exported(project)
    assert [cell.value for cell in sheet[2]] == [
        "007",
        3,
        10.1,
        datetime(2026, 1, 31),
        datetime(2026, 1, 31, 10, 15, 30),
        True,
        "=1+1",
    ]
    assert "".join(cell.data_type for cell in sheet[2]) == "snnddbs"
    assert [cell.number_format for cell in sheet[2][1:5]] == ["0", "0.00", "yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss"]
    assert [cell.value for cell in sheet[4][1:6]] == [None] * 5


def test_the_header_is_bold_and_frozen_and_widths_fit(project):
    sheet = exported(project)
    assert sheet.freeze_panes == "A2"
    assert all(cell.font.bold for cell in sheet[1]) and not any(cell.font.bold for cell in sheet[2])
    widths = {at: size.width for size in sheet.column_dimensions.values() for at in range(size.min, size.max + 1)}
    for at, texts in enumerate(zip(*csv.reader(TEXT.splitlines()), strict=True), 1):
        longest = max(map(len, texts))
        assert longest < widths[at] < longest + 6


def test_what_excel_would_change_is_text(project):
    sheet = exported(project, "id,day\n1234567890123456,1899-12-31\n123456789012345,1900-03-01\n")
    assert list(sheet.values)[1:] == [("1234567890123456", "1899-12-31"), (123456789012345, datetime(1900, 3, 1))]


def test_several_sheets(project):
    steps = [
        {"id": "orders", **source(project, TEXT)},
        {"id": "paid", "split": {"where": "paid"}},
        {"id": "none", "filter": "qty > 99"},
        {"export": {"path": "out.xlsx", "sheets": {"Paid": "paid", "Still open": "paid.rest", "None": "none"}}},
    ]
    run(project, steps)
    book = openpyxl.load_workbook(project.folder / "out.xlsx")
    assert [(sheet.title, [cell.value for cell in sheet["A"]]) for sheet in book] == [
        ("Paid", ["code", "007"]),
        ("Still open", ["code", "012", "120"]),
        ("None", ["code"]),
    ]


def test_libreoffice_shows_what_was_read(project, tmp_path):
    def shown(name):
        profile = f"-env:UserInstallation={(tmp_path / 'office').as_uri()}"
        command = ["soffice", profile, "--headless", "--convert-to", "csv:Text - txt - csv (StarCalc):44,34,76"]
        subprocess.run([*command, "--outdir", tmp_path, project.folder / name], check=True, timeout=300)
        return list(csv.reader((tmp_path / name).with_suffix(".csv").read_text(encoding="utf-8").splitlines()))

    run(project, [source(project, TEXT), {"export": "book.xlsx"}, {"export": "text.csv"}])
    assert shown("book.xlsx") == list(csv.reader(TEXT.replace("true", "TRUE").replace("false", "FALSE").splitlines()))
    assert [row[-1] for row in shown("text.csv")[1:3]] == ["'=1+1", "'@SUM(A1)"]


def test_the_longest_cell(project):
    assert exported(project, f"note\n{'é' * 32_767}\n")["A2"].value == "é" * 32_767


@pytest.mark.parametrize(
    "text, words",
    [
        ("id\n" + "1\n" * 1_048_576, "a sheet holds 1048575 rows"),
        (f"note\nshort\n{'x' * 32_768}\n", "row 2, column `note`: a cell holds at most 32767 characters"),
    ],
    ids=["rows", "characters"],
)
def test_what_a_sheet_cannot_hold(project, text, words):
    assert words in failure(project, [source(project, text), {"export": "out/big.xlsx"}])
    assert not list(project.folder.glob("out/*"))
