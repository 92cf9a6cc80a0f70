"""The engine from the command line: chain and start."""

from functools import partial

from harness import Bench, Figures, whole_process
from report import duration


def chain(bench: Bench) -> None:
    hops = bench.size(100_000)

    def once(nats: bool) -> Figures:
        with bench.project("relay", nats=nats) as project:
            return whole_process(project.follow("fire", "baton", "-p", f"legs={hops}", runs=hops))

    for nats, interface in ((False, "`eddy fire`"), (True, "`eddy fire --nats local`")):
        figures = bench.median(partial(once, nats))
        result = f"{hops / figures['seconds']:,.0f} hops/s, {duration(figures['seconds'])}"
        bench.row("chain", interface, f"{hops:,} hops", result, figures)


def start(bench: Bench) -> None:
    def once() -> Figures:
        with bench.project("relay") as project:
            first, second = (project.follow("run", "answer", "-p", "count=1") for _ in range(2))
            return {"first": first.seconds, "second": second.seconds}

    figures = bench.median(once)
    result = f"{duration(figures['second'])}; {duration(figures['first'])} with no state yet"
    bench.row("start", "`eddy run`", "1 step", result, figures)
