"""Queries that are easy to get wrong and that the generator seldom writes. PostgreSQL and DuckDB agree on each."""

import pytest
from sql_data import tables
from sql_harness import Table, ask_eddy, difference, open_duckdb

CORNERS = {
    "precedence": [
        "SELECT 'a' || 1 + 2, 1 + 2 || 'a', 'a' || 2 * 3, 'a' || 'b' = 'ab', 'a' || 'b' LIKE 'a' || '%'",
        "SELECT id FROM t WHERE ok IS DISTINCT FROM TRUE AND k = 1",
        "SELECT id FROM t WHERE n > 0 AND k IS NOT DISTINCT FROM 1 OR id = 2",
        "SELECT id FROM t WHERE NOT k IS DISTINCT FROM n + 1 AND id > 2 OR id = 1",
        "SELECT t.id, u.id FROM t LEFT JOIN u ON t.ok IS NOT DISTINCT FROM u.ok AND t.k = u.k",
    ],
    "text constants": [
        "SELECT id FROM t WHERE k = '01'",
        "SELECT id FROM t WHERE EXTRACT(MONTH FROM d) IN ('01', '02')",
        "SELECT id, d = '2024-01-31 10:00:00', d < '2024-01-31 10:00:00' FROM t",
        "SELECT CAST('2024-01-01 23:00:00-05:00' AS DATE), CAST('2024-01-01 10:00:00+02:00' AS TIMESTAMP)",
        "SELECT id, COALESCE(d, '2020-01-01'), price = '1.5', ok = 'true', ts > '2024-01-31' FROM t",
    ],
    "group keys": [
        "SELECT t.k + 1 FROM t GROUP BY k + 1",
        "SELECT k + 1 FROM t GROUP BY (k + 1)",
        "SELECT UPPER(TAG) FROM t GROUP BY upper(tag)",
        "SELECT t.k, COUNT(*) FROM t JOIN u USING (k) GROUP BY k",
        "SELECT k, COUNT(*) FROM t LEFT JOIN u USING (k) GROUP BY t.k",
        "SELECT k, RANK() OVER w FROM t GROUP BY k WINDOW w AS (ORDER BY SUM(id))",
    ],
    "no rows": [
        "SELECT LEAD(1.5, 1, 0) OVER (ORDER BY id) FROM blank",
        "SELECT id FROM blank WHERE d + 30 < DATE '2024-01-01'",
        "SELECT id, COALESCE(d + 1, DATE '2024-01-01'), EXTRACT(YEAR FROM d - 1) FROM nil",
        "SELECT (SELECT 1 / COUNT(*) FROM u WHERE u.id = t.id) FROM t WHERE id > 100",
        "SELECT id, k IN (SELECT k FROM blank), k NOT IN (SELECT k FROM blank), k NOT IN (SELECT k FROM nil) FROM t",
        "SELECT 1, COUNT(*) FROM blank GROUP BY 1",
    ],
    "functions": [
        "SELECT LOWER('İ'), LOWER('ΟΔΟΣ')",
        "SELECT CEIL(CAST(1e-20 AS DOUBLE PRECISION)), FLOOR(CAST(-1e-20 AS DOUBLE PRECISION))",
        r"SELECT REGEXP_REPLACE('abc', 'b', '\\')",
        "SELECT 7 % -3, -7 % 3, -7.5 % 2, ROUND(2.5), ROUND(-2.5), ROUND(2.675, 2), ROUND(1250, -2)",
    ],
    "guards": [
        "SELECT id FROM t WHERE n <> 0 AND 10 % n = 0",
        "SELECT k, CASE WHEN k <> 0 THEN SUM(price) / k END FROM t GROUP BY k",
        "SELECT SUM(price / n) FILTER (WHERE n <> 0) FROM t",
    ],
}


@pytest.mark.parametrize("topic", CORNERS)
def test_corners(project, topic):
    data, queries = tables(1), CORNERS[topic]
    answers = ask_eddy(project, data, queries)
    database = open_duckdb(project, data)
    found = [
        (query, difference(answer, database.execute(query).fetchall(), is_ordered=False))
        for query, answer in zip(queries, answers, strict=True)
    ]
    assert [pair for pair in found if pair[1]] == []


def test_a_text_constant_is_a_number_whichever_rows_it_meets(project):
    data = {"t": Table("id BIGINT", [(1,), (2,), (3,)])}
    queries = ["SELECT SUM('5') FROM t WHERE id > 3", "SELECT SUM('5') FILTER (WHERE id > 1) FROM t"]
    answers = ask_eddy(project, data, queries)
    found = [difference(*pair, is_ordered=True) for pair in zip(answers, [[(None,)], [(10,)]], strict=True)]
    assert not any(found), found


def test_every_nan_is_one_value_above_all_numbers(project):
    cells = ["NaN", "1", "-NaN", None, "inf", "-2", "NaN", "-0.0", "0", "-NaN"]
    data = {"t": Table("id BIGINT, x VARCHAR", list(enumerate(cells)))}
    queries = [
        "SELECT id FROM v ORDER BY f, id DESC",
        "SELECT MIN(id), COUNT(*) FROM v GROUP BY f ORDER BY 1",
        "SELECT RANK() OVER (ORDER BY f DESC) FROM v ORDER BY id",
        "SELECT COUNT(*) FROM v a JOIN v b ON a.f = b.f",
        "SELECT MIN(f), MAX(f) = CAST('NaN' AS DOUBLE) FROM v WHERE id IN (1, 2, 5)",
        "SELECT MEDIAN(f) FROM v WHERE id IN (1, 2, 5)",
        "SELECT QUANTILE_CONT(f, 1) = CAST('inf' AS DOUBLE) FROM v WHERE id IN (1, 4)",
        "SELECT COUNT(*) OVER (ORDER BY f RANGE 1 PRECEDING) FROM v ORDER BY id",
        "SELECT COUNT(*) OVER (ORDER BY f DESC RANGE 1 PRECEDING) FROM v ORDER BY id",
    ]
    queries = [f"WITH v AS (SELECT id, CAST(x AS DOUBLE) AS f FROM t) {query}" for query in queries]
    answers, database = ask_eddy(project, data, queries), open_duckdb(project, data)
    for query, answer in zip(queries, answers, strict=True):
        assert difference(answer, database.execute(query).fetchall(), is_ordered=True) is None, query
