"""Parts that can be made to fail: a NATS cluster, a small disk, and the link between a worker and its server."""

import contextlib
import errno
import socket
import subprocess
import threading
from pathlib import Path

import nats.errors
import pytest
from nats_client import Client
from serving import until


class Cluster:
    """Three nodes with JetStream."""

    def __init__(self, new_nats):
        with contextlib.ExitStack() as stack:
            spare = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(3)]
            routes = [f"nats://127.0.0.1:{listener.getsockname()[1]}" for listener in spare]
        shared = ["--cluster_name", "tests", "--routes", ",".join(routes)]
        self.nodes = {f"n{n}": new_nats("-n", f"n{n}", "--cluster", route, *shared) for n, route in enumerate(routes)}
        self.url = ",".join(node.url for node in self.nodes.values())
        until(lambda: self.ask(lambda js: js.account_info()))

    @property
    def client(self):
        return Client(next(node.url for node in self.nodes.values() if node.process.poll() is None))

    def ask(self, work):
        """Gives nothing during an election."""
        with contextlib.suppress(nats.errors.Error, TimeoutError):
            return self.client.use(work, timeout=1)

    def stream(self, name):
        """Its description, once it has a leader."""
        return until(lambda: (info := self.ask(lambda js: js.stream_info(name))) and info.cluster.leader and info)

    def kill_leader_of(self, stream):
        node = self.nodes[self.stream(stream).cluster.leader]
        node.process.kill()
        node.process.wait()


class SmallDisk:
    """A tmpfs at `folder`, which only commands under `wrapper` see. It goes with the process that holds it."""

    def __init__(self, folder):
        folder.mkdir()
        script = 'mount -t tmpfs -o size=32m small "$0" && echo mounted && exec cat'
        command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, folder]
        self.holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.holder.stdout.readline() == b"mounted\n", "this test needs user namespaces"
        self.folder, self.ballast = folder, Path(f"/proc/{self.holder.pid}/root{folder}/ballast")
        self.wrapper = ["nsenter", "--target", self.holder.pid, "--user", "--mount", "--preserve-credentials"]

    def fill(self):
        with self.ballast.open("ab", buffering=0) as file, pytest.raises(OSError) as failure:
            for _ in range(1000):
                file.write(bytes(1 << 16))
        assert failure.value.errno == errno.ENOSPC

    def free(self):
        self.ballast.unlink()

    def close(self):
        self.holder.communicate()


class Link:
    """Relays a port. While `flowing` is clear, it keeps what it gets, and delivers that late."""

    def __init__(self, port):
        self.port, self.listener = port, socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        self.flowing, self.sockets = threading.Event(), []
        self.loses_reply = lambda: False
        self.flowing.set()
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                near = self.listener.accept()[0]
                far = socket.create_connection(("127.0.0.1", self.port))
                self.sockets += [near, far]
                for way in [(near, far, False), (far, near, True)]:
                    threading.Thread(target=self.carry, args=way, daemon=True).start()

    def carry(self, source, target, is_reply):
        """A caller's hanging up is not passed on, so that the server deals with each request to its end."""
        with contextlib.suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while (data := source.recv(1 << 16)) and not (is_reply and self.loses_reply()):
                self.flowing.wait()
                target.sendall(data)
            if is_reply:
                target.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.flowing.set()
        for end in [self.listener, *self.sockets]:
            with contextlib.suppress(OSError), end:
                end.shutdown(socket.SHUT_RDWR)
