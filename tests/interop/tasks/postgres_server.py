"""A private PostgreSQL on loopback. As a script, it prints its URL and serves until it is told to end."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

USER, PASSWORD = "eddy", "tide-gauge-4711"


def program(name: str) -> str:
    """Debian keeps the server's programs off the path."""
    folders = [os.environ["PATH"], *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))]
    initdb = shutil.which("initdb", path=os.pathsep.join(folders))
    assert initdb, "install postgresql"
    return str(Path(initdb).resolve().with_name(name))


@dataclass
class Postgres:
    folder: Path
    port: int

    def url(self, database: str = "postgres") -> str:
        return f"postgres://{USER}:{PASSWORD}@127.0.0.1:{self.port}/{database}"


@contextmanager
def postgres(*settings: str, files: dict[str, Path] | None = None) -> Iterator[Postgres]:
    """Each of `files` is a setting that names a file, which the server gets its own copy of."""
    # PostgreSQL refuses to run as root.
    owner = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="eddy-postgres-") as name, tempfile.TemporaryFile("w+") as log:
        folder = Path(name)
        (folder / "password").write_text(PASSWORD)
        for setting, file in (files or {}).items():
            Path(shutil.copy(file, folder / setting)).chmod(0o600)
            settings += (f"{setting}={folder / setting}",)
        for path in [folder, *folder.iterdir()]:
            shutil.chown(path, owner or os.geteuid())
        with socket.create_server(("127.0.0.1", 0)) as reserved:
            port = reserved.getsockname()[1]

        start = partial(subprocess.Popen, cwd=folder, user=owner, stdout=log, stderr=log)
        options = f"-D data -U {USER} --pwfile password --auth scram-sha-256 --encoding UTF8 --no-locale --no-sync"
        start([program("initdb"), *options.split()]).wait()
        settings += ("listen_addresses=127.0.0.1", f"port={port}", f"unix_socket_directories={folder}")
        with start([program("postgres"), "-D", "data", *(f"--{setting}" for setting in settings)]) as server:
            try:
                while subprocess.call([program("pg_isready"), "-q", "-h", "127.0.0.1", "-p", str(port)]):
                    if server.poll() is not None:
                        log.seek(0)
                        raise RuntimeError(f"PostgreSQL did not start: {log.read()}")
                    time.sleep(0.05)
                yield Postgres(folder, port)
            finally:
                server.send_signal(signal.SIGQUIT)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), postgres() as running:
        print(running.url(), flush=True)
        signal.pause()
