"""Runs on `eddy worker`: scaling and remote-burst. A quarter as many events go first, untimed."""

import asyncio
import os
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from client import connect
from harness import Bench, Figures, Project
from processes import Server, memory, serving, started
from report import check
from serve import IN_FLIGHT, TIME_LIMIT, http_lanes, send_all

NAP_SLOTS = 2


@contextmanager
def fleet(bench: Bench, project: Project, count: int, *options: str) -> Iterator[tuple[Server, list[int]]]:
    """A server that executes nothing itself, and the process ids of its workers, once they are ready."""
    with serving(project.eddy, "--workers", "0") as server, ExitStack() as stack:
        nats = (project.folder / ".eddy/nats/url").read_text().strip()
        command = [str(bench.binary), "worker", "--nats", nats, "--server", f"http://127.0.0.1:{server.port}", *options]
        nowhere = stack.enter_context(open(os.devnull, "w")).fileno()
        workers = [
            stack.enter_context(started([*command, "--name", f"w{number}"], subprocess.PIPE, nowhere))
            for number in range(count)
        ]
        for worker in workers:
            assert worker.stdout
            check("a worker is ready", b"is ready" in worker.stdout.readline(), True)
        yield server, [worker.pid for worker in workers]


def rate(bench: Bench, name: str, events: int, workers: int, *options: str) -> Figures:
    warm_up = events // 4

    async def drive(project: Project, server: Server) -> float:
        async with http_lanes(project, server) as senders, connect(server) as client:
            await send_all(client, senders, warm_up, warm_up)
            seconds = await send_all(client, senders, events, warm_up + events)
            for query in ("runs", "runs?status=succeeded"):
                check(query, (await client.page(query))["total"], warm_up + events)
            return seconds

    def once() -> Figures:
        with bench.project(name, nats=True) as project, fleet(bench, project, workers, *options) as (server, pids):
            seconds = asyncio.run(asyncio.wait_for(drive(project, server), TIME_LIMIT))
            return {"rate": events / seconds, "peak": server.peak() + sum(memory(pid, "VmHWM")[pid] for pid in pids)}

    return bench.median(once)


def scaling(bench: Bench) -> None:
    each = bench.size(200, least=8)
    rates = {}
    for workers in (1, 4):
        figures = rate(bench, "naps", each * workers, workers, "--slots", str(NAP_SLOTS))
        rates[workers] = figures["rate"]
        result = f"{rates[workers]:,.1f} runs/s, {rates[workers] / rates[1]:.2f} times one worker"
        interface = f"{workers} × `eddy worker --slots {NAP_SLOTS}`"
        bench.row("scaling", interface, f"{each * workers:,} runs of 50 ms", result, figures)


def remote_burst(bench: Bench) -> None:
    events = bench.size(10_000, least=4)
    figures = rate(bench, "relay", events, 1)
    size = f"{events:,} events, {IN_FLIGHT} in flight"
    bench.row("remote-burst", "HTTP, one `eddy worker`", size, f"{figures['rate']:,.0f} runs/s", figures)
