"""What every workload needs: sizes, repeats, fresh projects and input files."""

import csv
import json
import shutil
import statistics
import sys
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import report
from processes import Command, Finished, execute

HERE = Path(__file__).parent
REPEAT = 3
# Without --repeat, a row that has taken this many seconds is not run again.
PATIENCE = 15.0

# Named figures from one run, or their medians. `peak` is memory in bytes.
Figures = dict[str, float]


@dataclass
class Project:
    folder: Path
    eddy: Command

    def follow(self, *arguments: str, runs: int = 1) -> Finished:
        """Times `eddy run` or `eddy fire`, and checks how many runs succeeded."""
        finished = execute([*self.eddy, *arguments])
        report.check("runs", json.loads(finished.output)["runs"], {"succeeded": runs, "failed": 0})
        report.check("events left in the outbox", "stay in the outbox" in finished.errors, False)
        return finished

    def last_run(self) -> Any:
        return json.loads(execute([*self.eddy, "runs", "list"]).output)["items"][0]


@dataclass
class Sales:
    path: Path
    rows: int
    regions: int

    def answers(self) -> Iterator[dict[str, str]]:
        with self.path.with_suffix(".answers").open(newline="") as file:
            yield from csv.DictReader(file)

    def __str__(self) -> str:
        return f"{self.rows:,} rows, {self.regions:,} values"


@dataclass
class Bench:
    binary: Path
    cache: Path
    scale: float
    repeat: int | None

    def size(self, full: int, least: int = 2) -> int:
        return max(least, round(full * self.scale))

    def median(self, once: Callable[[], Figures]) -> Figures:
        runs: list[Figures] = []
        began = time.monotonic()
        for _ in range(self.repeat or REPEAT):
            runs.append(once())
            if not self.repeat and time.monotonic() - began > PATIENCE:
                break
        return {name: statistics.median(run[name] for run in runs) for name in runs[0]} | {"runs": len(runs)}

    def row(self, workload: str, interface: str, size: str, result: str, figures: Figures) -> None:
        if (runs := figures["runs"]) < (self.repeat or REPEAT):
            result += " (1 run)" if runs == 1 else f" ({runs} runs)"
        report.row(workload, interface, size, result, figures.get("peak", 0))

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """In the cache, because /tmp may be in memory, where a sync costs nothing."""
        with tempfile.TemporaryDirectory(prefix="scratch-", dir=self.cache) as folder:
            yield Path(folder)

    @contextmanager
    def project(self, name: str, source: Path | None = None, nats: bool = False) -> Iterator[Project]:
        """A copy of a project with no state yet, and `source` as its input."""
        with self.scratch() as folder:
            shutil.copy(HERE / "projects" / name / "eddy.yaml", folder)
            shutil.copy(HERE / "projects" / "rules.yaml", folder)
            if source:
                (folder / f"input{source.suffix}").hardlink_to(source)
                preload(source)
            yield Project(folder, [self.binary, "--json", "-C", folder, *(["--nats", "local"] if nats else [])])

    def sales(self, rows: int, regions: int, shape: str = "plain") -> Sales:
        """Made by another process, so that this one stays small."""
        recipe = zlib.crc32((HERE / "sales.py").read_bytes())
        path = self.cache / f"sales-{recipe:08x}-{rows}-{regions}-{shape}.csv"
        if not path.exists():
            execute([sys.executable, HERE / "sales.py", str(rows), str(regions), shape, path])
        return Sales(path, rows, regions)

    def large_sales(self) -> Iterator[Sales]:
        """2,000,000 rows in a few large groups, then in many small ones."""
        rows = self.size(2_000_000, least=100)
        yield self.sales(rows, self.size(50))
        yield self.sales(rows, self.size(5_000, least=3))

    def library(self, job: str, rows: int, *files: Path) -> Figures:
        """Times a job of libraries.py."""

        def once() -> Figures:
            preload(files[0])
            finished = execute([sys.executable, HERE / "libraries.py", job, *files])
            result = json.loads(finished.output)
            report.check(f"rows of {job}", result["rows"], rows)
            return {"seconds": result["seconds"], "peak": finished.peak}

        return self.median(once)


def preload(path: Path) -> None:
    """Brings a file into the page cache."""
    with path.open("rb") as file:
        while file.read(1 << 20):
            pass


def whole_process(finished: Finished) -> Figures:
    return {"seconds": finished.seconds, "peak": finished.peak}
