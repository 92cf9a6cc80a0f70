"""`eddy check` follows columns as far as they can be known, and never calls a project wrong that runs."""

import pytest
from shipped import line_of, problems

HEAD = """\
events:
  picked: { fields: { region: string } }
automations:
  hear: { on: picked, run: count, enabled: false }
snapshots:
  saved: { batches: multi }
  declared: { batches: single, columns: { region: string } }
workflows:
  count: { steps: [sql: SELECT count(*) AS sales FROM input] }
  main:
    params:
      file: { type: path, default: sales.csv }
      column: { type: string, default: region }
      wide: { type: bool, default: true }
    steps:
"""
READ = "{ id: sales, read: sales.csv }"
CHECKED = "{ id: checked, validate: { by: region, rules: { paid: amount > 0 }, groups: { all: { rules: paid } } } }"
COMPARED = "{ id: diff, compare: { against: sales, key: id } }"

# Steps that give a table, and one of its columns.
KNOWN = {
    "header": ([READ], "region"),
    "parameter's default": (['read: "{{ params.file }}"'], "region"),
    "glob": (["read: parts/*.csv"], "region"),
    "title above the header": (["read: titled.csv"], "region"),
    "json": (["read: sales.json"], "region"),
    "derive": ([READ, "derive: { double: amount * 2, fourfold: double * 2 }"], "fourfold"),
    "alias": ([READ, "sql: SELECT sum(amount) AS total FROM input"], "total"),
    "star": ([READ, "sql: SELECT s.* FROM sales s"], "region"),
    "common table": ([READ, "sql: WITH t AS (SELECT id AS sale FROM input) SELECT * FROM t"], "sale"),
    "rest": ([READ, "{ id: top, split: { first: 1 } }", "{ from: top.rest, filter: id > 0 }"], "region"),
    "validate": ([READ, CHECKED], "failed_rules"),
    "by_rule_group": ([READ, CHECKED, "sql: SELECT * FROM checked.by_rule_group"], "rule_group"),
    "compare": ([READ, COMPARED, "sql: SELECT * FROM diff.changed"], "amount_before"),
    "loop": ([READ, "for_each: { by: region, steps: [sql: SELECT count(*) AS n FROM input] }"], "region"),
    "call": ([READ, "call: count"], "sales"),
    "snapshot": ([READ, "save: saved", "load: saved"], "region"),
    "batch columns": ([READ, "save: saved", "load: { snapshot: saved, batch_columns: true }"], "batch_label"),
    "passed on": ([READ, "export: copy.csv", "fire: { event: picked, each: row }"], "region"),
}

# These run, although a careless check would say that they cannot.
VALID = {
    "letter case": [READ, "filter: REGION = 'north'", "for_each: { by: Region, steps: [stop: '{{ item.Region }}'] }"],
    "quoted name": [READ, """filter: '"Unit price" > 0'""", """stop: "{{ rows[0]['Unit price'] }}" """],
    "skipped query": [READ, "{ if: not params.wide, sql: SELECT id FROM input }", "filter: amount > 0"],
    "conditional column": [READ, "{ if: params.wide, derive: { tax: amount / 5 } }", "filter: tax > 0"],
    "identifier": [READ, "sql: SELECT {{ params.column | identifier }} FROM input", "filter: region <> ''"],
    "optional clause": [
        READ,
        "sql: SELECT id {% if params.wide %}, amount {% endif %} FROM input",
        "filter: amount > 0",
    ],
    "undeclared column of a snapshot": [READ, "save: declared", "load: declared", "filter: amount > 0"],
    "two shapes in a snapshot": [
        READ,
        "save: saved",
        "call: count",
        "save: saved",
        "load: saved",
        "filter: id > sales",
    ],
    "file made by the run": [READ, "derive: { tax: 1 }", "export: made.csv", "read: made.csv", "filter: tax > 0"],
    "file rewritten by the run": [
        READ,
        "derive: { tax: 1 }",
        "export: titled.csv",
        "read: titled.csv",
        "filter: tax > 0",
    ],
    "file rewritten by a command": ["shell: (echo tax; echo 1) > sales.csv", READ, "filter: tax > 0"],
    "changed parameter": ["set: { file: parts/b.csv }", 'read: "{{ params.file }}"', "filter: extra > 0"],
    "default filter": [READ, "for_each: { each: row, steps: [stop: \"{{ row.note | default('none') }}\"] }"],
    "defined test": [READ, "for_each: { each: row, steps: [{ if: row.note is defined, stop: '{{ row.note }}' }] }"],
    "loop variable": [READ, "stop: '{% for row in [dict(a=1)] %}{{ row.a }}{% endfor %}'"],
    "mapped rows": [READ, "stop: \"{{ rows | groupby('region') | map(attribute='grouper') | list }}\""],
    "outer column": [READ, "sql: SELECT id FROM sales s WHERE EXISTS (SELECT 1 FROM input t WHERE t.id > s.id)"],
    "order by alias": [READ, "sql: SELECT region, sum(amount) AS total FROM input GROUP BY 1 ORDER BY total"],
    "failed items": [
        READ,
        "{ id: loop, on_error: continue, for_each: { by: region, steps: [fail: no] } }",
        "sql: SELECT region, error FROM loop.failed",
    ],
    "date from a late row": ["read: late.csv", "filter: code LIKE 'A%'"],
    "key in a late record": ["read: late.jsonl", "filter: note IS NOT NULL"],
}


