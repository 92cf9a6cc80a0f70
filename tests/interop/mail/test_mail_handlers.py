"""Handlers, and the alerts that they send."""

import os
import signal

import pytest
from mail_servers import alive, define, exported
from serving import until


def note(subject, text="Hello"):
    return f'[email: {{ to: ops@example.test, subject: "{subject}", text: "{text}" }}]'


def test_handlers_of_steps_and_workflows(project, smtp):
    yaml = f"""
        workflows:
          check:
            on_success: {note("run succeeded")}
            on_failure: {note("run failed at {{ step.id }}")}
            finally: {note("run ended")}
            steps:
              - id: greet
                shell: echo Hello
                on_success: {note("{{ step.id }} said {{ steps.greet.value }}")}
                on_failure: {note("greet failed")}
              - id: skipped
                if: "false"
                shell: "true"
                on_success: {note("skipped succeeded")}
              - id: open
                shell: cd folder
                retry: {{ attempts: 3, delay: 10ms }}
                on_retry: {note("attempt {{ step.attempt }} failed")}
                on_failure: {note("gave up after {{ step.attempt }}", "{{ step.error }}")}
                finally: {note("open ended")}
        """
    define(project, smtp, yaml).eddy("run", "check", code=1)
    retries = ["attempt 1 failed", "attempt 2 failed", "gave up after 3"]
    assert smtp.subjects == ["greet said Hello", *retries, "open ended", "run failed at open", "run ended"]
    assert "folder" in smtp.mails[3].body()
    smtp.mails.clear()
    (project.folder / "folder").mkdir()
    project.eddy("runs", "retry", 1)
    assert smtp.subjects == ["open ended", "run succeeded", "run ended"]


def test_a_retried_run_that_fails_again_alerts_again(project, smtp):
    define(project, smtp, "workflows: { load: { on_failure: [email: ops@example.test], steps: [read: gone.csv] } }")
    project.eddy("run", "load", code=1)
    project.eddy("runs", "retry", 1, code=1)
    assert smtp.delivered == ["ops@example.test"] * 2


def test_defaults(project, smtp):
    yaml = f"""
        defaults:
          step: {{ on_failure: {note("step {{ step.id }}")} }}
          workflow: {{ on_failure: {note("workflow {{ run.workflow }}")} }}
        workflows:
          plain:
            steps: [{{ id: tolerated, fail: no, on_error: continue }}, {{ id: last, needs: [], fail: no }}]
          own:
            on_failure: {note("own workflow")}
            steps: [{{ fail: no, on_failure: {note("own step")} }}]
        """
    define(project, smtp, yaml).eddy("run", "plain", code=1)
    assert sorted(smtp.subjects) == ["step last", "step tolerated", "workflow plain"]
    project.eddy("run", "own", code=1)
    assert smtp.subjects[3:] == ["own step", "own workflow"]


def test_a_failed_handler_changes_nothing(project):
    yaml = """
        workflows:
          good:
            on_success: [fail: second handler broke]
            steps: [{ shell: "true", on_success: [fail: first handler broke] }]
          bad:
            on_failure: [fail: handler broke]
            steps: [fail: the cause]
        """
    project.define(yaml).eddy("run", "good")
    logs = project.eddy("runs", "logs", 1).stdout
    assert "first handler broke" in logs and "second handler broke" in logs
    project.eddy("run", "bad", code=1)
    assert "the cause" in str(project.json("runs", "show", 2)["error"])


def test_a_handler_has_no_handlers(project):
    project.define("workflows: { w: { steps: [{ fail: a, finally: [{ fail: b, on_failure: [fail: c] }] }] } }")
    assert "handler" in project.eddy("check", code=2).stderr


def test_on_failure_has_its_own_transaction(project):
    yaml = """
        snapshots:
          work: { batches: multi }
          failures: { batches: multi }
        workflows:
          load:
            steps: [sql: SELECT 1 AS id, save: work, fail: out of stock]
            on_failure:
              - load: work
              - sql: SELECT {{ rows | length }} AS seen, {{ step.id }} AS step
              - save: failures
        """
    project.define(yaml).eddy("run", "load", code=1)
    shown = project.eddy("snapshots", "show", "failures", "--format", "csv").stdout
    assert shown.splitlines() == ["seen,step", "0,fail#3"]
    assert not project.eddy("snapshots", "show", "work", "--format", "jsonl").stdout


