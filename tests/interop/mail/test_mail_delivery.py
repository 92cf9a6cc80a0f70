"""Refusals, retries and the record of what has gone."""

import csv
import io
import random

import pytest
from mail_servers import HANG_UP, SILENCE, define, details, exported
from serving import until

A, B, C = (f"{name}@example.test" for name in "abc")
GONE, BUSY = "550 5.1.1 no such mailbox", "451 4.3.0 try later"


@pytest.fixture
def merge(project, smtp):
    """A mail for each address list. `step` and `fields` are further keys of the step and of its `email`."""

    def make(*addresses, step="", fields="", **account):
        project.write("list.csv", "id,email\n" + "".join(f'{n},"{to}"\n' for n, to in enumerate(addresses, 1)))
        yaml = f"""
            snapshots:
              mailed: {{ batches: multi }}
            workflows:
              send:
                steps:
                  - read: list.csv
                  - save: mailed
                  - email:
                      each: row
                      to: "{{{{ row.email }}}}"
                      subject: "Notice {{{{ row.id }}}}"
                      text: Hello
                      status_column: status
                      details_column: details
                      {fields}
                    {step}
                  - export: sent.json
            """
        return define(project, smtp, yaml, **account)

    return make


def statuses(project):
    return [row["status"] for row in exported(project)]


def test_only_a_passing_refusal_is_retried(merge, smtp):
    smtp.replies = {B: [GONE], C: [BUSY, "250 ok"]}
    project = merge(f"{A}, {B}, {C}", step="on_error: continue", fields="recipients: separately", retries=2)
    project.eddy("run", "send")
    assert smtp.asked == {A: 1, B: 1, C: 2}
    assert [mail.recipients for mail in smtp.mails] == [[A], [C]]
    (row,) = exported(project)
    assert row["status"] == "FAIL" and "no such mailbox" in str(row["details"])
    assert details(row) == [(A, "SENT", 250), (B, "FAIL", 550), (C, "SENT", 250)]


def test_retries_run_out(merge, smtp):
    smtp.replies = {A: [BUSY]}
    assert "try later" in merge(A, retries=1).eddy("run", "send", code=1).stderr
    assert smtp.asked == {A: 2}


def test_one_refusal_stops_a_mail_sent_together(merge, smtp):
    smtp.replies = {B: [GONE]}
    project = merge(f"{A}, {B}", C, step="on_error: continue")
    project.eddy("run", "send")
    assert smtp.delivered == [C] and statuses(project) == ["FAIL", "SENT"]
    assert [entry[:2] for entry in details(exported(project)[0])] == [(A, "FAIL"), (B, "FAIL")]


def test_bad_address_names_its_row(merge, smtp):
    errors = merge(A, "not an address", C).eddy("run", "send", code=1).stderr
    assert "row 2" in errors and "not an address" in errors and C not in smtp.asked
    project = merge(A, "not an address", C, step="on_error: continue")
    project.eddy("run", "send")
    assert statuses(project) == ["SENT", "FAIL", "SENT"]
    assert [entry[1:] for entry in details(exported(project)[1])] == [("FAIL", 0)]


def test_no_rows_no_mail(merge, smtp):
    merge().eddy("run", "send")
    assert not smtp.asked


def test_failure_stops_and_a_retry_sends_the_rest(merge, smtp):
    smtp.replies = {B: [GONE, "250 ok"]}
    project = merge(A, B, C)
    run = project.json("run", "send", code=1)["run"]
    assert smtp.delivered == [A]
    assert not project.eddy("snapshots", "show", "mailed", "--format", "jsonl").stdout
    project.eddy("runs", "retry", run)
    assert smtp.delivered == [A, B, C] and statuses(project) == ["SENT"] * 3
    assert len(project.eddy("snapshots", "show", "mailed", "--format", "jsonl").stdout.splitlines()) == 3


def test_a_further_attempt_sends_the_rest(merge, smtp):
    smtp.replies = {B: [GONE, "250 ok"]}
    merge(f"{A}, {B}", C, step="retry: { attempts: 2 }", fields="recipients: separately").eddy("run", "send")
    assert smtp.delivered == [A, B, C]


def test_message_id_is_stable(merge, smtp):
    offered = []

    def refuse_the_first(mail):
        offered.append(mail["Message-ID"])
        return "554 not now" if len(offered) == 1 else None

    smtp.on_mail = refuse_the_first
    project = merge(A, A)
    project.eddy("runs", "retry", project.json("run", "send", code=1)["run"])
    project.eddy("run", "send")
    assert smtp.delivered == [A] * 4
    assert offered[0] == offered[1] and len(set(offered)) == 4


def test_once_per_holds_across_runs_and_rollbacks(merge, smtp):
    smtp.replies = {B: [GONE, "250 ok"]}
    once = 'once_per: "{{ row.id }}"'
    project = merge(A, B, fields=once)
    project.eddy("run", "send", code=1)
    for _ in range(2):
        project.eddy("run", "send")
        assert smtp.delivered == [A, B] and statuses(project) == ["SENT", "SENT"]
    merge(f"{A}, {C}", B, A, fields=once).eddy("run", "send")
    assert sorted((mail["Subject"], *mail.recipients) for mail in smtp.mails[2:]) == [("Notice 1", C), ("Notice 3", A)]


