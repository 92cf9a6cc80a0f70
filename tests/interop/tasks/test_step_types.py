"""Users' own actions and task types."""

import pytest
from flows import HOSTILE, NO_DEBT, UNCHANGED, param, sql, transaction

CHECKED_TASK = """/*
type: own
description: Sets the stock.
inputs: []
note: by night
outputs:
  - name: stock
    validation_queries: [SELECT * FROM stock WHERE units < 0]
*/
UPDATE stock SET units = UNITS
"""
WITH_EDDYS_CONNECTION = "def run(context): context['conn'].execute(context['text'])"
WITH_ITS_OWN_CONNECTION = """
    import psycopg, sqlite3
    def run(context):
        url = context["SHOP"]
        with sqlite3.connect(url[9:]) if url.startswith("sqlite") else psycopg.connect(url) as conn:
            conn.execute(context["text"].partition("*/")[2].strip())
            context["check_outputs"](conn)
    """
AS_STEPS = [transaction({"sql": {"file": "$task", "connection": "DATABASE_URL"}}, connection="DATABASE_URL")]


@pytest.fixture
def own(flow):
    """Declares the type `own`, from Python code or from steps."""

    def declare(work, **keys):
        how = (
            {"python": flow.python(work, "types/own.py")["python"]["file"]}
            if isinstance(work, str)
            else {"steps": work}
        )
        flow.sections["step_types"] = {"own": how | keys}

    return declare


def test_python_type_gets_fields_and_parameters(flow, own):
    flow.environment["REGION"] = "north"
    fields = {"text": "string", "count": param("int", 3), "day": param("date", "2027-01-31")}
    code = "def run(context): return [repr(context['fields']), context['REGION'], context['text'], context['outputs']]"
    own(code, fields=fields, parameters=["REGION"])
    value = flow.value({"own": "{{ params.text }}"}, params={"text": param("string", HOSTILE)})
    assert value == [f"{{'text': {HOSTILE!r}, 'count': 3, 'day': datetime.date(2027, 1, 31)}}", "north", None, []]


@pytest.mark.parametrize(
    "work",
    [
        "def run(context, rows): return [row for row in rows if row['n'] >= context['fields']['least']]",
        [{"filter": "n >= {{ params.least }}"}],
    ],
)
def test_type_takes_and_gives_a_table(flow, own, work):
    own(work, fields={"least": "int"})
    assert flow.rows(flow.csv("n\n1\n2\n3\n"), {"own": 2}, {"own": {"least": "{{ 1 + 2 }}"}}) == [{"n": 3}]
    assert "least" in flow.error(flow.csv("n\n1\n"), {"own": "{{ 'many' }}"})


@pytest.mark.parametrize(
    "step, named",
    [
        ({"own": {"lest": 1}}, "`least`"),
        ({"own": {}}, "`least`"),
        ({"own": "many"}, "many"),
        ({"own": {"least": 1, "unit": "stone"}}, "kg"),
        ({"onw": 1}, "`own`"),
    ],
)
def test_fields_are_checked(flow, own, step, named):
    own("def run(context): pass", fields={"least": "int", "unit": param("string", "kg", one_of=["kg", "t"])})
    assert named in flow.problems(step)


def test_faulty_types(flow, own):
    own([{"own": {}}])
    assert "itself" in flow.problems({"sql": "SELECT 1"})
    own([sql("SELECT 1")])
    assert "`db`" in flow.problems({"sql": "SELECT 1"})
    flow.sections["step_types"] = {"read": {"steps": [{"sql": "SELECT 1"}]}, "lost": {"python": "lost.py"}}
    problems = flow.problems({"sql": "SELECT 1"})
    assert "`read`" in problems and "lost.py" in problems


def test_missing_variable_fails_before_any_step(flow, own):
    own([{"shell": {"run": "true", "env": {"R": "{{ env.REGION }}"}}}], parameters=["REGION"])
    assert "REGION" in flow.error({"shell": "touch ran"}, {"own": {}})
    assert not (flow.folder / "ran").exists()


@pytest.mark.parametrize(
    "work, variable",
    [(WITH_EDDYS_CONNECTION, "DATABASE_URL"), (WITH_ITS_OWN_CONNECTION, "SHOP"), (AS_STEPS, "DATABASE_URL")],
    ids=["conn", "check_outputs", "steps"],
)
def test_task_of_the_type_is_checked_before_its_commit(flow, database, own, work, variable):
    flow.environment[variable] = database.url
    own(work, parameters=[variable], fields={"note": "string"})
    flow.project.write("tasks/set.sql", CHECKED_TASK.replace("UNITS", "-1"))
    assert "rope" in flow.error(tasks="tasks")
    assert database.stock() == UNCHANGED
    flow.project.write("tasks/set.sql", CHECKED_TASK.replace("UNITS", "1"))
    flow.run(tasks="tasks")
    assert database.stock() == [("buoy", 1), ("rope", 1)]


def test_steps_see_the_tasks_text(flow, own):
    own([{"sql": "SELECT {{ params.text }} AS text"}, {"export": "text.json"}])
    flow.project.write("tasks/t.sql", "-- type: own\n-- description: d\n-- inputs: []\nNOT {{ rendered")
    flow.run(tasks="tasks")
    assert "NOT {{ rendered" in (flow.folder / "text.json").read_text()


def test_outputs_cannot_go_unchecked(flow, own):
    own("def run(context): pass")
    assert "check_outputs" in flow.error({"own": {"outputs": NO_DEBT}})
    own([{"sql": "SELECT 1"}])
    assert "transaction" in flow.problems({"own": {"outputs": NO_DEBT}})
