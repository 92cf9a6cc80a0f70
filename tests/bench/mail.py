"""A mail merge to a counting server, by Eddy and by smtplib."""

import csv
import json
import smtplib
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import HERE, Bench, Figures, whole_process
from processes import execute, started
from report import check, duration


def write_customers(path: Path, count: int) -> None:
    """Each has a statement of about 1 KB."""
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["id", "email", "statement"])
        for number in range(count):
            lines = "".join(f"{number},item {line},{line + 1},{line * 3}.50\n" for line in range(50))
            writer.writerow([number, f"customer{number}@example.test", f"order,product,quantity,price\n{lines}"])


@contextmanager
def sink(expected: int) -> Iterator[str]:
    """Gives a new server's port, and afterwards checks what it got."""
    with started([sys.executable, HERE / "sink.py"], subprocess.PIPE, sys.stderr.fileno()) as process:
        assert process.stdout
        port = int(process.stdout.readline())
        yield str(port)
        with smtplib.SMTP("127.0.0.1", port, local_hostname="localhost", timeout=30) as smtp:
            counts = [int(word) for word in smtp.noop()[1].split()]
        check("mails, recipients and attachments", counts, [expected] * 3)


def mail(bench: Bench) -> None:
    count = bench.size(5_000)

    def eddy() -> Figures:
        with bench.project("statements") as project, sink(count) as port:
            write_customers(project.folder / "customers.csv", count)
            (project.folder / "port.txt").write_text(port)
            return whole_process(project.follow("run", "send"))

    def library() -> Figures:
        with bench.scratch() as folder, sink(count) as port:
            write_customers(folder / "customers.csv", count)
            finished = execute([sys.executable, HERE / "libraries.py", "smtplib", folder / "customers.csv", port])
            return {"seconds": json.loads(finished.output)["seconds"], "peak": finished.peak}

    for once, interface in (
        (eddy, "`eddy run`, 4 connections"),
        (library, "smtplib (compat32), 1 connection, no record"),
    ):
        figures = bench.median(once)
        result = f"{count / figures['seconds']:,.0f} mails/s, {duration(figures['seconds'])}"
        bench.row("mail", interface, f"{count:,} mails", result, figures)