def define(project, steps):
    project.write("sales.csv", "id,region,amount,Unit price\n1,north,10.50,2\n2,south,4.00,1\n")
    project.write("sales.json", '[{"id": 1, "region": "north"}]')
    project.write("titled.csv", "Sales of May\n\nid,region,amount\n1,north,2\n2,south,3\n")
    project.write("parts/a.csv", "id,region\n1,north\n")
    project.write("parts/b.csv", "id,region,extra\n2,south,1\n")
    project.write("late.csv", "id,code\n" + "1,7\n" * 50_000 + "2,A-12\n")
    project.write("late.jsonl", '{"id": 1}\n' * 50_000 + '{"id": 2, "note": "late"}\n')
    project.write("eddy.yaml", HEAD + "".join(f"      - {step}\n" for step in steps))
    return project


def errors(project, code):
    return [problem for problem in problems(project, code) if problem["severity"] == "error"]


@pytest.mark.parametrize("name", KNOWN)
def test_a_known_column_passes_and_its_misspelling_does_not(project, name):
    steps, column = KNOWN[name]
    assert errors(define(project, [*steps, f"filter: {column} IS NOT NULL"]), code=0) == []
    project.eddy("run", "main")
    (error,) = errors(define(project, [*steps, f"filter: {column}x IS NOT NULL"]), code=2)
    assert error["line"] == line_of(project, f"{column}x") and f"did you mean `{column}`?" in error["text"]


@pytest.mark.parametrize(
    ("step", "fix"),
    [
        ("sql: SELECT CASE WHEN id > 9 THEN amout END AS a FROM sales", "`amount`"),
        ("sql: SELECT id FROM sales a WHERE EXISTS (SELECT 1 FROM sales b WHERE b.idd = a.id)", "`id`"),
        ("sql: SELECT sum(amount) OVER (PARTITION BY regoin) AS a FROM sales", "`region`"),
        ("sql: SELECT region, amount FROM sales GROUP BY region", "GROUP BY"),
        ("sql: SELECT id FROM sales a JOIN sales b ON a.id = b.id", "id"),
        ("sql: SELECT * FROM sales.rest", "rest"),
        ('filter: region = "north"', "'single' quotes"),
        ("for_each: { each: row, steps: [stop: '{{ row.regoin }}'] }", "`region`"),
        ("for_each: { each: row, steps: [stop: '{{ item.regoin }}'] }", "`region`"),
        ("stop: '{% for sale in rows %}{{ sale.regoin }}{% endfor %}'", "`region`"),
        ("stop: '{{ steps.sales.rows[0].regoin }}'", "`region`"),
        ("stop: '{{ rows is defnied }}'", "`defined`"),
    ],
)
def test_a_slip_is_found_wherever_it_stands(project, step, fix):
    (error,) = errors(define(project, [READ, step]), code=2)
    assert error["line"] == line_of(project, step) and fix in error["text"]


@pytest.mark.parametrize("name", VALID)
def test_no_false_alarm(project, name):
    assert errors(define(project, VALID[name]), code=None) == []
    project.eddy("run", "main")


@pytest.mark.parametrize("source", ["read: tomorrow.csv", 'read: "{{ run.date }}.csv"', "load: saved"])
def test_nothing_is_said_of_unknown_columns(project, source):
    assert errors(define(project, [source, "filter: anything > 0"]), code=0) == []


def test_run_leaves_columns_to_the_step(project):
    define(project, ['read: "{{ params.file }}"', "filter: extra > 0"]).eddy("check", code=2)
    assert project.json("run", "main", "-p", "file=parts/b.csv")["status"] == "succeeded"
