"""A bound value stays data, whatever it holds."""

import json
from decimal import Decimal

from sql_harness import run_steps

NAMES = [
    "O'Brien",
    "C:\\new\\",
    "\\'",
    "x' OR '1'='1",
    "'; SELECT 1 --",
    "/* a",
    "$1",
    "50%",
    "a\nb",
    'say "hi"',
    "Zoë",
]
PEOPLE = json.dumps([{"id": at, "name": name, 'odd "one"': -at} for at, name in enumerate([*NAMES, None])])
NAMELESS = len(NAMES)


def ask(project, steps, **variables):
    answers = run_steps(project, {"people.json": PEOPLE}, steps, variables)
    return [answer.error or [row[0] for row in answer.rows] for answer in answers]


def test_text_matches_itself_alone(project):
    for at, name in enumerate(NAMES):
        value = f"{{{{ vars.names[{at}] }}}}"
        steps = [
            f"SELECT id FROM people WHERE name = {value}",
            f"SELECT id FROM people WHERE name = '{value}' -- not {value}",
            {"from": "people", "filter": f"name = {value}"},
            {"from": "people", "split": {"where": f"name = {value}"}},
            {"derive": {"id": f"'<' || {value} || '>'"}},
        ]
        assert ask(project, steps, names=NAMES) == [[at]] * 4 + [[f"<{name}>"]]


def test_a_value_that_looks_like_a_template_is_not_rendered_again(project):
    steps = ["SELECT '{' || '{ 1 + 1 }' || '}' AS text", "SELECT {{ rows[0].text }}"]
    assert ask(project, steps)[1] == ["{{ 1 + 1 }}"]


def test_a_list_binds_for_in(project):
    conditions = [
        "name IN {{ vars.names }}",
        "name IN ({{ vars.names[:2] }})",
        "id IN {{ [1, 3] }}",
        "id IN (0, {{ [2] }}, {{ 4 }})",
        "id IN {{ [] }}",
        "name NOT IN {{ [] }}",
        "id NOT IN {{ [1, none] }}",
    ]
    found = ask(project, [f"SELECT id FROM people WHERE {condition}" for condition in conditions], names=NAMES)
    assert found == [list(range(NAMELESS)), [0, 1], [1, 3], [0, 2, 4], [], list(range(NAMELESS + 1)), []]
    assert "x IN {{ list }}" in ask(project, ["SELECT id = {{ [1] }} FROM people"])[0]


def test_null_binds_as_null(project):
    steps = [
        "SELECT id FROM people WHERE name = {{ vars.nothing }}",
        "SELECT id FROM people WHERE name IS NOT DISTINCT FROM {{ vars.nothing }}",
        "SELECT id FROM people WHERE name IS NOT DISTINCT FROM '{{ vars.nothing }}'",
        "SELECT COUNT(*) FROM people WHERE {{ vars.nothing }} IS NULL OR name = {{ vars.nothing }}",
    ]
    assert ask(project, steps, nothing=None) == [[], [NAMELESS], [NAMELESS], [NAMELESS + 1]]


def test_a_value_keeps_its_type(project):
    steps = [
        "SELECT 10 -{{ vars.below }}",
        "SELECT {{ vars.share }} * 3",
        "SELECT NOT {{ vars.truth }}",
        "SELECT {{ run.date }} + 1 - {{ run.date }}",
        "SELECT DATE '2024-01-31' + INTERVAL {{ vars.two }} DAY",
        "SELECT id FROM people ORDER BY id DESC LIMIT {{ vars.two }}",
        "SELECT '{{ vars.two }}'",
    ]
    found = ask(project, steps, below=-5, share=0.1, truth=True, two=2)
    assert found == [[15], [Decimal("0.3")], [False], [1], ["2024-02-02"], [NAMELESS, NAMELESS - 1], ["2"]]


def test_a_value_can_be_part_of_a_group_key(project):
    key = "id // {{ vars.size }}"
    assert ask(project, [f"SELECT {key}, COUNT(*) FROM people GROUP BY {key}"], size=5) == [[0, 1, 2]]


def test_the_identifier_filter_makes_one_name(project):
    steps = [f"SELECT {{{{ vars.names[{at}] | identifier }}}} FROM people WHERE id = 1" for at in range(3)]
    steps.append("SELECT COUNT(*) FROM {{ 'people' | identifier }}")
    names = ['odd "one"', "people.name", 'id" FROM people --']
    odd, dotted, hostile, table = ask(project, steps, names=names)
    assert (odd, dotted, table) == ([-1], [NAMES[1]], [NAMELESS + 1])
    assert hostile.startswith('there is no column `id" FROM people --`')


def test_safe_does_not_put_a_value_into_the_text(project):
    assert ask(project, ["SELECT {{ vars.sql | safe }}"], sql="1 + 1") == [["1 + 1"]]
