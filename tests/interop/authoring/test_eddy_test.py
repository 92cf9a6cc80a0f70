"""`eddy test`: what a case can give, do and expect, and how it reports."""

import textwrap

import pytest
from junitparser import JUnitXml
from shipped import line_of, problems

SHOP = """\
vars: { least: 1 }
connections:
  mail: { smtp: { host: 127.0.0.1, port: PORT, tls: none, from: shop@example.test } }
  db: { sqlite: { path: shop.db } }
snapshots:
  orders: { batches: multi }
events:
  imported: { fields: { count: int } }
  shipped: { fields: { id: int }, webhook: { secret: { env: UNSET_SECRET } } }
  ping: {}
automations:
  tell: { on: imported, run: tell }
  chase: { on: { missing: shipped, after: imported, within: 2d }, run: chase }
  echo: { on: ping, run: echo }
limits: { idle_hops: 5 }
workflows:
  import:
    params: { last: { type: int, default: 0, keep: true } }
    steps:
      - read: orders.csv
      - filter: id > {{ params.last }} AND amount >= {{ vars.least }}
      - save: orders
      - export: out/orders.csv
      - export: out/orders.html
      - { id: store, write: orders }
      - fire: { event: imported, with: { count: "{{ rows | length }}" } }
      - sql: { query: SELECT max(id) FROM input, into: last }
  tell:
    params: { count: int }
    steps:
      - load: orders
      - id: send
        email: { to: desk@example.test, subject: "{{ params.count }} orders", text: Attached, attach: [name: orders.xlsx] }
  chase: { steps: [{ id: end, stop: late }] }
  file_away: { steps: [move: { path: orders.csv, to: done/ }] }
  echo: { steps: [fire: ping] }
  fetch:
    steps:
      - id: rates
        retry: { attempts: 3, delay: 1d }
        http: http://127.0.0.1:PORT/rates
      - wait: 30d
      - export: "out/rates_{{ run.date }}.csv"
  count:
    steps:
      - { id: lines, shell: wc -l orders.csv }
      - fire: { event: imported, with: { count: "{{ steps.lines.value }}" } }
"""
IMPORT = "when: { run: import }"


@pytest.fixture
def cases(project, smtp):
    """Every address leads to `smtp`, which must hear nothing."""
    project.write("orders.csv", "id,code,amount\n1,007,10.50\n2,7,4.00\n")

    def define(**bodies):
        written = "".join(f"  {name}:\n{textwrap.indent(body, '    ')}\n" for name, body in bodies.items())
        return project.define(f"{SHOP.replace('PORT', str(smtp.port))}tests:\n{written}")

    yield define
    assert smtp.connections == []


# What holds after an import, a near miss, and what the difference must show.
EXPECTATIONS = [
    ("status: succeeded", "status: failed", ["failed", "succeeded"]),
    ("runs: { tell: 1 }", "runs: { tell: 2 }", ["tell", "2", "1"]),
    ("runs: { tell: { succeeded: 1 } }", "runs: { tell: { failed: 1 } }", ["tell", "failed"]),
    ("events: { imported: 1 }", "events: { imported: 0 }", ["imported"]),
    ("events: { imported: [count: 2] }", "events: { imported: [count: 3] }", ["count", "3", "2"]),
    ("snapshots: { orders: 2 }", "snapshots: { orders: 5 }", ["orders", "5", "2"]),
    ("snapshots: { orders: [id: 1, id: 2] }", "snapshots: { orders: [id: 2, id: 1] }", ["orders"]),
    (
        "snapshots: { orders: [amount: 10.5, amount: 4] }",
        "snapshots: { orders: [amount: 10.51, amount: 4] }",
        ["10.51"],
    ),
    ("snapshots: { orders: [code: '007', code: '7'] }", "snapshots: { orders: [code: '7', code: '7'] }", ["007"]),
    ("params: { import: { last: 2 } }", "params: { import: { last: 9 } }", ["last", "9", "2"]),
    ('files: { out/orders.csv: "id\\n1\\n2\\n" }', 'files: { out/orders.csv: "id\\n1\\n" }', ["out/orders.csv", "2"]),
    ("files: { out/orders.csv: [id: 1, id: 2] }", "files: { out/orders.csv: [idd: 1, idd: 2] }", ["idd", "`id`"]),
    ("files: { out/orders.csv: 2 }", "files: { out/order.csv: 2 }", ["out/order.csv", "out/orders.csv"]),
    ("files: { out/no.csv: null }", "files: { out/orders.csv: null }", ["out/orders.csv"]),
    ("files: { out/orders.html: { contains: '10.50' } }", "files: { out/orders.html: { contains: '99' } }", ["99"]),
    ("mail: 1", "mail: 0", ["mail"]),
    ("mail: [to: desk@example.test]", "mail: [to: boss@example.test]", ["boss@", "desk@"]),
    ("mail: [subject: 2 orders]", "mail: [subject: 3 orders]", ["3 orders", "2 orders"]),
    ("mail: [contains: Attached]", "mail: [contains: Enclosed]", ["Enclosed"]),
    ("mail: [attachments: [orders.xlsx]]", "mail: [attachments: [orders.csv]]", ["orders.csv", "orders.xlsx"]),
    ("mail: [{}]", "mail: [subject: 2 orders, subject: 2 orders]", ["mail"]),
    ("written: { store: [id: 1, id: 2] }", "written: { store: 3 }", ["store", "3", "2"]),
]