def test_on_failure_sees_failed_iterations(project):
    yaml = """
        workflows:
          load:
            steps:
              - id: depots
                for_each: { in: [Oban, Uig], steps: [{ if: item.value == 'Uig', fail: closed }] }
                on_failure: [{ from: depots.failed, export: failed.json }]
        """
    project.define(yaml).eddy("run", "load", code=1)
    assert [row["value"] for row in exported(project, "failed.json")] == ["Uig"]


def test_default_notice(project, smtp):
    yaml = """
        workflows:
          import_stock:
            on_failure: [email: ops@example.test]
            steps:
              - { id: fetch, shell: "echo 'no <b>R&D</b> today' >&2; exit 3", retry: { attempts: 2 } }
        """
    project.environment["EDDY_URL"] = "https://eddy.example.test"
    define(project, smtp, yaml).eddy("run", "import_stock", code=1)
    (mail,) = smtp.mails
    assert "import_stock" in mail["Subject"] and "failed" in mail["Subject"]
    assert "no <b>R&D</b> today" in mail.body() and "fetch" in mail.body()
    html = mail.body("html")
    assert "&lt;b&gt;R&amp;D&lt;" in html and "<b>R" not in html
    assert 'href="https://eddy.example.test' in html.replace("&#x2f;", "/")


def test_address_alone_needs_a_handler(project, smtp):
    assert (
        "subject"
        in define(project, smtp, "workflows: { w: { steps: [email: a@example.test] } }").eddy("check", code=2).stderr
    )


SLEEPER = """
    workflows:
      work:
        on_failure: [email: workflow@example.test]
        WORKFLOW
        steps:
          - shell: 'sleep 300 & echo $$ $! >> new; cp new copy; mv copy pids; wait'
            on_failure: [email: step@example.test]
            STEP
    """


def sleeper(project, smtp, step="", workflow=""):
    return define(project, smtp, SLEEPER.replace("STEP", step).replace("WORKFLOW", workflow))


def pids(project):
    until((project.folder / "pids").exists)
    return [int(pid) for pid in (project.folder / "pids").read_text().split()]


def assert_ended_with_one_alert_each(project, smtp):
    until(lambda: not any(map(alive, pids(project))))
    project.eddy("resume")
    assert smtp.delivered == ["step@example.test", "workflow@example.test"]
    assert project.json("runs", "show", 1)["status"] == "failed"


@pytest.mark.parametrize("where", ["step", "workflow"])
def test_timeout_alerts(project, smtp, where):
    sleeper(project, smtp, **{where: "timeout: 1s"}).eddy("run", "work", code=1)
    assert_ended_with_one_alert_each(project, smtp)


def test_killed_step_alerts(project, smtp, background):
    sleeper(project, smtp)
    eddy = background("run", "work")
    os.kill(pids(project)[0], signal.SIGKILL)
    assert eddy.wait(60) == 1
    assert_ended_with_one_alert_each(project, smtp)


def test_crash_alerts(project, smtp, background):
    sleeper(project, smtp)
    eddy = background("run", "work")
    started = pids(project)
    eddy.kill()
    until(lambda: not any(map(alive, started)))
    project.eddy("resume", code=1)
    assert_ended_with_one_alert_each(project, smtp)
    assert pids(project) == started
    assert "idempotent" in smtp.mails[0].body()


def test_cancel_ends_the_command(project, smtp, background):
    sleeper(project, smtp)
    background("run", "work")
    started = pids(project)
    project.eddy("runs", "cancel", 1)
    until(lambda: not any(map(alive, started)))
    assert project.json("runs", "show", 1)["status"] == "cancelled"


@pytest.mark.parametrize("crash", [False, True])
def test_alert_waits_out_an_outage(project, smtp, background, crash):
    smtp.greeting = "421 4.3.2 down for maintenance"
    define(project, smtp, "workflows: { w: { on_failure: [email: ops@example.test], steps: [fail: out of stock] } }")
    eddy = background("run", "w")
    until(lambda: len(smtp.connections) >= 2)
    if crash:
        eddy.kill()
        eddy.wait()
    smtp.greeting = "220 back"
    assert (background("resume") if crash else eddy).wait(60) == 1
    (mail,) = smtp.mails
    assert "out of stock" in mail.body()


def test_outage_does_not_hold_up_the_work(project, new_smtp, background):
    yaml = """
        workflows:
          work:
            steps:
              - shell: "[ -e tried ] || { touch tried; exit 1; }"
                retry: { attempts: 2 }
                on_retry: [email: ops@example.test]
                on_success: [email: ops@example.test]
              - shell: touch done
        """
    define(project, new_smtp(), yaml)
    assert background("run", "work").wait(15) == 0
    assert (project.folder / "done").exists()
