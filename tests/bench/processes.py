"""Runs commands and servers, and measures their time and memory."""

import json
import os
import resource
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from report import Failure

TOKEN = "benchmark"
TIME_LIMIT = 900.0
# The caller's EDDY_STATE or EDDY_NATS would point the load at something real.
ENVIRONMENT = {key: value for key, value in os.environ.items() if not key.startswith("EDDY_")} | {"EDDY_TOKEN": TOKEN}

Command = Sequence[str | Path]


def memory(pid: int, field: str) -> dict[int, int]:
    """Bytes of VmRSS or VmHWM, for a process and for each of its descendants."""
    found = {}
    with suppress(OSError):
        for line in Path(f"/proc/{pid}/status").read_text().splitlines():
            if line.startswith(field):
                found[pid] = int(line.split()[1]) * 1024
        for listing in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in listing.read_text().split():
                found |= memory(int(child), field)
    return found


def disk_use(folder: Path) -> int:
    used = 0
    for path in folder.rglob("*"):
        with suppress(FileNotFoundError):
            used += path.stat().st_blocks * 512
    return used


@contextmanager
def started(command: Command, stdout: int, stderr: int) -> Iterator[subprocess.Popen[bytes]]:
    """A process in a group of its own, which is killed at the time limit and on the way out."""
    process = subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, env=ENVIRONMENT, start_new_session=True
    )

    def kill() -> None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)

    watchdog = threading.Timer(TIME_LIMIT, kill)
    with process:
        try:
            watchdog.start()
            yield process
        finally:
            watchdog.cancel()
            kill()


@dataclass
class Finished:
    seconds: float
    peak: int
    output: str
    errors: str


def execute(command: Command, exit_code: int = 0) -> Finished:
    """Times a whole process. Its peak memory includes that of its children, such as a private nats-server."""
    peaks: dict[int, int] = {}
    ended = threading.Event()

    def sample(pid: int) -> None:
        pause = 0.002
        while not ended.wait(pause):
            peaks.update(memory(pid, "VmHWM"))
            pause = min(pause * 1.5, 0.1)

    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        began = time.perf_counter()
        with started(command, output.fileno(), errors.fileno()) as process:
            sampler = threading.Thread(target=sample, args=[process.pid], daemon=True)
            sampler.start()
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - began
            process.returncode = os.waitstatus_to_exitcode(status)
            ended.set()
            sampler.join()
        output.seek(0)
        errors.seek(0)
        if process.returncode != exit_code:
            said = errors.read()[-500:] + output.read()[-500:]
            raise Failure(f"`{' '.join(map(str, command))}` exited with {process.returncode}: {said}")
        # The kernel's figure misses no late peak, but a child inherits ours, so it counts only above that.
        inherited = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        exact = usage.ru_maxrss * 1024 if usage.ru_maxrss > inherited else 0
        return Finished(seconds, max(exact, sum(peaks.values())), output.read(), errors.read())


@dataclass
class Server:
    pid: int
    port: int
    start_seconds: float

    def resident(self) -> int:
        return sum(memory(self.pid, "VmRSS").values())

    def peak(self) -> int:
        return sum(memory(self.pid, "VmHWM").values())


@contextmanager
def serving(eddy: Command, *options: str) -> Iterator[Server]:
    """`eddy serve` on a free loopback port, from the moment that it says it is ready."""
    with tempfile.TemporaryFile("w+") as errors:
        began = time.perf_counter()
        command = [*eddy, "serve", "--listen", "127.0.0.1:0", *options]
        with started(command, subprocess.PIPE, errors.fileno()) as process:
            assert process.stdout
            line = process.stdout.readline()
            seconds = time.perf_counter() - began
            if not line:
                errors.seek(0)
                raise Failure(f"the server did not start: {errors.read()[-500:]}")
            port = urlsplit(json.loads(line)["url"]).port
            assert port
            try:
                yield Server(process.pid, port, seconds)
            finally:
                process.terminate()
                process.wait()
