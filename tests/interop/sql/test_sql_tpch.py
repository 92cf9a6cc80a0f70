"""The 22 query shapes of TPC-H give DuckDB's rows, in its order."""

from pathlib import Path

from sql_harness import ask_eddy, difference, open_duckdb
from tpch_data import tables

QUERIES = Path(__file__).with_name("tpch_queries.sql").read_text().split(";")[:-1]


def test_all_22_agree_with_duckdb(project):
    data = tables(orders=1500)
    answers = ask_eddy(project, data, QUERIES)
    database = open_duckdb(project, data)
    differences = {}
    for number, query, answer in zip(range(1, 23), QUERIES, answers, strict=True):
        expected = database.execute(query).fetchall()
        assert expected and None not in expected[0], f"the data leaves query {number} with nothing to show"
        if found := difference(answer, expected, is_ordered=True):
            differences[number] = found
    assert differences == {}
