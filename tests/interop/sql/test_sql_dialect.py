"""Answers that DuckDB cannot vouch for: Eddy's choices where it differs from PostgreSQL, and functions it lacks."""

from sql_harness import Table, ask_eddy

# Each expression, and its value as text.
CHOICES = {
    "7 / 2": "3.5",
    "-7 // 2": "-3",
    "7.5 // 2": "3",
    "0.1 + 0.2": "0.3",
    "1.10 * 1.10": "1.2100",
    "ROUND(CAST(2.5 AS DOUBLE))": "3",
    "ROUND(CAST(1.005 AS DOUBLE), 2)": "1.01",
    "ROUND(1 / 2, 2)": "0.50",
    "CAST('1.2345' AS DECIMAL)": "1.2345",
    "CAST(12345.678 AS DECIMAL(4, 2))": "12345.68",
    "CAST('abcdef' AS VARCHAR(3))": "abcdef",
    "CAST(3000000000 AS INT)": "3000000000",
    "SUBSTR('abc', -1)": "abc",
    r"'a_b' LIKE 'a\_b'": "false",
    "'abc' ~ 'b'": "true",
    "'Z' < 'a' AND 'z' < 'é'": "true",
    "UPPER('straße')": "STRAßE",
    "INITCAP('éCOLE du-nord')": "École Du-Nord",
    "DATE '2024-01-31' + INTERVAL '1 month'": "2024-02-29",
    "DATE_TRUNC('week', DATE '2024-02-29')": "2024-02-26",
    "EXTRACT(SECOND FROM TIMESTAMP '2024-01-01 10:20:30.5')": "30",
    "TO_TIMESTAMP('31.01.2024 18:05', 'DD.MM.YYYY HH24:MI') = TIMESTAMP('2024-01-31 18:05:00')": "true",
    "HOUR(CAST('2024-01-01T10:00:00+02:00' AS TIMESTAMPTZ))": "8",
    "CURRENT_DATE = TODAY() AND NOW() = CURRENT_TIMESTAMP AND DATE(NOW()) = CURRENT_DATE": "true",
    "(SELECT x FROM (VALUES (NULL), (1), (2)) v (x) ORDER BY x DESC LIMIT 1)": "2",
    "(SELECT COUNT(*) FROM (VALUES (1), (2)) v (code) WHERE code = 'A-12')": "0",
    "(SELECT COUNT_IF(x > 0) FROM (VALUES (1)) v (x) WHERE x > 1)": "0",
}


def test_the_documented_choices(project):
    answers = ask_eddy(project, {}, [f"SELECT CAST({expression} AS TEXT)" for expression in CHOICES])
    found = {query: answer.error or answer.rows[0][0] for query, answer in zip(CHOICES, answers, strict=True)}
    assert found == CHOICES


def test_rows_keep_their_order_where_the_query_leaves_it_open(project):
    table = Table("id BIGINT, k VARCHAR", [(3, "b"), (1, "a"), (4, "b"), (2, "a")])
    queries = {
        "SELECT id FROM t WHERE id > 1": [3, 4, 2],
        "SELECT id FROM t ORDER BY k": [1, 2, 3, 4],
        "SELECT id FROM t ORDER BY k DESC": [3, 4, 1, 2],
        "SELECT DISTINCT k FROM t": ["b", "a"],
        "SELECT STRING_AGG(id, '') FROM t GROUP BY k": ["34", "12"],
        "SELECT ROW_NUMBER() OVER (ORDER BY k) FROM t": [3, 1, 4, 2],
    }
    answers = ask_eddy(project, {"t": table}, list(queries))
    assert [[row[0] for row in answer.rows] for answer in answers] == list(queries.values())
