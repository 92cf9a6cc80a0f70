"""A running `eddy serve`, a running `nats-server`, and ways to wait for them."""

import contextlib
import http.client
import json
import os
import select
import shutil
import signal
import socket
import subprocess
import time
from dataclasses import dataclass
from urllib.parse import urlencode, urlsplit

DEADLINE = float(os.environ.get("EDDY_TEST_DEADLINE", "60"))
TOKEN = "token-of-the-tests"

SHOP = """\
name: shop
events:
  order: { fields: { id: int } }
  taken: { fields: { id: int } }
snapshots:
  orders: { batches: multi }
workflows:
  take:
    params: { id: int }
    steps:
      - sql: "SELECT {{ params.id }} AS id"
      - save: orders
      - fire: { event: taken, with: { id: "{{ params.id }}" } }
  broken:
    steps: [fail: out of stock]
  slow:
    steps: [wait: 1h]
automations:
  take_order: { on: order, run: take }
"""

DEPOT = """
    name: depot
    workflows:
      ship: { params: { id: int }, steps: [stop: shipped] }
    automations:
      ship: { on: shop/taken, run: ship }
"""


def until(probe, seconds=DEADLINE, pause=0.03):
    """Gives the first true result of `probe`."""
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        assert time.monotonic() < deadline, f"still {result!r} after {seconds} s"
        time.sleep(pause)
    return result


def open_gate(project):
    """Lets a step go on that keeps trying to read gate.csv."""
    project.write("gate.tmp", "id\n1\n").rename(project.folder / "gate.csv")


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    def expect(self, status):
        assert self.status == status, self.body
        return self.json

    def problem(self, status, field=None):
        """Checks that it is this refusal, and gives its detail."""
        problem = self.expect(status)
        assert self.headers.get_all("Content-Type") == ["application/problem+json"]
        assert problem["status"] == status and problem["title"]
        assert field is None or problem.get("field") == field, problem
        return problem["detail"]


class Server:
    """A path without a leading slash lies in the first space. `wrapper` is a command that becomes the server."""

    def __init__(self, project, *options, token=TOKEN, tls=None, wrapper=()):
        self.project, self.options, self.token, self.tls = project, options, token, tls
        self.environment = project.environment | ({"EDDY_TOKEN": token} if token else {})
        self.log_file = project.folder.with_suffix(".log")
        self.process, self.wrapper, self.listen = None, wrapper, "127.0.0.1:0"

    def start(self):
        command = [self.project.binary, "-C", self.project.folder, "--json", "serve", "--listen", self.listen]
        command = list(map(str, [*self.wrapper, *command, *self.options]))
        with self.log_file.open("a") as log:
            self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, env=self.environment)
        with self.process.stdout as output:
            assert select.select([output], [], [], DEADLINE)[0], self.log
            line = output.readline()
        assert line.startswith(b'{"url"'), (line, self.log)
        self.greeting = json.loads(line)
        self.port, self.space = urlsplit(self.greeting["url"]).port, self.greeting["spaces"][0]
        return self

    def stop(self):
        self.process.terminate()
        assert self.process.wait(DEADLINE) == 0, self.log

    def kill(self):
        self.process.kill()
        self.process.wait()

    def crash_and_restart(self):
        self.kill()
        self.start()

    @property
    def log(self):
        return self.log_file.read_text()

    def connect(self):
        if self.tls:
            return http.client.HTTPSConnection("127.0.0.1", self.port, timeout=DEADLINE, context=self.tls)
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=DEADLINE)

    def send(self, connection, method, path, body=None, headers=None, token=...):
        token = self.token if token is ... else token
        headers = ({"Authorization": f"Bearer {token}"} if token else {}) | (headers or {})
        path = path if path.startswith("/") else f"/api/v1/{self.space}/{path}"
        connection.request(method, path, body if body is None or isinstance(body, bytes) else json.dumps(body), headers)
        return connection.getresponse()

    def call(self, method, path, body=None, headers=None, token=...):
        with contextlib.closing(self.connect()) as connection:
            response = self.send(connection, method, path, body, headers, token)
            return Reply(response.status, response.headers, response.read())

    def get(self, path, **query):
        return self.call("GET", f"{path}?{urlencode(query)}").expect(200)

    def post(self, path, body=None, key=None, **options):
        return self.call("POST", path, body, **({"headers": {"Idempotency-Key": key}} if key else {}), **options)

    def fire(self, event, **payload):
        return self.post(f"events/{event}", payload).expect(202)

    def finish(self, event, **payload):
        """Fires an event, and gives the report on its chain's end."""
        return self.post(f"events/{event}?wait=true", payload).expect(200)

    def total(self, path, **query):
        return self.get(path, limit=0, **query)["total"]

    def items(self, path, **query):
        """All pages, oldest first."""
        items = []
        while page := self.get(path, limit=5000, **query)["items"]:
            items += page
            query["before"] = page[-1]["number"]
        return items[::-1]

    def succeeded(self, workflow, count, path="runs"):
        """Waits for this many successful runs, checks that there are no others, and gives them."""
        until(lambda: self.total(path, workflow=workflow, status="succeeded") >= count)
        runs = self.items(path, workflow=workflow)
        assert len(runs) == count, runs[:10]
        return runs

    def metric(self, name):
        lines = self.call("GET", "/metrics").body.decode().splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(name + "{"))

    def new_token(self, name, role, **more):
        return self.post("tokens", {"name": name, "role": role, **more}).expect(200)["token"]


def accepts_connections(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Nats:
    """It keeps its port and its data over a restart."""

    def __init__(self, folder, *options):
        self.folder, self.options, self.port, self.process = folder, options, -1, None
        folder.mkdir()

    def start(self):
        program = shutil.which("nats-server", path=os.environ["PATH"] + ":/usr/sbin")
        assert program, "install nats-server"
        command = [program, "-js", "-a", "127.0.0.1", "-p", self.port, "-sd", self.folder / "data", *self.options]
        command += ["--ports_file_dir", self.folder, "-l", self.folder / "log"]
        self.process = subprocess.Popen(list(map(str, command)))
        ports = until(lambda: "".join(file.read_text() for file in self.folder.glob(f"*_{self.process.pid}.ports")))
        self.port = urlsplit(json.loads(ports)["nats"][0]).port
        self.url = f"nats://127.0.0.1:{self.port}"
        return self

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        self.process.wait(DEADLINE)
