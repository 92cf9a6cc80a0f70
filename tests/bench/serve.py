"""A running server: burst, nats-burst, latency and idle. A quarter as many events go first, untimed."""

import asyncio
import json
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from functools import partial

import nats
from client import API, Client, connect
from harness import Bench, Figures, Project
from nats.js import JetStreamContext
from processes import Server, serving
from report import check, duration, megabytes

IN_FLIGHT = 64
TIME_LIMIT = 300
KNOCK = f"{API}/events/knock"
PAYLOAD = '{"count":1}'
MODES = ((False, ""), (True, ", `--nats local`"))

Send = Callable[[], Awaitable[object]]
Lanes = Callable[[Project, Server], AbstractAsyncContextManager[list[Send]]]
Drive = Callable[[Project, Server], Awaitable[Figures]]


def measure(bench: Bench, with_nats: bool, events: int, drive: Drive) -> Figures:
    """Drives a fresh server, then checks that each event made one successful run and left the outbox."""

    async def checked(project: Project, server: Server) -> Figures:
        async with connect(server) as client:
            while with_nats and not await client.metric("eddy_nats_connected"):
                await asyncio.sleep(0.02)
        figures = await drive(project, server) | {"peak": server.peak()}
        async with connect(server) as client:
            while with_nats and await client.metric("eddy_outbox_events"):
                await asyncio.sleep(0.02)
            for query in ("events", "runs", "runs?status=succeeded"):
                check(query, (await client.page(query))["total"], events)
        return figures

    def once() -> Figures:
        with bench.project("relay", nats=with_nats) as project, serving(project.eddy) as server:
            return asyncio.run(asyncio.wait_for(checked(project, server), TIME_LIMIT))

    return bench.median(once)


@asynccontextmanager
async def http_lanes(_: Project, server: Server) -> AsyncIterator[list[Send]]:
    async with AsyncExitStack() as stack:
        clients = [await stack.enter_async_context(connect(server)) for _ in range(IN_FLIGHT)]
        yield [partial(client.request, "POST", KNOCK, PAYLOAD, 202) for client in clients]


@asynccontextmanager
async def jetstream_of(project: Project) -> AsyncIterator[JetStreamContext]:
    """That of a server with `--nats local`, once its stream is there."""
    async with await nats.connect((project.folder / ".eddy/nats/url").read_text().strip()) as connection:
        jetstream = connection.jetstream(timeout=30)
        while not await jetstream.streams_info():
            await asyncio.sleep(0.02)
        yield jetstream


@asynccontextmanager
async def jetstream_lanes(project: Project, _: Server) -> AsyncIterator[list[Send]]:
    async with jetstream_of(project) as jetstream:
        yield [partial(jetstream.publish, "eddy.relay.events.knock", PAYLOAD.encode())] * IN_FLIGHT


async def send_all(client: Client, senders: list[Send], count: int, runs_after: int) -> float:
    """Gives the seconds until `count` are sent, and `runs_after` runs have ended since the server started."""
    tickets, began = iter(range(count)), time.perf_counter()

    async def lane(send: Send) -> None:
        for _ in tickets:
            await send()

    await asyncio.gather(*map(lane, senders))
    while await client.metric("eddy_runs_total") < runs_after:
        await asyncio.sleep(0.005)
    return time.perf_counter() - began


def burst_row(bench: Bench, workload: str, interface: str, with_nats: bool, lanes: Lanes) -> None:
    events = bench.size(10_000, least=4)
    warm_up = events // 4

    async def drive(project: Project, server: Server) -> Figures:
        async with lanes(project, server) as senders, connect(server) as client:
            await send_all(client, senders, warm_up, warm_up)
            return {"seconds": await send_all(client, senders, events, warm_up + events)}

    figures = measure(bench, with_nats, warm_up + events, drive)
    result = f"{events / figures['seconds']:,.0f} runs/s"
    bench.row(workload, interface, f"{events:,} events, {IN_FLIGHT} in flight", result, figures)


def burst(bench: Bench) -> None:
    for with_nats, mode in MODES:
        burst_row(bench, "burst", f"HTTP{mode}", with_nats, http_lanes)


def nats_burst(bench: Bench) -> None:
    burst_row(bench, "nats-burst", "JetStream, nats-py", True, jetstream_lanes)


def latency(bench: Bench) -> None:
    events = bench.size(1_000, least=4)
    warm_up = events // 4

    async def drive(_: Project, server: Server) -> Figures:
        times = []
        async with connect(server) as client:
            for _event in range(warm_up + events):
                began = time.perf_counter()
                reply = await client.request("POST", f"{KNOCK}?wait=true", PAYLOAD)
                times.append(time.perf_counter() - began)
                check("status", json.loads(reply)["status"], "succeeded")
        ranked = sorted(times[warm_up:])
        return {f"p{rank}": ranked[math.ceil(events * rank / 100) - 1] for rank in (50, 99)}

    for with_nats, mode in MODES:
        figures = measure(bench, with_nats, warm_up + events, drive)
        result = f"p50 {duration(figures['p50'])}, p99 {duration(figures['p99'])}"
        bench.row("latency", f"HTTP `?wait=true`{mode}", f"{events:,} events, one at a time", result, figures)


def idle(bench: Bench) -> None:
    async def drive(_: Project, server: Server) -> Figures:
        await asyncio.sleep(2)
        return {"resident": server.resident(), "start": server.start_seconds}

    for with_nats, mode in MODES:
        figures = measure(bench, with_nats, 0, drive)
        result = f"{megabytes(figures['resident'])} resident; ready in {duration(figures['start'])}"
        bench.row("idle", f"`eddy serve`{mode}", "no runs", result, figures)
