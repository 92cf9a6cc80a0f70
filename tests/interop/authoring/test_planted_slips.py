"""One slip at a time in a shipped project. Each gives one error, on its line, with the fix."""

import pytest
from shipped import copy, line_of, problems

# What was there, what is typed in its place, and what the report must say.
SLIPS = {
    "event-chain": [
        ("automations:", "automation:", "did you mean `automations`?"),
        ("on: deliveries_imported", "on: delivery_imported", "did you mean `deliveries_imported`?"),
        ("run: find_late_carriers }", "run: find_late_carrier }", "did you mean `find_late_carriers`?"),
        ("- save: deliveries", "- save: delivries", "did you mean `deliveries`?"),
        ("- save: deliveries", "- safe: deliveries", "did you mean `save`?"),
        ("batches: single", "batches: singel", "did you mean `single`?"),
        ("count: int", "count: integr", "`int`"),
        ("if: event.late", "if: event.lat", "did you mean `late`?"),
        ("with: { count:", "with: { cuont:", "did you mean `count`?"),
        ('"{{ rows | length }}"', "many", "whole number"),
        ('"{{ rows | length }}"', "{{ rows | length }}", "quote"),
        ("rows | length", "rows | lenght", "did you mean `length`?"),
        ("late_{{ params.carrier }}", "late_{{ params.carier }}", "did you mean `carrier`?"),
        ("late_{{ params.carrier }}", "late_{{ param.carrier }}", "did you mean `params`?"),
        ("late_{{ params.carrier }}", "late_{{ params.carrier }", "brackets"),
        ("WHERE arrived > promised", "WHERE arived > promised", "did you mean `arrived`?"),
        ("AND arrived > promised", "AND arrived > promissed", "did you mean `promised`?"),
        ("FROM input", "FROM inptu", "did you mean `input`?"),
        ("count(*) AS late", "cuont(*) AS late", "did you mean COUNT?"),
        ("GROUP BY carrier", "GROUP carrier", "BY"),
        ("      - save: deliveries", "     - save: deliveries", "indent"),
        ("      - save: deliveries", "\t- save: deliveries", "spaces"),
        ("      - save: deliveries", "        save: deliveries", "`- save:`"),
        ("when: { run: import_deliveries }", "when: { run: import_delivery }", "did you mean `import_deliveries`?"),
        ("snapshots: { deliveries: 8 }", "snapshots: { delivereis: 8 }", "did you mean `deliveries`?"),
    ],
    "region-exports": [
        ("item.region", "item.regoin", "did you mean `region`?"),
        ("sum(amount)", "sum(amout)", "did you mean `amount`?"),
        ("export: out/summary.csv", "export: out/summary.cvs", "csv"),
    ],
    "looping-validation": [
        ("column: customer", "column: custmer", "did you mean `customer`?"),
        ("kilos BETWEEN", "kilo BETWEEN", "did you mean `kilos`?"),
        ("not_null: true", "notnull: true", "did you mean `not_null`?"),
        (r"'^\d{5}$'", r"'^(\d{5}$'", "unclosed group"),
        ("from: next.rest", "from: next.rset", "did you mean `rest`?"),
        ("steps.next.row_count", "steps.nxet.row_count", "did you mean `next`?"),
        ("steps.next.row_count", "steps.next.rowcount", "did you mean `row_count`?"),
        ("ruleset: shipment, by: depot", "ruleset: shipment, by: depto", "did you mean `depot`?"),
        ("ruleset: shipment }", "ruleset: shipments }", "did you mean `shipment`?"),
        ("          by: depot", "          by: deopt", "did you mean `depot`?"),
        ("SELECT * FROM checked.by_rule", "SELECT passrate FROM checked.by_rule", "did you mean `pass_rate`?"),
    ],
    "join": [
        ("within: 7d", "within: a week", "30s"),
        ("key: event.month", "key: event.moth", "did you mean `month`?"),
        ("c.route = r.route", "c.rout = r.route", "did you mean `route`?"),
        ("filter: month = {{ params.month }}", "filter: month LIKE '{{ params.month }}%'", "||"),
    ],
    "morning-report": [
        ("Europe/Dublin", "Europe/Dubiln", "did you mean `Europe/Dublin`?"),
        ("0 7 * * *", "0 7 * *", "minute"),
        ("tls: none", "tls: off", "`none`"),
        ("attribute='kg'", "attribute='kgs'", "did you mean `kg`?"),
        ("ORDER BY kg DESC", "ORDER BY landing DESC", "did you mean `landings`?"),
        ('once_per: "{{ run.date }}"', 'once_per: "{{ run.day }}"', "`date`"),
    ],
    "reconcile": [
        ("key: reference", "key: refrence", "did you mean `reference`?"),
        ("default: 0.01", "default: a cent", "number"),
        ("diff.removed", "diff.remove", "did you mean `removed`?"),
    ],
    "supplier-statements": [("s.email FROM", "s.emial FROM", "did you mean `email`?")],
    "watched-folder": [
        ("{ path: path, warehouse: string }", "{ path: pth, warehouse: string }", "did you mean `path`?")
    ],
    "failure-alert": [("attempts: 10", "attempts: ten", "whole number")],
}

