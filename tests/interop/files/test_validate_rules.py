"""`validate`: rules, groups, rulesets and results."""

from decimal import Decimal

import pytest
from file_steps import cells, column, failure, mistake, run, source, tables

ORDERS = """id,country,email,qty,amount
1,DE,a@example.test,5,10.00
2,DE,no address,0,30.00
3,FR,c@example.test,,50.00
3,FR,,7,10.00
4,,e@example.test,9,0.00
"""
RULES = {
    "email_ok": {"column": "email", "matches": "^[^@ ]+@[^@ ]+$"},
    "sane_qty": "qty BETWEEN 1 AND 1000",
    "one_id": {"column": "id", "unique": True},
}


def steps(project, step, text=ORDERS):
    return [source(project, text), {"id": "checked", "validate": step}]


def output(project, name, step, text=ORDERS, **sections):
    return tables(project, steps(project, step, text), [f"checked{name}"], **sections)[0]


def passes(project, step, text=ORDERS, **sections):
    return [reasons is None for reasons in column(output(project, "", step, text, **sections), "failed_rules")]


def test_outputs(project):
    names = ["checked", "checked.passed", "checked.failed", "checked.by_rule"]
    every, passed, failed, by_rule = tables(project, steps(project, {"rules": RULES}), names)
    assert column(every, "failed_rules") == [None, "email_ok, sane_qty", "sane_qty, one_id", "email_ok, one_id", None]
    assert column(passed, "id") == [1, 4] and "failed_rules" not in passed[0]
    assert failed == every[1:4]
    assert by_rule == [{"rule": rule, "passed": 3, "failed": 2, "pass_rate": Decimal("0.6")} for rule in RULES]


@pytest.mark.parametrize(
    "rule, expected",
    [
        ({"column": "qty", "not_null": True}, [1, 1, 0, 1, 1]),
        ({"column": ["qty", "email"], "not_null": True}, [1, 1, 0, 0, 1]),
        ({"column": "email", "unique": True}, [1, 1, 1, 0, 1]),
        ({"column": ["id", "amount"], "unique": True}, [1, 1, 1, 1, 1]),
        ({"column": "Country", "one_of": ["DE", "NL"]}, [1, 1, 0, 0, 0]),
        ({"column": "amount", "one_of": [10, 0]}, [1, 0, 0, 1, 1]),
        ({"column": "country", "one_of": "{{ vars.countries }}"}, [0, 0, 1, 1, 0]),
        ({"column": "amount", "matches": r"^\d\d\.00$"}, [1, 1, 1, 1, 0]),
        ({"column": "id", "unique": True, "one_of": [1, 3]}, [1, 0, 0, 0, 0]),
        ("qty <> 5", [0, 1, 0, 1, 1]),
        ("qty IS NULL OR qty > {{ vars.least }}", [0, 0, 1, 1, 1]),
    ],
    ids=str,
)
def test_rules(project, rule, expected):
    assert passes(project, {"rules": {"rule": rule}}, vars={"countries": ["FR"], "least": 5}) == expected


def test_codes_are_compared_as_text(project):
    text = "code\n007\n7\n07\n"
    assert passes(project, {"rules": {"once": {"column": "code", "unique": True}}}, text) == [1, 1, 1]
    assert passes(project, {"rules": {"known": {"column": "code", "one_of": ["7"]}}}, text) == [0, 1, 0]


def test_results_by_a_column(project):
    rows = output(project, ".by_rule", {"by": "country", "rules": {"sane_qty": RULES["sane_qty"]}})
    assert list(rows[0]) == ["country", "rule", "passed", "failed", "pass_rate"]
    assert cells(rows) == [("DE", "sane_qty", 1, 1, 0.5), ("FR", "sane_qty", 1, 1, 0.5), (None, "sane_qty", 1, 0, 1)]


def test_unique_holds_within_each_value_of_by(project):
    step = {"by": "shop", "rules": {"one_id": RULES["one_id"]}}
    assert passes(project, step, "shop,id\na,1\nb,1\nb,2\nb,2\n") == [1, 1, 0, 0]


def test_groups_thresholds_and_weights(project):
    groups = {
        "at_the_mark": {"rules": ["email_ok"], "pass_at": 0.6},
        "between": {"rules": ["email_ok"], "pass_at": 0.9, "fail_below": 0.6},
        "below": {"rules": ["email_ok"], "pass_at": 0.9, "fail_below": 0.61},
        "together": {"rules": ["email_ok", "sane_qty"]},
        "weighed": {"rules": ["sane_qty"], "weight": "amount", "pass_at": 0.5, "fail_below": 0.1},
    }
    rows = output(project, ".by_rule_group", {"rules": RULES, "groups": groups})
    assert list(rows[0]) == ["rule_group", "passed", "failed", "pass_rate", "status"]
    assert cells(rows) == [
        ("at_the_mark", 3, 2, Decimal("0.6"), "green"),
        ("between", 3, 2, Decimal("0.6"), "amber"),
        ("below", 3, 2, Decimal("0.6"), "red"),
        ("together", 2, 3, Decimal("0.4"), "red"),
        ("weighed", 3, 2, Decimal("0.2"), "amber"),
    ]


def test_a_weighted_rate_exactly_at_the_threshold_is_green(project):
    step = {"rules": {"ok": "ok"}, "groups": {"all": {"rules": ["ok"], "weight": "amount", "pass_at": 0.8}}}
    [row] = output(project, ".by_rule_group", step, "ok,amount\ntrue,0.70\ntrue,0.10\nfalse,0.20\n")
    assert (row["pass_rate"], row["status"]) == (Decimal("0.8"), "green")


