"""A running `eddy worker`, and a server that leaves its runs to such workers."""

import signal
import subprocess

from serving import DEADLINE, until

# Seconds. Short, for the tests that wait for a lease to end.
SHORT_LEASE = 3
# Notes its worker's name in the file `held`, then waits for the file `gate`.
HOLD = "{ run: 'echo $WHO >> held; until [ -e gate ]; do sleep 0.05; done', env: { WHO: { env: WHO, default: x } } }"

JOBS = """
    name: fleet
    events:
      done: {}
    snapshots:
      results: { batches: multi }
    workflows:
      quick:
        steps: [sql: SELECT 1 AS n, save: results, fire: done]
      long:
        steps: [shell: HOLD, call: quick]
      repeatable:
        steps: [{ shell: HOLD, idempotent: true }, call: quick]
""".replace("HOLD", HOLD)


def lines(project, name):
    path = project.folder / name
    return path.read_text().splitlines() if path.exists() else []


class Worker:
    """Its steps find its name in the variable WHO."""

    def __init__(self, fleet, name, *options, wrapper=(), url=None, **environment):
        project, self.name = fleet.project, name
        command = [*wrapper, project.binary, "worker", "--name", name, "--nats", fleet.nats_url]
        command += ["--server", url or fleet.server.greeting["url"], *options]
        environment = project.environment | {"EDDY_TOKEN": fleet.token, "WHO": name} | environment
        self.log_file = project.folder.parent / f"worker-{name}.log"
        with self.log_file.open("w") as log:
            self.process = subprocess.Popen(
                list(map(str, command)), stdout=log, stderr=log, env=environment, cwd=project.folder.parent
            )

    @property
    def log(self):
        return self.log_file.read_text()

    def ready(self):
        until(lambda: self.process.poll() is not None or f"worker {self.name} is ready" in self.log)
        assert self.process.poll() is None, self.log
        return self

    def exit_code(self):
        return self.process.wait(DEADLINE)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def wake(self):
        self.process.send_signal(signal.SIGCONT)


class Fleet:
    """The server keeps its port over a restart."""

    def __init__(self, server, nats_url):
        self.server, self.project, self.nats_url, self.workers = server, server.project, nats_url, {}
        self.token = server.new_token("fleet", "worker")
        server.listen = f"127.0.0.1:{server.port}"

    def launch(self, name, *options, **settings):
        self.workers[name] = Worker(self, name, *options, **settings)
        return self.workers[name]

    def add(self, name, *options, **settings):
        return self.launch(name, *options, **settings).ready()

    def listed(self):
        return {worker["name"]: worker for worker in self.server.get("workers")["items"]}

    def start(self, workflow, **params):
        """Gives the run's id."""
        return self.server.post(f"workflows/{workflow}/runs", params).expect(202)["id"]

    def run(self, run):
        return self.server.get(f"runs/{run}")

    def lease(self, run):
        return self.run(run).get("lease") or {}

    def holder(self, run):
        return self.workers[until(lambda: self.lease(run))["worker"]]

    def ended(self, run, status="succeeded"):
        until(lambda: self.run(run)["finished_at"])
        record = self.run(run)
        assert record["status"] == status, record
        return record

    def held(self, count=1):
        """Waits until HOLD has begun this often, and gives the workers' names."""
        until(lambda: len(lines(self.project, "held")) >= count)
        return lines(self.project, "held")

    def open_gate(self):
        self.project.write("gate", "")

    def commits(self):
        """How often a workflow of JOBS has committed."""
        rows = self.server.get("snapshots/results/rows")
        assert self.server.total("events", name="done") == len(rows)
        return len(rows)