@pytest.mark.parametrize(("right", "wrong", "shown"), EXPECTATIONS, ids=[wrong for _, wrong, _ in EXPECTATIONS])
def test_expectation(cases, right, wrong, shown):
    project = cases(right=f"{IMPORT}\nexpect: {{ {right} }}", wrong=f"{IMPORT}\nexpect: {{ {wrong} }}")
    report = project.json("test", code=1)
    assert [(case["name"], case["status"]) for case in report["cases"]] == [("right", "passed"), ("wrong", "failed")]
    difference = "\n".join(report["cases"][1]["differences"])
    assert all(text in difference for text in shown), difference


PASSING = {
    "given_file": f'given: {{ files: {{ orders.csv: "id,amount\\n5,1\\n" }} }}\n{IMPORT}\nexpect: {{ snapshots: {{ orders: [id: 5] }} }}',
    "given_var": f"given: {{ vars: {{ least: 5 }} }}\n{IMPORT}\nexpect: {{ snapshots: {{ orders: [id: 1] }} }}",
    "given_parameter": f"given: {{ params: {{ import: {{ last: 1 }} }} }}\n{IMPORT}\nexpect: {{ snapshots: {{ orders: [id: 2] }} }}",
    "given_snapshot": f'given: {{ snapshots: {{ orders: "id\\n8\\n" }} }}\n{IMPORT}\nexpect: {{ snapshots: {{ orders: [id: 8, id: 1, id: 2] }} }}',
    "value_of_a_command": "given: { steps: { count.lines: { value: 7 } } }\nwhen: { run: count }\nexpect: { mail: [subject: 7 orders] }",
    "retries_and_waits_take_no_time": (
        "now: 2030-05-06T12:00:00Z\ngiven: { steps: { rates: [error: down, error: down, rows: [eur: 1.10]] } }\n"
        "when: { run: fetch }\nexpect: { files: { out/rates_2030-05-06.csv: [eur: 1.10] } }"
    ),
    "last_stand_in_repeats": "given: { steps: { rates: [error: down] } }\nwhen: { run: fetch }\nexpect: { error: down }",
    "mail_fails": f"given: {{ steps: {{ send: {{ error: full }} }} }}\n{IMPORT}\nexpect: {{ runs: {{ tell: {{ failed: 1 }} }}, mail: 0 }}",
    "failed_run_commits_nothing": f"given: {{ steps: {{ store: {{ error: locked }} }} }}\n{IMPORT}\nexpect: {{ error: locked, snapshots: {{ orders: 0 }} }}",
    "deadline_not_yet": "when: [run: import, advance: 47h]\nexpect: { runs: { chase: 0 } }",
    "deadline_passed": "when: [run: import, advance: 49h]\nexpect: { runs: { chase: 1 } }",
    "webhook_in_time": "when: [run: import, { fire: shipped, with: { id: 1 } }, advance: 49h]\nexpect: { runs: { chase: 0 } }",
    "missing_file": f"given: {{ files: {{ orders.csv: null }} }}\n{IMPORT}\nexpect: {{ error: no file }}",
    "given_is_not_exported": f"given: {{ files: {{ a.csv: a }} }}\n{IMPORT}\nexpect: {{ files: {{ a.csv: null }} }}",
    "moved_file_is_gone": "when: [run: file_away, run: import]\nexpect: { error: no file }",
    "parked": "when: { fire: ping }\nexpect: { status: parked }",
}


@pytest.mark.parametrize("name", PASSING)
def test_passing_case(cases, name):
    assert cases(**{name: PASSING[name]}).json("test")["passed"] == 1


