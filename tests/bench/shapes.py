"""Inputs of unusual shapes and sizes: shapes, capped, fan-out, batches and look-up."""

import asyncio
import csv
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import report
from client import connect
from harness import Bench, Figures, Project, Sales, whole_process
from processes import Server, execute, serving
from report import check, duration, megabytes
from serve import jetstream_of, send_all

ACTIONS = ("csv", "jsonl", "parquet", "snapshot", "derive", "sort", "validate", "compare", "for_each")


def check_total(project: Project, sales: Sales) -> None:
    (total,) = csv.DictReader((project.folder / "total.csv").read_text().splitlines())
    for name in ("orders", "units"):
        check(name, int(total[name]), sum(int(answer[name]) for answer in sales.answers()))


async def over_http(_: Project, server: Server, payload: str) -> float:
    async with connect(server) as client:
        began = time.perf_counter()
        await client.request("POST", "/api/v1/tour/events/go?wait=true", payload)
        return time.perf_counter() - began


async def over_nats(project: Project, server: Server, payload: str) -> float:
    async with jetstream_of(project) as jetstream, connect(server) as client:
        return await send_all(client, [partial(jetstream.publish, "eddy.tour.events.go", payload.encode())], 1, 1)


def shapes(bench: Bench) -> None:
    """The CLI's time is that of its process. A server's is from the event to the run's end."""

    def once(sales: Sales, action: str) -> Figures:
        with bench.project("tour", sales.path) as project:
            figures = whole_process(project.follow("run", action))
            check_total(project, sales)
        for name, send in (("HTTP", over_http), ("NATS", over_nats)):
            with bench.project("tour", sales.path, nats=name == "NATS") as project, serving(project.eddy) as server:
                figures[name] = asyncio.run(send(project, server, json.dumps({"action": action})))
                check_total(project, sales)
        return figures

    for rows, regions, shape in [
        (100, 5, "plain"),
        (200_000, 50, "plain"),
        (2_000_000, 50, "plain"),
        (2_000_000, 50, "skewed"),
        (20_000_000, 50, "plain"),
        (1_000_000, 100_000, "plain"),
        (100_000, 50, "wide"),
        (200_000, 50, "prose"),
    ]:
        sales = bench.sales(bench.size(rows, least=100), bench.size(regions), shape)
        for action in ACTIONS:
            figures = bench.median(partial(once, sales, action))
            result = ", ".join(duration(figures[name]) for name in ("seconds", "HTTP", "NATS"))
            bench.row("shapes", f"{action}: CLI, HTTP, NATS", f"{sales}, {shape}", result, figures)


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


def look_up(bench: Bench) -> None:
    def once(sales: Sales) -> Figures:
        with bench.project("tour", sales.path) as project:
            figures = whole_process(project.follow("run", "look_up"))
            check_total(project, sales)
            return figures

    for count in (bench.size(1_000), bench.size(10_000)):
        sales = bench.sales(20 * count, count)
        figures = bench.median(partial(once, sales))
        bench.row("look-up", "`for_each`, with a join to all rows", str(sales), duration(figures["seconds"]), figures)
