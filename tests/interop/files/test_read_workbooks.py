"""XLSX files, as openpyxl writes them."""

import io
import zipfile
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import pytest
from file_steps import cells, column, read, refusal, source, types, workbook
from openpyxl.utils.datetime import CALENDAR_MAC_1904, CALENDAR_WINDOWS_1900

ROWS = [["id", "name", "amount"], [1, "bolt", 10.5], [2, "écrou", -0.25]]
TABLE = [{"id": 1, "name": "bolt", "amount": 10.5}, {"id": 2, "name": "écrou", "amount": -0.25}]


def sheet(project, rows, change=None, **options):
    return read(project, workbook({"Data": rows}, change), "in.xlsx", **options)


def test_cell_types(project):
    row = [1, 10.1, True, date(2026, 1, 31), datetime(2026, 1, 31, 10, 15, 30), "007"]
    names = ["int", "decimal", "bool", "date", "datetime", "string"]
    assert cells(sheet(project, [names, row])) == [
        (1, Decimal("10.1"), True, "2026-01-31", "2026-01-31T10:15:30", "007")
    ]
    assert types(project, [{"read": "in.xlsx"}]) == {name: name for name in names}


@pytest.mark.parametrize("epoch, expected", [(CALENDAR_WINDOWS_1900, "2023-03-15"), (CALENDAR_MAC_1904, "2027-03-16")])
@pytest.mark.parametrize("pattern", ["mm-dd-yy", "dd/mm/yyyy", "[$-407]d. mmmm yyyy"])
def test_a_date_formatted_number(project, epoch, expected, pattern):
    def change(book):
        book.epoch = epoch
        book["Data"]["A2"].number_format = pattern

    assert sheet(project, [["day", "plain"], [45000, 45000]], change) == [{"day": expected, "plain": 45000}]


def test_a_time_just_before_midnight_rounds_into_the_next_day(project):
    def change(book):
        book["Data"]["A2"].number_format = "yyyy-mm-dd hh:mm:ss"

    assert sheet(project, [["time"], [45000.999999999]], change) == [{"time": "2023-03-16"}]


def test_times_of_day_and_durations_are_text(project):
    assert cells(sheet(project, [["at", "took"], [time(9, 30), timedelta(hours=26)]])) == [("09:30:00", "26:00:00")]


def test_numbers_have_the_digits_that_a_spreadsheet_shows(project):
    assert column(sheet(project, [["amount"], [1.1 * 3 + 4e-16], [4.35 * 100]]), "amount") == [Decimal("3.3"), 435]


def test_an_error_cell_is_text(project):
    assert column(sheet(project, [["rate"], [1.5], ["#DIV/0!"]]), "rate") == ["1.5", "#DIV/0!"]
    assert column(sheet(project, [["id", "rate"], [1, 1.5], [2, "#N/A"]], nulls=["#N/A"]), "rate") == [1.5, None]


def test_a_formula_without_a_stored_result_is_refused(project):
    assert "formula" in refusal(project, workbook({"Data": [["qty", "twice"], [2, "=A2*2"]]}), "in.xlsx")


def test_title_rows_margins_and_gaps(project):
    rows = [[], [None, "Stock report"], [], *([None, *row] for row in ROWS[:2]), [], [None, *ROWS[2]]]
    assert sheet(project, rows, lambda book: book["Data"].merge_cells("B2:D2")) == TABLE


def test_skip_rows_counts_the_rows_of_the_sheet(project):
    assert sheet(project, [["as", "wide as", "the header"], [], *ROWS], skip_rows=2) == TABLE


def test_the_first_visible_sheet_with_cells_is_the_default(project):
    def hide(book):
        book["Lists"].sheet_state = "hidden"

    sheets = {"Empty": [], "Lists": [["a", "b"], [1, 2]], "Data": ROWS, "Later": [["c", "d"], [3, 4]]}
    assert read(project, workbook(sheets, hide), "in.xlsx") == TABLE


def test_a_cover_sheet_is_passed_over(project):
    sheets = {"About": [["Stock report"], ["Printed on 2026-01-31"]], "Data": ROWS}
    assert read(project, workbook(sheets), "in.xlsx") == TABLE


def test_the_sheet_option(project):
    book = workbook({"First": [["a", "b"], [1, 2]], "Stock": ROWS, "Empty": []})
    assert read(project, book, "in.xlsx", sheet="stock") == TABLE
    assert "there is no sheet `Stok`; did you mean `Stock`?" in refusal(project, book, "in.xlsx", sheet="Stok")
    assert "the sheet is empty" in refusal(project, book, "in.xlsx", sheet="Empty")


def test_dates_typed_as_text(project):
    assert sheet(project, [["day"], ["31/01/2026"]]) == [{"day": "2026-01-31"}]
    assert sheet(project, [["day"], ["03/04/2026"]], date_format="%d/%m/%Y") == [{"day": "2026-04-03"}]


def test_date_format_leaves_real_dates_alone(project):
    assert sheet(project, [["day"], [date(2026, 3, 4)]], date_format="%Y-%d-%m") == [{"day": "2026-03-04"}]


def test_declared_columns(project):
    rows = [["zip", "qty"], [12345, "7"]]
    assert sheet(project, rows, columns={"zip": "string", "qty": "int"}) == [{"zip": "12345", "qty": 7}]


def test_a_workbook_that_unpacks_past_the_limit(project):
    packed = io.BytesIO(workbook({"Data": ROWS}))
    with zipfile.ZipFile(packed, "a", zipfile.ZIP_DEFLATED) as archive, archive.open("padding.xml", "w") as part:
        for _ in range(257):
            part.write(b" " * 2**20)
    assert "over 256 MiB" in refusal(project, packed.getvalue(), "in.xlsx")


@pytest.mark.parametrize(
    "contents, name, words",
    [
        (b"id,name\n", "in.xlsx", "it is not an XLSX workbook"),
        (workbook({"Data": ROWS})[:-200], "in.xlsx", "it is not an XLSX workbook"),
        (workbook({"Data": ROWS}), "in.csv", "give its `format`"),
    ],
    ids=["text", "cut short", "wrong extension"],
)
def test_files_that_are_not_what_their_name_says(project, contents, name, words):
    assert words in refusal(project, contents, name)


def test_the_format_option(project):
    step = source(project, workbook({"Data": ROWS}), "download.bin", format="xlsx")
    assert list(types(project, [step])) == ROWS[0]


def test_a_row_of_totals(project):
    rows = [*ROWS, ["Total", None, 10.25]]
    assert "holds the sum of `amount`" in refusal(project, workbook({"Data": rows}), "in.xlsx")
    assert sheet(project, rows, totals="drop") == TABLE
