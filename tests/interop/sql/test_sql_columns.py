"""Text is never taken for a number, and a column that is only passed through keeps its spelling."""

import json

from sql_harness import run_steps

DIRTY = "id,amount,day\n1,10,03/04/2026\n2,n/a,05/06/2026\n3,2.5,01/02/2026\n4,12 EUR,01/02/2026\n"
HEADER = "id,code,serial,price,mixed,day,moment,flag,note"
LINES = [
    "1,007,12345678901234567890,10.10,1.5,2024-02-29,2024-02-29 08:00:00,TRUE,NA",
    '2,7,98765432109876543210,3.00,2,2024-03-01,2024-03-01 09:30:00,FALSE,"Zoë, Łódź"',
    "3,0100,10000000000000000001,-0.50,0.125,,,,",
]


def test_text_used_as_a_number_shows_the_values_in_the_way(project):
    uses = ["amount + 1", "-amount", "amount > 5", "amount = 10", "amount IN (1, 2)", "amount BETWEEN 1 AND 9"]
    uses += ["SUM(amount)", "AVG(amount) OVER ()", "ROUND(amount)", "COALESCE(amount, 0)", "CAST(amount AS DECIMAL)"]
    steps = [f"SELECT {use} FROM dirty" for use in uses]
    steps += [
        "SELECT 1 FROM dirty a JOIN dirty b ON a.id = b.amount",
        "SELECT SUM(amount) FROM dirty WHERE id = 1",
        {"from": "dirty", "filter": "amount > 5"},
        {"from": "dirty", "derive": {"twice": "amount * 2"}},
    ]
    for step, answer in zip(steps, run_steps(project, {"dirty.csv": DIRTY}, steps), strict=True):
        assert all(words in (answer.error or "") for words in ["`amount`", '"n/a"', '"12 EUR"', "TRY_CAST"]), step
        assert '"2.5"' not in answer.error


def test_try_cast_gets_past_them(project):
    [answer] = run_steps(project, {"dirty.csv": DIRTY}, ["SELECT SUM(TRY_CAST(amount AS DECIMAL)) FROM dirty"])
    assert answer.rows == [(12.5,)]


def test_dates_that_read_two_ways_are_not_ordered(project):
    queries = [
        "SELECT MAX(day) FROM dirty",
        "SELECT id FROM dirty ORDER BY day",
        "SELECT day > '2026-03-01' FROM dirty",
    ]
    for answer in run_steps(project, {"dirty.csv": DIRTY}, queries):
        assert '"03/04/2026"' in answer.error and "date_format" in answer.error


def test_columns_that_pass_through_are_exported_as_written(project):
    queries = [
        "SELECT * FROM source",
        f"SELECT {HEADER} FROM source WHERE price * 2 < 100 AND mixed > 0",
        "SELECT * FROM (SELECT * FROM source ORDER BY price) q ORDER BY id LIMIT 9",
        "SELECT DISTINCT * FROM source ORDER BY id",
        f"SELECT {HEADER} FROM source GROUP BY {HEADER} ORDER BY id",
        "SELECT b.* FROM source a LEFT JOIN source b ON a.price = b.price ORDER BY b.id",
        "SELECT * FROM source JOIN (SELECT id FROM source) q USING (id) ORDER BY id",
        "SELECT * FROM source WHERE id = 1 UNION ALL SELECT * FROM source WHERE id > 1",
        "SELECT * FROM source UNION SELECT * FROM source ORDER BY id",
        "WITH c AS (SELECT *, SUM(mixed) OVER (ORDER BY day) AS s FROM source) SELECT * EXCLUDE (s) FROM c ORDER BY id",
    ]
    actions = [{"sql": query} for query in queries]
    actions += [{"filter": "mixed > 0"}, {"split": {"where": "price < 100"}}, {"derive": {"id": "id + 0"}}]
    steps = [{"id": "source", "read": "source.csv"}]
    for at, action in enumerate(actions):
        steps += [{"from": "source", **action}, {"export": f"{at}.csv"}]
    project.write("source.csv", "\n".join([HEADER, *LINES, ""]))
    project.define(json.dumps({"name": "sql", "workflows": {"copy": {"steps": steps}}})).eddy("run", "copy")
    for at, action in enumerate(actions):
        assert (project.folder / f"{at}.csv").read_text("utf-8-sig").splitlines() == [HEADER, *LINES], action
