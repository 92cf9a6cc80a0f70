"""Generated queries give DuckDB's answer. A refusal is a failure. SQL_SEEDS=1,2,3 tries other seeds."""

import os
import random

import pytest
from sql_data import tables
from sql_expressions import spellings
from sql_harness import as_parquet, ask_eddy, difference, open_duckdb, run_steps
from sql_queries import Generator, is_ordered

SEEDS = [int(seed) for seed in os.environ.get("SQL_SEEDS", "1").split(",")]
FAMILIES = {
    "expression": 100,
    "join": 120,
    "group": 100,
    "window": 120,
    "subquery": 100,
    "reused": 120,
    "combination": 80,
    "order": 60,
}


# A CSV column is parsed from its text when needed, and a Parquet column is typed from the start.
pytestmark = [pytest.mark.parametrize("seed", SEEDS), pytest.mark.parametrize("source", ["csv", "parquet"])]


def check(project, source, seed, queries):
    data, pairs = tables(seed), [spellings(query) for query in queries]
    database, asked = open_duckdb(project, data), [ours for ours, _ in pairs]
    if source == "csv":
        answers = ask_eddy(project, data, asked)
    else:
        answers = run_steps(project, {f"{name}.parquet": as_parquet(project, database, name) for name in data}, asked)
    failures, with_rows = [], 0
    for (ours, theirs), answer in zip(pairs, answers, strict=True):
        expected = database.execute(theirs).fetchall()
        with_rows += bool(expected)
        if found := difference(answer, expected, is_ordered(ours)):
            failures.append(f"{ours}\n    {found}")
    if failures:
        pytest.fail(f"{len(failures)} of {len(pairs)} queries differ:\n" + "\n".join(failures), pytrace=False)
    assert with_rows > len(pairs) / 2


def test_every_operator_and_function(project, source, seed):
    check(project, source, seed, Generator(random.Random(seed)).every_form())


def test_every_aggregate_also_over_no_values(project, source, seed):
    check(project, source, seed, Generator(random.Random(seed)).every_aggregate())


@pytest.mark.parametrize("family", FAMILIES)
def test_generated_queries(project, family, source, seed):
    generate = getattr(Generator(random.Random(f"{family} {seed}")), family)
    check(project, source, seed, [generate() for _ in range(FAMILIES[family])])
