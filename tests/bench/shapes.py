"""Inputs of unusual shapes and sizes: shapes, capped, fan-out and batches."""

import csv
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import report
from harness import Bench, Figures, Project, Sales, whole_process
from processes import execute
from report import check, duration, megabytes

ACTIONS = ("csv", "jsonl", "parquet", "snapshot", "derive", "sort", "validate", "compare", "for_each")


def check_total(project: Project, sales: Sales) -> None:
    (total,) = csv.DictReader((project.folder / "total.csv").read_text().splitlines())
    for name in ("orders", "units"):
        check(name, int(total[name]), sum(int(answer[name]) for answer in sales.answers()))


def shapes(bench: Bench) -> None:
    def once(sales: Sales, action: str) -> Figures:
        with bench.project("tour", sales.path) as project:
            finished = project.follow("run", action)
            check_total(project, sales)
            return whole_process(finished)

    for rows, regions, shape in [
        (100, 5, "plain"),
        (200_000, 50, "plain"),
        (2_000_000, 50, "plain"),
        (2_000_000, 50, "skewed"),
        (1_000_000, 100_000, "plain"),
        (100_000, 50, "wide"),
        (200_000, 50, "prose"),
    ]:
        sales = bench.sales(bench.size(rows, least=100), bench.size(regions), shape)
        for action in ACTIONS:
            figures = bench.median(partial(once, sales, action))
            bench.row("shapes", action, f"{sales}, {shape}", duration(figures["seconds"]), figures)


@contextmanager
def memory_limit(limit: int) -> Iterator[Path]:
    """A control group below our own, as a container has. Gives the file to which a process writes its id to join."""
    groups = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines())
    controller, setting = ("memory", "memory.limit_in_bytes") if "memory" in groups else ("", "memory.max")
    group = Path("/sys/fs/cgroup", controller, groups[controller].lstrip("/"), f"eddy-bench-{os.getpid()}")
    group.mkdir()
    try:
        (group / setting).write_text(str(limit))
        yield group / "cgroup.procs"
    finally:
        group.rmdir()


def capped(bench: Bench) -> None:
    sales = bench.sales(bench.size(20_000_000, least=10_000_000), 50)
    size = sales.path.stat().st_size

    def once(cap: int) -> Figures:
        with bench.project("tour", sales.path) as project, memory_limit(cap) as members:
            project.eddy = ["sh", "-c", 'echo $$ >"$0" && exec "$@"', members, *project.eddy]
            finished = project.follow("run", "for_each")
            check_total(project, sales)
            return {"seconds": finished.seconds}

    for cap in (size * 8, size // 3):
        figures = bench.median(partial(once, cap))
        interface = f"`for_each` in {megabytes(cap)}"
        bench.row("capped", interface, f"{sales}, {megabytes(size)}", duration(figures["seconds"]), figures)


def fan_out(bench: Bench) -> None:
    def once(count: int) -> Figures:
        with bench.project("relay") as project:
            automations = {f"a{n}": {"on": "go", "run": "work", "with": {"n": n}} for n in range(count)}
            work = {"params": {"n": "int"}, "steps": [{"set": {"n": "{{ params.n + 1 }}"}}]}
            definitions = {"events": {"go": {}}, "automations": automations, "workflows": {"work": work}}
            (project.folder / "eddy.yaml").write_text(json.dumps(definitions))
            return whole_process(project.follow("fire", "go", runs=count))

    for count in (bench.size(100), bench.size(1_000)):
        figures = bench.median(partial(once, count))
        bench.row("fan-out", "`eddy fire`", f"{count:,} automations", duration(figures["seconds"]), figures)


def batches(bench: Bench) -> None:
    def once(sales: Sales) -> Figures:
        with bench.project("sales", sales.path) as project:
            saved = project.follow("run", "score_each")
            shown = execute(
                [*(part for part in project.eddy if part != "--json"), "snapshots", "show", "scores", "--format", "csv"]
            )
            report.check("lines", shown.output.count("\n"), 4 * sales.regions + 1)
            return whole_process(saved) | {"shown": shown.seconds}

    for count in (bench.size(10_000), bench.size(100_000)):
        figures = bench.median(partial(once, bench.sales(10 * count, count)))
        result = f"saved in {duration(figures['seconds'])}, read in {duration(figures['shown'])}"
        bench.row("batches", "`eddy run`, `eddy snapshots show`", f"{count:,} batches", result, figures)
