"""Times Eddy's workloads, checks their results, and prints a Markdown table."""

import argparse
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path

import authoring
import engine
import history
import loops
import mail
import report
import serve
import shapes
import soak
import tables
import tasks
import workers
from harness import PATIENCE, REPEAT, Bench
from processes import execute

WORKLOADS: dict[str, Callable[[Bench], None]] = {
    "start": engine.start,
    "help": authoring.show_help,
    "check": authoring.check_project,
    "chain": engine.chain,
    "burst": serve.burst,
    "nats-burst": serve.nats_burst,
    "latency": serve.latency,
    "idle": serve.idle,
    "read": tables.read,
    "sql": tables.sql,
    "xlsx": tables.xlsx,
    "export": loops.export,
    "validate": loops.validate,
    "event-loop": loops.event_loop,
    "shapes": shapes.shapes,
    "capped": shapes.capped,
    "fan-out": shapes.fan_out,
    "batches": shapes.batches,
    "look-up": shapes.look_up,
    "mail": mail.mail,
    "postgres": tasks.postgres,
    "commands": tasks.commands,
    "history": history.history,
    "scaling": workers.scaling,
    "remote-burst": workers.remote_burst,
    "soak": soak.soak,
    "backlog": soak.backlog,
}


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tests/bench/run", description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=f"{', '.join(WORKLOADS)} (default: all)")
    parser.add_argument("--scale", type=float, default=1.0, metavar="F", help="multiply every size by F")
    parser.add_argument(
        "--repeat",
        type=int,
        metavar="N",
        help=f"report the median of N runs (default: {REPEAT}, or fewer once a row has taken {PATIENCE:.0f} s)",
    )
    args = parser.parse_args()
    if unknown := [name for name in args.workloads if name not in WORKLOADS]:
        parser.error(f"there is no workload `{unknown[0]}`; choose from {', '.join(WORKLOADS)}")
    if not 0 < args.scale < float("inf") or (args.repeat is not None and args.repeat < 1):
        parser.error("--scale and --repeat must be above 0")
    return args


def main() -> int:
    args = arguments()
    # Unwinds, so that servers are stopped and scratch folders removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    bench = Bench(Path(os.environ["EDDY_BIN"]), Path(os.environ["EDDY_BENCH_CACHE"]), args.scale, args.repeat)
    version = execute([bench.binary, "--version"]).output.strip()
    failed = False
    report.header()
    for name in args.workloads or WORKLOADS:
        try:
            WORKLOADS[name](bench)
        except Exception as error:  # noqa: BLE001 - the other workloads still run
            failed = True
            report.row(name, "", "", "**failed**")
            print(f"{name}: {type(error).__name__}: {error}", file=sys.stderr)
    print(f"\n{version} on {report.hardware()}.")
    print(f"Medians of {args.repeat or REPEAT}, except where noted. Memory includes nats-server where one runs.")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
