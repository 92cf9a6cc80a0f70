"""A loop that looks into a large table gets an index after some iterations, and the same answers as before it."""

import json
import random

import pytest
from sql_harness import Answer, Table, difference, open_duckdb

GROUPS = 8
QUERIES = [
    "SELECT i.id, b.id AS other FROM input i JOIN big b ON i.{key} = b.{key}",
    "SELECT i.id, b.id AS other FROM big b JOIN input i ON i.{key} = b.{key} AND i.day <= b.day",
    "SELECT i.id, b.id AS other FROM input i LEFT JOIN big b ON i.{key} = b.{key} AND i.day = b.day",
    "SELECT i.id, b.id AS other FROM big b RIGHT JOIN input i ON i.{key} IS NOT DISTINCT FROM b.{key}",
    "SELECT COUNT(*) AS id, COUNT(i.id) AS other FROM input i FULL JOIN big b ON i.{key} = b.{key}",
    "SELECT i.id, b.id AS other FROM input i JOIN big b ON i.{key} = b.{key} WHERE b.id % 3 != 0",
    "SELECT i.id, b.id AS other FROM big b, input i WHERE i.{key} IS NOT DISTINCT FROM b.{key} AND b.id > 700",
    "SELECT i.id, b.id AS other FROM input i JOIN big b ON i.n = b.price",
    "SELECT i.id, b.id AS other FROM input i JOIN big b ON i.price = b.n",
    "SELECT id, {key} IN (SELECT {key} FROM big) AS other FROM input",
    "SELECT id, n + 5000 NOT IN (SELECT id FROM big) AS other FROM input",
    "SELECT id, (SELECT SUM(b.id) FROM big b WHERE b.{key} = i.{key}) AS other FROM input i",
]


def table(chance, height):
    def row(number):
        n, day = chance.randrange(900), f"2026-03-{chance.randint(10, 12)}"
        values = [n, f"{n}.{chance.choice(['0', '00', '5'])}", f"é{n}"]
        return [number, number % GROUPS, day, *(None if chance.random() < 0.1 else value for value in values)]

    columns = "id BIGINT, g BIGINT, day DATE, n BIGINT, price DECIMAL(18,2), word VARCHAR"
    return Table(columns, [row(number) for number in range(height)])


def results(project, steps, kept):
    """What `steps` give for each group of `small`, with `big` the rows of `whole` that are `kept`."""
    chance = random.Random(1)
    database = open_duckdb(project, {"small": table(chance, 5 * GROUPS), "whole": table(chance, 2000)})
    database.execute(f"CREATE VIEW big AS SELECT * FROM whole {kept}")
    flow = [
        {"id": "whole", "read": "whole.csv"},
        {"id": "big", "sql": f"SELECT * FROM whole {kept}"},
        {"for_each": {"by": "day", "steps": [{"save": "known"}]}},
        {"read": "small.csv"},
        {"for_each": {"by": "g", "concurrency": 1, "steps": [*steps, {"export": "out/{{ item.g }}.json"}]}},
    ]
    project.write(
        "eddy.yaml", json.dumps({"snapshots": {"known": {"batches": "multi"}}, "workflows": {"each": {"steps": flow}}})
    )
    project.eddy("run", "each")
    for group in range(GROUPS):
        database.execute(f"CREATE OR REPLACE VIEW input AS SELECT * FROM small WHERE g = {group}")
        records = json.loads((project.folder / f"out/{group}.json").read_bytes())
        yield database, Answer([(record["id"], record["other"]) for record in records])


@pytest.mark.parametrize("kept", ["", "WHERE id % 4 != 0 ORDER BY day DESC"], ids=["whole", "picked"])
@pytest.mark.parametrize(
    "query", sorted({query.format(key=key) for query in QUERIES for key in ("n", "price", "word")})
)
def test_queries(project, query, kept):
    for database, answer in results(project, [{"sql": query}], kept):
        assert difference(answer, database.execute(query).fetchall(), is_ordered=False) is None


@pytest.mark.parametrize("key", ["n", "price", "word"])
def test_in_snapshot(project, key):
    steps = [
        {"validate": {"rules": {"known": {"column": key, "in_snapshot": {"snapshot": "known"}}}}},
        {"derive": {"other": "failed_rules IS NULL"}},
    ]
    expected = f"SELECT id, COALESCE({key} IN (SELECT {key} FROM big), false) FROM input ORDER BY id"
    for database, answer in results(project, steps, ""):
        assert difference(answer, database.execute(expected).fetchall(), is_ordered=True) is None


def test_a_filter_names_its_own_row_in_a_subquery(project):
    condition = "EXISTS (SELECT 1 FROM big WHERE big.word = input.word)"
    steps = [{"filter": condition}, {"derive": {"other": "input.n + 1"}}]
    for database, answer in results(project, steps, ""):
        expected = database.execute(f"SELECT id, n + 1 FROM input WHERE {condition} ORDER BY id").fetchall()
        assert difference(answer, expected, is_ordered=True) is None


def test_a_load_sees_each_batch_that_the_loop_has_added(project):
    count = "SELECT COUNT(*) AS id, MAX(g) FILTER (WHERE id < 0) AS other FROM input"
    steps = [{"derive": {"id": "-1"}}, {"save": "known"}, {"load": "known"}, {"sql": count}]
    found = [answer.rows for _, answer in results(project, steps, "")]
    assert found == [[(2000 + 5 * (group + 1), group)] for group in range(GROUPS)]