def test_once_per_survives_an_edit(merge, smtp):
    project = merge(A, fields="once_per: welcome")
    project.eddy("run", "send")
    yaml = (project.folder / "eddy.yaml").read_text()
    project.define(yaml.replace("- save: mailed", "- filter: id > 0\n      - save: mailed")).eddy("run", "send")
    assert smtp.delivered == [A]


def test_once_per_is_for_one_step(project, smtp):
    loop = "for_each: { in: [1], steps: [email: { to: a@example.test, subject: SUBJECT, once_per: welcome }] }"
    steps = ", ".join(loop.replace("SUBJECT", subject) for subject in ["first", "second"])
    define(project, smtp, f"workflows: {{ send: {{ steps: [{steps}] }} }}").eddy("run", "send")
    assert smtp.subjects == ["first", "second"]


def test_once_per_holds_within_a_table(merge, smtp):
    merge(*[A] * 12, step="on_error: continue", fields="once_per: welcome").eddy("run", "send")
    assert smtp.delivered == [A]


@pytest.mark.parametrize("fault", [HANG_UP, SILENCE], ids=["hang-up", "silence"])
def test_unknown_mail_is_never_repeated(merge, smtp, fault):
    smtp.on_mail = lambda mail: fault if mail.recipients == [B] else None
    project = merge(A, B, C, fields='once_per: "{{ row.id }}"', retries=2, timeout="1s")
    assert B in project.eddy("run", "send", code=1).stderr
    assert smtp.delivered == [A, B, C]
    for again in [("runs", "retry", 1), ("run", "send")]:
        project.eddy(*again)
        assert smtp.delivered == [A, B, C] and statuses(project) == ["SENT", "UNKNOWN", "SENT"]


def test_hang_up_before_the_mail_is_retried(merge, smtp):
    smtp.replies = {A: [HANG_UP, "250 ok"]}
    merge(A, retries=1).eddy("run", "send")
    assert smtp.delivered == [A]


def test_silent_server(merge, smtp):
    smtp.greeting = SILENCE
    project = merge(A, step="on_error: continue", timeout="300ms")
    project.eddy("run", "send")
    assert details(exported(project)[0]) == [(A, "FAIL", 0)]


def test_connection_limit(merge, smtp):
    merge(*(f"n{n}@example.test" for n in range(40)), step="on_error: continue", max_connections=2).eddy("run", "send")
    assert len(smtp.mails) == 40 and len(smtp.connections) <= 2


def test_rate_limit(merge, smtp):
    project = merge(A, B, C, step="timeout: 2s", rate={"limit": 2, "per": "1h"})
    project.eddy("run", "send", code=1)
    assert smtp.delivered == [A, B]


STATEMENTS = """
    workflows:
      send:
        steps:
          - read: lines.csv
          - on_error: continue
            STEP
          - export: sent.json
    """
FIELDS = """to: "{{ X.email }}", subject: "{{ X.email }}", text: Hello, attach: [{ name: lines.csv }], \
status_column: status"""
BY_ROW = f"email: {{ each: row, {FIELDS.replace('X', 'row')} }}"
BY_GROUP = f"for_each: {{ by: email, steps: [{{ on_error: continue, email: {{ {FIELDS.replace('X', 'item')} }} }}] }}"


@pytest.mark.parametrize("step, count, lines", [(BY_ROW, 2000, 1), (BY_GROUP, 300, 3)], ids=["rows", "groups"])
def test_killed_merge_mails_nobody_twice(project, smtp, background, step, count, lines):
    addresses = [f"n{n}@example.test" for n in range(count)]
    project.write("lines.csv", "email,line\n" + "".join(f"{to},{n}\n" for n in range(lines) for to in addresses))
    define(project, smtp, STATEMENTS.replace("STEP", step))
    moments = sorted(random.sample(range(1, count * 4 // 5), 6))
    print("killed at mails", moments)
    running = []
    while moments:
        running.append(background("resume") if running else background("run", "send"))
        until(lambda: len(smtp.mails) >= moments[0] or running[-1].poll() is not None, pause=0.005)
        running[-1].kill()
        running[-1].wait()
        moments.pop(0)
    project.eddy("resume")

    delivered = set(smtp.delivered)
    assert len(delivered) == len(smtp.delivered)
    status = {row["email"]: row["status"] for row in exported(project)}
    assert list(status) == addresses and set(status.values()) <= {"SENT", "UNKNOWN"}
    sent = {to for to in addresses if status[to] == "SENT"}
    assert sent <= delivered
    assert count - len(sent) <= 6 * 4, "each kill leaves at most a mail for each connection in doubt"
    for mail in smtp.mails:
        rows = csv.DictReader(io.StringIO(mail.files["lines.csv"].decode()))
        assert [row["email"] for row in rows] == mail.recipients * lines == [mail["Subject"]] * lines
