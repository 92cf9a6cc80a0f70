"""A server with a million runs stored: start-up, disk space and list pages."""

import asyncio
import json
import time

import report
from client import connect
from harness import Bench, Figures
from processes import Server, disk_use, serving
from report import check, duration, megabytes

CHAINS = 4
PAGE = 50


def history(bench: Bench) -> None:
    hops = bench.size(1_000_000 // CHAINS)
    runs = hops * CHAINS + 1
    with bench.project("relay") as project:
        # The oldest run is the only one of its workflow: the hardest to find.
        project.follow("fire", "knock", "-p", "count=1")
        fired = [project.follow("fire", "baton", "-p", f"legs={hops}", runs=hops) for _ in range(CHAINS)]
        disk = disk_use(project.folder / ".eddy")

        # Each page's query, the total that it must report, and its offset.
        pages = {
            "first": ("runs?", runs, 0),
            "deep offset": ("runs?", runs, max(0, runs - PAGE)),
            "by workflow": ("runs?workflow=leg&", runs - 1, 0),
            "by rare workflow": ("runs?workflow=answer&", 1, 0),
            "by status": ("runs?status=succeeded&", runs, 0),
            "by absent status": ("runs?status=failed&", 0, 0),
            "by chain": (f"runs?chain={json.loads(fired[0].output)['chain']}&", hops, 0),
            "events": ("events?", runs, 0),
            "chains": ("chains?", CHAINS + 1, 0),
        }

        async def browse(server: Server) -> Figures:
            figures = {}
            async with connect(server) as client:
                for name, (query, total, offset) in pages.items():
                    began = time.perf_counter()
                    page = await client.page(f"{query}limit={PAGE}&offset={offset}")
                    figures[name] = time.perf_counter() - began
                    check(f"page `{name}`", (page["total"], len(page["items"])), (total, min(PAGE, total)))
            return figures

        def once() -> Figures:
            with serving(project.eddy) as server:
                return asyncio.run(browse(server)) | {"start": server.start_seconds, "peak": server.peak()}

        figures = bench.median(once)

    size = f"{runs:,} runs"
    result = f"{megabytes(disk)} on disk, stored in {duration(sum(chain.seconds for chain in fired))} (1 run)"
    report.row("history", "`eddy fire`", size, result, max(chain.peak for chain in fired))
    bench.row("history", "`eddy serve`", size, f"ready in {duration(figures['start'])}", figures)
    slowest = max(pages, key=figures.__getitem__)
    result = f"slowest of {len(pages)} pages {duration(figures[slowest])} ({slowest})"
    bench.row("history", "HTTP lists, just after start-up", size, result, figures)
