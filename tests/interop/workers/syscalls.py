"""Traces system calls with strace, and finds when something had reached the disk."""

import re
from dataclasses import dataclass

WRITES = ["write", "writev", "pwrite64", "pwritev", "sendto", "sendmsg"]
SYNCS = ["fsync", "fdatasync"]
RENAMES = ["rename", "renameat", "renameat2"]
# Each sync is held back this long, so that whatever does not wait for it overtakes it.
DELAY = 0.05
LINE = re.compile(r"(?P<start>[\d.]+) (?P<name>\w+)\((?P<text>.*)\) += \d.* <(?P<seconds>[\d.]+)>$")


@dataclass
class Call:
    process: str
    name: str
    text: str
    start: float
    end: float

    @property
    def file(self):
        return self.text.partition("<")[2].partition(">")[0]


def traced(folder, process):
    """The wrapper of a command whose calls are to be noted in this folder."""
    folder.mkdir(exist_ok=True)
    names = ",".join(f"?{name}" for name in [*WRITES, *SYNCS, *RENAMES, "execve"])
    options = f"-D -ff -qq -ttt -T -y -v -s 1000000 -e trace={names}"
    delay = f"inject={','.join(SYNCS)}:delay_enter={round(DELAY * 1e6)}"
    return ["strace", *options.split(), "-e", delay, "-o", folder / process]


class Trace:
    """The successful calls of all processes, in order of their start."""

    def __init__(self, folder):
        self.calls = []
        for file in folder.iterdir():
            for line in filter(None, map(LINE.match, file.read_text().splitlines())):
                start = float(line["start"])
                self.calls.append(Call(file.stem, line["name"], line["text"], start, start + float(line["seconds"])))
        self.calls.sort(key=lambda call: call.start)

    def find(self, names, text="", file=""):
        calls = [call for call in self.calls if call.name in names and text in call.text and file in call.file]
        assert calls, f"no call of {names} with {text!r} on {file!r}"
        return calls

    def sent(self, text):
        """When the server first sent this text."""
        return next(call.start for call in self.find(WRITES, text, "socket:") if call.process == "server")

    def sync_after(self, time, file):
        syncs = [call for call in self.find(SYNCS) if call.file == file and call.start > time]
        assert syncs, f"{file} is never synced"
        assert syncs[0].end - syncs[0].start >= DELAY
        return syncs[0]

    def durable(self, text, file="/store/db"):
        """When the first write of this text had been synced."""
        write = self.find(WRITES, text, file)[0]
        return self.sync_after(write.end, write.file).end
