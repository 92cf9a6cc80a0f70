"""Rows to and from PostgreSQL beside psql, and what a step adds to a bare command."""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from harness import HERE, Bench, Figures, Sales, whole_process
from processes import execute, started
from report import check, duration

COLUMNS = """order_id bigint, order_date date, region text, customer text, email text, product text, quantity bigint,
    unit_price numeric(8, 2), coupon text"""
BARE = {"shell": ["/bin/sh", "-c", "true"], "python": [sys.executable, "-c", "import idle; idle.run({})"]}


@contextmanager
def database() -> Iterator[str]:
    """Gives the URL of a new server with PostgreSQL's default settings."""
    script = HERE.parent / "interop/tasks/postgres_server.py"
    with started([sys.executable, script], subprocess.PIPE, sys.stderr.fileno()) as process:
        assert process.stdout
        try:
            yield process.stdout.readline().decode().strip()
        finally:
            process.terminate()
            process.wait()


def psql(url: str, command: str) -> list[str]:
    return ["psql", "--no-psqlrc", "--quiet", "--tuples-only", "--no-align", "--command", command, url]


def copy(bench: Bench, url: str, sales: Sales, workflow: str, is_eddy: bool) -> Figures:
    """Loads the file into an empty table, or unloads what the last load left."""
    units = sum(int(answer["units"]) for answer in sales.answers())
    with bench.project("warehouse", sales.path) as project:
        (project.folder / "url.txt").write_text(url)
        if workflow == "load":
            execute(psql(url, f"DROP TABLE IF EXISTS sales; CREATE TABLE sales ({COLUMNS})"))
        execute(psql(url, "CHECKPOINT"))
        way, file = ("FROM", "input.csv") if workflow == "load" else ("TO", "output.csv")
        command = psql(url, rf"\copy sales {way} '{project.folder / file}' CSV HEADER")
        finished = project.follow("run", workflow) if is_eddy else execute(command)
        totals = execute(psql(url, "SELECT count(*), sum(quantity) FROM sales")).output.strip()
        check("rows and units", totals, f"{sales.rows}|{units}")
        check("bytes of CSV", (project.folder / file).stat().st_size, sales.path.stat().st_size)
        return whole_process(finished)


def postgres(bench: Bench) -> None:
    sales = bench.sales(bench.size(1_000_000, least=100), bench.size(50))
    with database() as url:
        for workflow, name in (("load", "postgres, from CSV"), ("unload", "postgres, to CSV")):
            eddy, peer = (bench.median(partial(copy, bench, url, sales, workflow, it)) for it in (True, False))
            result = f"{duration(eddy['seconds'])}, {eddy['seconds'] / peer['seconds']:.2f} times psql's"
            bench.row(name, "`eddy run`", f"{sales.rows:,} rows", result, eddy)
            bench.row(name, r"psql's `\copy`", f"{sales.rows:,} rows", duration(peer["seconds"]), peer)


def commands(bench: Bench) -> None:
    def once(kind: str, count: int) -> Figures:
        with bench.project("commands") as project:
            (project.folder / "idle.py").write_text("def run(context):\n    pass\n")
            (project.folder / "python.txt").write_text(sys.executable)
            step = project.follow("run", kind, "-p", f"count={count}").seconds / count
            began = time.perf_counter()
            for _ in range(count):
                subprocess.run(BARE[kind], cwd=project.folder, env={}, check=True)
            bare = (time.perf_counter() - began) / count
            return {"bare": bare, "added": step - bare}

    for kind, count in (("shell", bench.size(1_000)), ("python", bench.size(200))):
        figures = bench.median(partial(once, kind, count))
        result = f"adds {duration(figures['added'])} to the bare {duration(figures['bare'])}"
        bench.row(f"{kind} step", "`eddy run`", f"{count:,} in turn", result, figures)
