"""Checks results, and prints the table."""

import os
import platform
from pathlib import Path


class Failure(Exception):
    """A workload did not finish, or its result is wrong."""


def check(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise Failure(f"{what}: found {found!r:.200}, wanted {wanted!r:.200}")


def duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.2f} s"
    return f"{seconds * 1000:.{0 if seconds >= 0.1 else 1 if seconds >= 0.01 else 2}f} ms"


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.0f} MB"


def header() -> None:
    print("| Workload | Interface | Size | Result | Peak memory |\n|---|---|---|---|---|", flush=True)


def row(workload: str, interface: str, size: str, result: str, peak: float = 0) -> None:
    print(f"| {workload} | {interface} | {size} | {result} | {megabytes(peak) if peak else ''} |", flush=True)


def hardware() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), "")
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return (
        f"{len(os.sched_getaffinity(0))} cores ({model or platform.machine()}), {installed / 2**30:.1f} GiB of memory, "
        f"Linux {platform.release()}, Python {platform.python_version()}"
    )
