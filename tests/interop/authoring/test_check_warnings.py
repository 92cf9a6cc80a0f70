"""Warnings: each shows on its line, fails only `--strict`, and goes away with its remedy."""

import datetime

import pytest
from shipped import line_of, problems

SOON = datetime.datetime.now(datetime.UTC).date() + datetime.timedelta(days=3)

UNHEARD = """
events:
  done: {}
workflows:
  work: { steps: [fire: done] }
  rest: { steps: [stop: rested] }
automations: {}
"""
CYCLE = """
events: { ping: { fields: { n: int } }, pong: { fields: { n: int } } }
automations:
  to_b: { on: ping, run: b }
  to_a: { on: pong, run: a }
workflows:
  a:
    params: { n: int }
    steps: [fire: { event: ping, with: { n: "{{ params.n - 1 }}" } }]
  b:
    params: { n: int }
    steps: [fire: { event: pong, with: { n: "{{ params.n }}" } }]
"""
NULLABLE = """
workflows:
  pick:
    params: { depot: string | null }
    steps:
      - read: shipments.csv
      - filter: depot = {{ params.depot }}
"""
LIFETIME = f"""
workflows:
  report:
    schedule: {{ cron: "@daily", until: {SOON} }}
    steps: [stop: done]
"""
UNCHECKED = """
connections: { db: { sqlite: { path: shop.db } } }
workflows:
  import:
    steps:
      - read: orders.csv
      - { id: checked, validate: { rules: { paid: amount > 0 } } }
      - { write: orders }
"""

# The project, texts on the lines where the warning may be, what it must say, and an edit that is its remedy.
WARNINGS = {
    "unheard": (
        UNHEARD,
        ["done:", "fire:"],
        "`done`",
        ("automations: {}", "automations: { a: { on: done, run: rest } }"),
    ),
    "cycle": (
        CYCLE,
        ["to_a", "to_b", "event: ping", "event: pong"],
        "a → b → a",
        ("run: b", "run: b, if: event.n > 0"),
    ),
    "nullable": (NULLABLE, ["filter:"], "IS NOT DISTINCT FROM", ("depot =", "depot IS NOT DISTINCT FROM")),
    "lifetime": (LIFETIME, ["until:"], "until", (str(SOON), "2199-01-01")),
    "unchecked": (UNCHECKED, ["write:"], "checked.passed", ("{ write", "{ from: checked.passed, write")),
}


@pytest.mark.parametrize("name", WARNINGS)
def test_warning(project, name):
    yaml, places, text, remedy = WARNINGS[name]
    (warning,) = problems(project.define(yaml), code=0)
    assert warning["severity"] == "warning" and text in warning["text"]
    assert warning["line"] in [line_of(project, place) for place in places]
    assert "warning" in project.eddy("check", "--strict", code=2).stderr
    assert problems(project.define(yaml.replace(*remedy)), code=0) == []
    project.eddy("check", "--strict")


def test_run_gives_no_warnings(project):
    assert "warning" not in project.define(UNHEARD).eddy("run", "work").stderr


@pytest.mark.parametrize(
    "step, mention",
    [
        ("sql: SELECT a FROM input GROUP BY ROLLUP(a)", "is not supported"),
        ("sql: WITH RECURSIVE t AS (SELECT 1) SELECT * FROM t", "is not supported"),
        ("for_each: { in: [a], concurrency: 300, steps: [stop: done] }", "at most 256"),
        ("validate: { ruleset: [first, second] }", "an earlier ruleset has a rule `positive` too"),
    ],
)
def test_a_step_that_cannot_work_as_written_is_an_error(project, step, mention):
    project.define(f"""
        rulesets:
          first: {{ rules: {{ positive: a > 0 }} }}
          second: {{ rules: {{ positive: b > 0 }} }}
        workflows:
          work:
            steps:
              - sql: SELECT 1 AS a, 2 AS b
              - {step}
        """)
    (problem,) = project.json("check", code=2)["problems"]
    assert mention in f"{problem['message']} {problem.get('help')}"
