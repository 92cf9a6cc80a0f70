"""In a trace of system calls, nothing leaves a process before its cause is synced."""

import contextlib
import itertools
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from mail_servers import define
from nats_client import Client
from serving import until
from syscalls import RENAMES, WRITES, Trace, traced

# The tests look for marks. They resemble nothing else, not even at their ends, so that compression leaves them whole.
BY_HTTP, BY_NATS = "qzvxjwkh", "wjqkzxvb"
FOR = {"export": "xkqjvzwf", "command": "jvxwqzkg", "mail": "zwkvqjxq", "save": "vqwzkxjz"}

# A made mark is not spelt out here, as the store also holds this text.
YAML = """
    name: traced
    events:
      knock: { fields: { mark: string } }
      answer: { fields: { mark: string } }
    snapshots:
      large: { batches: single }
    automations:
      answer: { on: knock, run: answer }
    workflows:
      answer:
        params: { mark: string }
        steps: [fire: { event: answer, with: { mark: "{{ params.mark | upper }}" } }]
      export:
        params: { mark: string }
        steps:
          - sql: SELECT 'row-' || {{ params.mark }} AS cell
          - export: "{{ params.mark }}.csv"
      command:
        params: { mark: string }
        steps:
          - sql: SELECT 'kept-' || {{ params.mark }} AS cell
          - shell: { run: "true", env: { MARK: "{{ params.mark }}" } }
          - filter: cell IS NULL
      mail:
        params: { mark: string }
        steps:
          - read: addresses.csv
          - email: { each: row, to: "{{ row.to }}", subject: "{{ params.mark }}", text: Hi }
      save:
        params: { mark: string }
        steps: [read: large.csv, save: large]
"""


@contextlib.contextmanager
def watched(server):
    """Follows the live stream and keeps reading the lists, which must not show unsynced work either."""

    def read():
        while not done.wait(0.01):
            for path in ["events", "runs"]:
                server.get(path, limit=2)

    done = threading.Event()
    with contextlib.closing(server.connect()) as connection, ThreadPoolExecutor() as pool:
        stream, reader = server.send(connection, "GET", "stream"), pool.submit(read)
        try:
            yield
        finally:
            done.set()
        reader.result()
        assert stream.status == 200


def drive(server, client):
    """One thing at a time. Gives the id of the event sent by HTTP, and the stream position of that sent by NATS."""
    accepted = server.fire("knock", mark=BY_HTTP)["id"]
    until(lambda: client.messages("answer", "traced"))
    position = client.publish("knock", {"mark": BY_NATS}, space="traced").seq
    until(lambda: len(client.messages("answer", "traced")) == 2)
    for workflow in ["export", "command", "mail", "save"]:
        reply = server.post(f"workflows/{workflow}/runs?wait=true", {"mark": FOR[workflow]})
        assert reply.expect(200)["status"] == "succeeded"
    return accepted, position


def pairs(trace, folder, accepted, position):
    """Each thing that left a process, with the time by which its cause was on disk, and its own time."""
    yield "the 202", trace.durable(BY_HTTP), trace.sent(accepted)
    for mark in [BY_HTTP, BY_NATS, BY_HTTP.upper(), BY_NATS.upper(), FOR["export"], FOR["command"], FOR["mail"]]:
        yield f"the first message or reply with {mark}", trace.durable(mark), trace.sent(mark)
    pattern = rf"\$JS\.ACK\.EDDY_traced\.\w+\.\d+\.{position}\."
    acknowledgement = next(call for call in trace.find(WRITES, "PUB ", "socket:") if re.search(pattern, call.text))
    yield "the acknowledgement to NATS", trace.durable(BY_NATS), acknowledgement.start

    store = f"{folder}/.eddy/store/db"
    reports = [
        call.start for call in trace.find(WRITES, r"\"runs\":{\"succeeded\":1", "socket:") if "HTTP" in call.text
    ]
    exported, commanded, mailed, saved = reports

    (rename,) = trace.find(RENAMES, FOR["export"] + ".csv")
    yield "the export, after its run", trace.durable(FOR["export"]), rename.start
    yield "the export, after its contents", trace.durable("row-" + FOR["export"], folder), rename.start
    yield "the reply on the export", trace.sync_after(rename.end, folder).end, exported

    command = trace.find(["execve"], "MARK=" + FOR["command"])[0]
    yield "the command", trace.durable("kept-" + FOR["command"]), command.start
    yield "the reply on the command", trace.sync_after(command.end, store).end, commanded

    mails = [call.start for call in trace.find(WRITES, "Subject: " + FOR["mail"], "socket:")]
    moments = itertools.pairwise([trace.durable(FOR["mail"]), *mails, mailed])
    for name, (earlier, later) in zip(["mail 1", "mail 2", "mail 3", "the reply on them"], moments, strict=True):
        yield name, trace.sync_after(earlier, store).end, later

    table = trace.durable("in-a-large-table", "/tables/")
    entry = trace.sync_after(table, f"{folder}/.eddy/tables").end
    yield "the reply on a large table", trace.sync_after(entry, store).end, saved


@pytest.mark.parametrize("is_remote", [False, True], ids=["local", "remote"])
def test_no_reply_or_effect_comes_before_the_sync_of_its_cause(project, smtp, broker, new_fleet, tmp_path, is_remote):
    define(project, smtp, YAML).write("addresses.csv", "to\na@example.test\nb@example.test\nc@example.test\n")
    project.write("large.csv", "cell\n" + "in-a-large-table\n" * 10_000)
    folder = tmp_path / "trace"
    fleet = new_fleet(project, nats=broker, threads=0 if is_remote else 1, wrapper=traced(folder, "server"))
    if is_remote:
        fleet.add("one", wrapper=traced(folder, "worker"))
    with watched(fleet.server):
        sent = drive(fleet.server, Client(broker.url).await_stream("traced"))
    fleet.server.stop()
    early = [what for what, synced, left in pairs(Trace(folder), str(project.folder), *sent) if left <= synced]
    assert not early, "; ".join(early)
