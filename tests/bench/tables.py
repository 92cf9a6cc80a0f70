"""Single steps: read, sql and xlsx.

The libraries are timed without their start-up, so they are compared with the step's time in the run's record.
"""

import csv
import zipfile
from collections.abc import Callable
from pathlib import Path

from harness import Bench, Figures, Sales, whole_process
from processes import execute
from report import check, duration

SHEET = "xl/worksheets/sheet1.xml"
# Eddy's limit is 256 MiB or 200 times the file's size, whichever is more.
PADDING_MIB = 300


def check_totals(folder: Path, sales: Sales) -> None:
    with (folder / "result.csv").open(newline="") as file:
        found = list(csv.DictReader(file))
    for column in ("orders", "units"):
        check(column, sum(int(row[column]) for row in found), sum(int(row[column]) for row in sales.answers()))


def check_workbook(folder: Path, sales: Sales) -> None:
    with zipfile.ZipFile(folder / "result.xlsx") as workbook:
        check("rows of the sheet", workbook.read(SHEET).count(b"</row>"), sales.rows + 1)


def step(
    bench: Bench,
    workflow: str,
    sales: Sales,
    source: Path | None = None,
    verify: Callable[[Path, Sales], None] = check_totals,
) -> Figures:
    """Times the workflow, and its step named `timed`."""

    def once() -> Figures:
        with bench.project("sales", source or sales.path) as project:
            finished = project.follow("run", workflow)
            verify(project.folder, sales)
            (micros,) = (step["micros"] for step in project.last_run()["steps"] if step["id"] == "timed")
            return whole_process(finished) | {"step": micros / 1e6}

    return bench.median(once)


def step_row(bench: Bench, workload: str, interface: str, sales: Sales, eddy: Figures) -> None:
    result = f"{duration(eddy['step'])}; whole process {duration(eddy['seconds'])}"
    bench.row(workload, interface, f"{sales.rows:,} rows", result, eddy)


def library_row(bench: Bench, workload: str, interface: str, sales: Sales, library: Figures, eddy: Figures) -> None:
    ratio = eddy["step"] / library["seconds"]
    verdict = f"takes {ratio:.2f}× as long" if ratio >= 1 else f"is {1 / ratio:.2f}× as fast"
    bench.row(workload, interface, f"{sales.rows:,} rows", f"{duration(library['seconds'])}; Eddy {verdict}", library)


def read(bench: Bench) -> None:
    sales = next(bench.large_sales())
    eddy = step(bench, "read_csv", sales)
    step_row(bench, "read", "`read`, types from whole columns", sales, eddy)
    for job, options in (("polars-sample", "defaults"), ("polars-whole", "`infer_schema_length=None`")):
        library_row(bench, "read", f"Python polars, {options}", sales, bench.library(job, sales.rows, sales.path), eddy)


def sql(bench: Bench) -> None:
    sales = next(bench.large_sales())
    step_row(bench, "sql", "`GROUP BY` two columns", sales, step(bench, "group_by", sales))
    step_row(bench, "sql", "`JOIN` on the order id, then totals", sales, step(bench, "join", sales))
    for rows in (20_000, 200_000):
        sales = bench.sales(bench.size(rows, least=100), bench.size(50))
        step_row(bench, "sql", "`EXISTS` for each row, in a join", sales, step(bench, "exists", sales))


def xlsx(bench: Bench) -> None:
    sales = bench.sales(bench.size(100_000, least=10), bench.size(50))
    with bench.scratch() as folder:
        eddy = step(bench, "write_xlsx", sales, verify=check_workbook)
        step_row(bench, "xlsx", "`export`", sales, eddy)
        workbook = folder / "sales.xlsx"
        openpyxl = bench.library("openpyxl-write", sales.rows, sales.path, workbook)
        library_row(bench, "xlsx", "openpyxl, `write_only`", sales, openpyxl, eddy)

        # Both read the workbook that openpyxl wrote.
        eddy = step(bench, "read_xlsx", sales, source=workbook)
        step_row(bench, "xlsx", "`read`", sales, eddy)
        openpyxl = bench.library("openpyxl-read", sales.rows, workbook)
        library_row(bench, "xlsx", "openpyxl, `read_only`", sales, openpyxl, eddy)

        refusal(bench, padded(workbook, bench.cache / f"padded-{PADDING_MIB}.xlsx"))


def padded(model: Path, path: Path) -> Path:
    """A valid workbook like `model`, whose sheet holds nothing but white space."""
    if not path.exists():
        partial = path.with_suffix(".partial")
        with zipfile.ZipFile(model) as source, zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as target:
            for name in source.namelist():
                if name != SHEET:
                    target.writestr(name, source.read(name))
            with target.open(SHEET, "w") as sheet:
                sheet.write(b'<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main">')
                for _ in range(PADDING_MIB):
                    sheet.write(b" " * (1 << 20))
                sheet.write(b"<sheetData/></worksheet>")
        partial.rename(path)
    return path


def refusal(bench: Bench, workbook: Path) -> None:
    def once() -> Figures:
        with bench.project("sales", workbook) as project:
            finished = execute([*project.eddy, "run", "read_xlsx"], exit_code=1)
            error = str(project.last_run()["error"])
            check(f"the limit is named in {error!r}", "unpacks to over" in error, True)
            return {"seconds": finished.seconds}

    figures = bench.median(once)
    size = f"{workbook.stat().st_size / 1024:,.0f} KiB that unpack to {PADDING_MIB} MiB"
    bench.row("xlsx", "`read`, past the limit", size, f"refused; whole process {duration(figures['seconds'])}", figures)