def test_groups_by_a_column(project):
    step = {"by": "country", "rules": RULES, "groups": {"qty": {"rules": ["sane_qty"], "weight": "amount"}}}
    rows = output(project, ".by_rule_group", step)
    assert [(row["country"], row["status"]) for row in rows] == [("DE", "red"), ("FR", "red"), (None, None)]
    assert rows[0]["pass_rate"] == 0.25


def test_a_negative_weight(project):
    step = {"rules": {"ok": "id > 0"}, "groups": {"all": {"rules": ["ok"], "weight": "amount"}}}
    export = {"from": "checked.by_rule_group", "export": "out.csv"}
    assert "-5.00" in failure(project, [*steps(project, step, "id,amount\n1,-5.00\n"), export])


def test_fail_below(project):
    run(project, steps(project, {"rules": RULES, "fail_below": 0.4}))
    error = failure(project, steps(project, {"rules": RULES, "fail_below": 0.41}))
    assert "2 of 5 rows pass (`email_ok` fails 2, `sane_qty` fails 2, `one_id` fails 2)" in error


def test_no_rows_have_no_pass_rate(project):
    header, step = ORDERS.split("\n")[0], {"rules": RULES, "groups": {"all": {"rules": list(RULES)}}}
    assert cells(output(project, ".by_rule", step, header)) == [(rule, 0, 0, None) for rule in RULES]
    assert cells(output(project, ".by_rule_group", step, header)) == [("all", 0, 0, None, None)]
    assert output(project, ".by_rule", step | {"by": "country"}, header) == []
    assert "there are no rows" in failure(project, steps(project, step | {"fail_below": 0}, header))


def test_a_shared_ruleset_with_renames(project):
    project.write(
        "rules/contact.yaml",
        """
        rulesets:
          contact:
            rules:
              has_address: { column: address, not_null: true }
              positive: qty > 0
            groups:
              reach: { rules: [has_address], pass_at: 0.8 }
        """,
    )
    step = {"ruleset": "contact", "columns": {"address": "email", "qty": "amount"}, "rules": {"own": "qty > 0"}}
    names = ["checked", "checked.by_rule_group"]
    rows, groups = tables(project, steps(project, step), names, include=["rules/*.yaml"])
    assert column(rows, "failed_rules") == [None, "own", "own", "has_address", "positive"]
    assert list(rows[0]) == ["id", "country", "email", "qty", "amount", "failed_rules"]
    assert cells(groups) == [("reach", 4, 1, Decimal("0.8"), "green")]


def test_renames_can_swap_columns_and_reach_a_weight(project):
    ruleset = {"rules": {"rising": "a < b"}, "groups": {"all": {"rules": ["rising"], "weight": "worth"}}}
    step = {"ruleset": "order", "columns": {"a": "b", "b": "a", "worth": "amount"}}
    text = "a,b,amount\n2,1,3\n1,2,1\n"
    assert passes(project, step, text, rulesets={"order": ruleset}) == [1, 0]
    assert output(project, ".by_rule_group", step, text, rulesets={"order": ruleset})[0]["pass_rate"] == 0.75


def test_in_snapshot(project):
    snapshots = {"countries": {"batches": "single", "columns": {"country": "string", "code": "string"}}}
    same_name = {"rules": {"known": {"column": "country", "in_snapshot": "countries"}}}
    named = {"rules": {"known": {"column": "country", "in_snapshot": {"snapshot": "countries", "column": "code"}}}}
    assert passes(project, same_name, snapshots=snapshots) == [0] * 5
    project.eddy("snapshots", "import", "countries", project.write("known.csv", "country,code\nDE,FR\n,NL\n"))
    assert passes(project, same_name, snapshots=snapshots) == [1, 1, 0, 0, 0]
    assert passes(project, named, snapshots=snapshots) == [0, 0, 1, 1, 0]


@pytest.mark.parametrize(
    "ruleset, name, good, bad",
    [
        (
            "eddy_email",
            "email",
            ["desk@example.test", "a.b+c@mail.example.test", "büro@bücher.test"],
            ["desk", "desk@example", "a..b@example.test", "a b@example.test", "a@-example.test", "a@example.test\n"],
        ),
        ("eddy_name", "name", ["Saint-Étienne", "L'Aquila", "St. Gallen", "東京"], ["R2", "<b>", " Cork", "a@b", ""]),
        ("eddy_blocked_words", "text", ["a contest", "testing", "axb"], ["a TEST.", "test", "see a.b now"]),
    ],
)
def test_bundled_rulesets(project, ruleset, name, good, bad):
    text = "id,value\n" + "".join(f'1,"{value}"\n' for value in good + bad)
    step = {"ruleset": ruleset, "columns": {name: "value"}}
    assert passes(project, step, text, vars={"blocked_words": ["test", "a.b"]}) == [1] * len(good) + [0] * len(bad)


def test_a_missing_column_names_the_rule(project):
    error = failure(project, steps(project, {"rules": {"has_mail": {"column": "emial", "not_null": True}}}))
    assert "rule `has_mail`" in error and "did you mean `email`?" in error


@pytest.mark.parametrize(
    "step, words",
    [
        ({"rules": {"a": {"column": "id"}}}, "this rule tests nothing"),
        ({"rules": {"a": {"column": "id", "matches": "("}}}, "not a regular expression"),
        ({"rules": RULES, "groups": {"all": {"rules": ["emial_ok"]}}}, "email_ok"),
        ({"ruleset": "eddy_emial"}, "eddy_email"),
        ({"rules": RULES, "fail_below": 90}, "0 to 1"),
    ],
)
def test_wrong_definitions(project, step, words):
    assert words in mistake(project, steps(project, step))
