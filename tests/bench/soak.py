"""A million runs through one server, once each: soak (with retention on) and backlog (all queued at once)."""

import asyncio

import report
from client import connect
from harness import Bench, Project
from processes import Server, disk_use, memory, serving
from report import check, duration, megabytes
from serve import http_lanes, send_all
from workers import fleet

ROUNDS = 10


def series(sizes: list[int]) -> str:
    return " ".join(f"{size / 1e6:.0f}" for size in sizes) + " MB"


async def soak_row(project: Project, server: Server, workers: list[int], each: int) -> None:
    """Samples after each tenth of the runs, and checks at the end that retention has dropped them all."""
    resident, disk = [], []
    async with http_lanes(project, server) as senders, connect(server) as client:
        for done in range(1, ROUNDS + 1):
            await send_all(client, senders, each, each * done)
            resident.append(sum(memory(pid, "VmRSS")[pid] for pid in [server.pid, *workers]))
            disk.append(sum(disk_use(project.folder / ".eddy" / part) for part in ("store", "tables")))
        metrics = (await client.request("GET", "/metrics")).decode()
        check("all runs succeeded", f'status="succeeded"}} {each * ROUNDS}\n' in metrics, True)
        for query in ("runs", "events", "chains"):
            while (await client.page(query))["total"]:
                await asyncio.sleep(0.5)
    interface = "HTTP, one `eddy worker`" if workers else "HTTP"
    size = f"{each * ROUNDS:,} runs, 4 s of history"
    report.row("soak", interface, size, f"Eddy's memory by tenths: {series(resident)}; its store: {series(disk)}")


def soak(bench: Bench) -> None:
    each = bench.size(1_000_000 // ROUNDS)
    with bench.project("soak") as project, serving(project.eddy) as server:
        asyncio.run(soak_row(project, server, [], each))
    with bench.project("soak", nats=True) as project, fleet(bench, project, 1) as (server, workers):
        asyncio.run(soak_row(project, server, workers, each))


def backlog(bench: Bench) -> None:
    runs = bench.size(1_000_000)

    async def pile_up(project: Project, server: Server) -> float:
        async with http_lanes(project, server) as senders, connect(server) as client:
            seconds = await send_all(client, senders, runs, 0)
            check("queued runs", (await client.page("runs?status=queued"))["total"], runs)
            return seconds

    async def work_off(server: Server) -> float:
        async with connect(server) as client:
            seconds = await send_all(client, [], 0, runs)
            check("ended runs", await client.metric("eddy_runs_total"), runs)
            check("open runs", await client.metric("eddy_open_runs"), 0)
            check("failed runs", (await client.page("runs?status=failed"))["total"], 0)
            return seconds

    size = f"{runs:,} queued runs"
    with bench.project("relay") as project:
        with serving(project.eddy, "--workers", "0") as server:
            seconds = asyncio.run(pile_up(project, server))
            result = f"accepted in {duration(seconds)}; {megabytes(disk_use(project.folder / '.eddy'))} on disk"
            report.row("backlog", "HTTP, `--workers 0`", size, result, server.peak())
        with serving(project.eddy) as server:
            result = (
                f"ready in {duration(server.start_seconds)}; worked off in {duration(asyncio.run(work_off(server)))}"
            )
            report.row("backlog", "`eddy serve`, restarted", size, result, server.peak())