# Slips that show where the two ends meet, and not where they were typed. The last text marks that line.
MISMATCHES = [
    (
        "region-exports",
        "          by: region",
        "        by: region",
        "indentation here and just above",
        "    steps:\n            #",
    ),
    ("event-chain", "count(*) AS late", "count(*) AS lates", "row.lates", "- fire: { event: carrier_late"),
    (
        "event-chain",
        "params: { carrier: string }",
        "params: { carrier: string, late: date }",
        "is int",
        "chase_carrier:",
    ),
    ("watched-folder", "stock_{warehouse}.csv", "stock_{warehose}.csv", "`warehose`", "take_count:"),
]


def plant(project, old, new, file="eddy.yaml"):
    """Gives the line."""
    line = line_of(project, old, file)
    project.write(file, (project.folder / file).read_text().replace(old, new, 1))
    return line


@pytest.mark.parametrize(
    ("name", "old", "new", "fix"),
    [pytest.param(name, *slip, id=slip[1].strip(" ")) for name, slips in SLIPS.items() for slip in slips],
)
def test_slip(project, name, old, new, fix):
    line = plant(copy(name, project), old, new)
    errors = [problem for problem in problems(project, code=2) if problem["severity"] == "error"]
    assert [(error["file"], error["line"]) for error in errors] == [("eddy.yaml", line)], errors
    assert fix in errors[0]["text"]


@pytest.mark.parametrize(("name", "old", "new", "fix", "place"), MISMATCHES)
def test_mismatch(project, name, old, new, fix, place):
    plant(copy(name, project), old, new)
    found = [problem for problem in problems(project, code=2) if problem["line"] == line_of(project, place)]
    assert any(fix in problem["text"] for problem in found), found


def test_slip_in_a_template_file(project):
    line = plant(copy("supplier-statements", project), "params.month", "params.moth", "statement.html")
    (error,) = problems(project, code=2)
    assert (error["file"], error["line"]) == ("statement.html", line) and "`month`" in error["text"]


def test_slips_are_reported_together_and_shown_in_place(project):
    copy("region-exports", project)
    lines = [plant(project, "sum(amount)", "sum(amout)"), plant(project, "summary.csv", "{{ run.dat }}.csv")]
    found = problems(project, code=2)
    assert [problem["line"] for problem in found] == lines
    source = (project.folder / "eddy.yaml").read_text().splitlines()[lines[0] - 1]
    assert source[found[0]["column"] - 1 :].startswith("amout")
    shown = project.eddy("check", code=2).stderr
    assert f"eddy.yaml:{lines[0]}:{found[0]['column']}" in shown and source.strip() in shown