@pytest.mark.parametrize(
    ("body", "shown"),
    [
        ("when: { run: fetch }", "stand-in"),
        ("when: { run: count }", "stand-in"),
        ("when: { fire: ping }", "parked"),
        (f"given: {{ steps: {{ send: {{ error: mailbox full }} }} }}\n{IMPORT}", "mailbox full"),
    ],
)
def test_what_nobody_expected_fails_the_case(cases, body, shown):
    assert shown in cases(case=f"{body}\nexpect: {{ files: {{ no.csv: null }} }}").eddy("test", code=1).stdout


@pytest.mark.parametrize(
    ("body", "slip", "fix"),
    [
        (f"{IMPORT}\nexpect: {{ runs: {{ tel: 0 }} }}", "tel:", "tell"),
        (f"{IMPORT}\nexpect: {{ events: {{ importd: 0 }} }}", "importd", "imported"),
        (f"{IMPORT}\nexpect: {{ written: {{ stor: 0 }} }}", "stor:", "store"),
        (f"{IMPORT}\nexpct: {{ mail: 0 }}", "expct", "expect"),
        (f"given: {{ steps: {{ ratse: {{}} }} }}\n{IMPORT}", "ratse", "rates"),
        (f"given: {{ vars: {{ laest: 1 }} }}\n{IMPORT}", "laest", "least"),
        (f"given: {{ params: {{ import: {{ lats: 1 }} }} }}\n{IMPORT}", "lats", "last"),
        ("when: { run: tell, params: { count: 1, cuont: 1 } }", "cuont", "count"),
    ],
)
def test_a_misspelt_name_cannot_pass(cases, body, slip, fix):
    project = cases(case=body)
    (error,) = [problem for problem in problems(project, code=2) if problem["severity"] == "error"]
    assert error["line"] == line_of(project, slip) and f"`{fix}`" in error["text"]
    project.eddy("test", code=2)


def test_no_stand_in_is_ignored(cases):
    project = cases(case="given: { steps: { end: { error: boom } } }\nwhen: { run: chase }")
    assert project.eddy("test", code=None).returncode in (1, 2)


def test_cases_are_apart_and_chosen_by_name(cases):
    body = f"{IMPORT}\nexpect: {{ snapshots: {{ orders: 2 }} }}"
    project = cases(first=body, second=body, broken=f"{IMPORT}\nexpect: {{ mail: 4 }}")
    assert [case["name"] for case in project.json("test", "first", "second")["cases"]] == ["first", "second"]
    assert "did you mean `second`?" in project.eddy("test", "secnod", code=2).stderr


def test_junit(cases, tmp_path):
    wrong = 'expect: { mail: [subject: "<R&D> ]]> \\x01"] }'
    cases(good=f"{IMPORT}\nexpect: {{ mail: 1 }}", bad=f"{IMPORT}\n{wrong}").eddy(
        "test", "--junit", tmp_path / "j.xml", code=1
    )
    (suite,) = JUnitXml.fromfile(str(tmp_path / "j.xml"))
    good, bad = suite
    assert (suite.tests, suite.failures, good.name, good.is_passed, bad.name) == (2, 1, "good", True, "bad")
    assert "<R&D>" in bad.result[0].text


def test_a_difference_in_a_long_table_is_short(cases):
    rows = [f"{number},1" for number in range(1, 3001)]
    table = "id,amount\\n" + "\\n".join(rows)
    expected = table.replace("\\n1500,1", "\\n1500,2")
    body = f'given: {{ files: {{ orders.csv: "{table}" }} }}\n{IMPORT}\nexpect: {{ snapshots: {{ orders: "{expected}" }} }}'
    shown = cases(case=body).eddy("test", code=1).stdout
    assert "1500" in shown and len(shown.splitlines()) < 40


def test_expected_mails_are_paired_with_sent_ones_in_whatever_way_fits(project):
    project.write(
        "eddy.yaml",
        textwrap.dedent("""\
        connections:
          mail: { smtp: { host: 127.0.0.1, from: shop@example.test } }
        workflows:
          tell:
            steps:
              - email: { to: desk@example.test, subject: Stock, text: pears plums }
              - email: { to: desk@example.test, subject: Stock, text: pears figs plums }
              - email: { to: desk@example.test, subject: Stock, text: figs }
        tests:
          each_fruit:
            when: { run: tell }
            expect: { mail: [contains: pears, contains: figs, contains: plums] }
        """),
    )
    assert "1 passed" in project.eddy("test").stdout
