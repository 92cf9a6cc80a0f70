"""What Eddy does not run is refused with a way to rewrite it, and that way gives the answer that was wanted."""

import pytest
from sql_data import tables
from sql_harness import ask_eddy, difference, open_duckdb

# The query, words of its refusal, and the rewrite.
REWRITES = [
    (
        "SELECT COALESCE(k, -1), COUNT(*) FROM t GROUP BY ROLLUP (k)",
        "UNION ALL",
        "SELECT COALESCE(k, -1), COUNT(*) FROM t GROUP BY k UNION ALL SELECT -1, COUNT(*) FROM t",
    ),
    (
        "SELECT id FROM t WHERE (k, tag) IN (SELECT k, tag FROM u)",
        "EXISTS",
        "SELECT id FROM t WHERE EXISTS (SELECT 1 FROM u WHERE u.k = t.k AND u.tag = t.tag)",
    ),
    (
        "SELECT id FROM t WHERE id > ALL (SELECT id FROM u)",
        "MIN or MAX",
        "SELECT id FROM t WHERE id > (SELECT MAX(id) FROM u)",
    ),
    (
        "SELECT id FROM t SEMI JOIN u ON t.k = u.k",
        "EXISTS",
        "SELECT id FROM t WHERE EXISTS (SELECT 1 FROM u WHERE t.k = u.k)",
    ),
    (
        "SELECT id, COUNT(DISTINCT k) OVER () FROM t",
        "GROUP BY in a subquery",
        "SELECT id, c FROM t, (SELECT COUNT(DISTINCT k) AS c FROM t) q",
    ),
    (
        "SELECT id, SUM(n) OVER (ORDER BY k GROUPS 1 PRECEDING) FROM t WHERE k >= 0",
        "RANGE",
        (
            "SELECT id, SUM(n) OVER (ORDER BY r RANGE 1 PRECEDING) "
            "FROM (SELECT *, DENSE_RANK() OVER (ORDER BY k) AS r FROM t WHERE k >= 0) q"
        ),
    ),
    ("SELECT word SIMILAR TO '[a-z]+' FROM t", "REGEXP_LIKE", "SELECT REGEXP_LIKE(word, '^[a-z]+$') FROM t"),
    ("SELECT * REPLACE (-n AS n) FROM (SELECT k, n FROM t) q", "EXCLUDE", "SELECT k, -n FROM t"),
    ("SELECT k, n FROM t ORDER BY ALL", "positions", "SELECT k, n FROM t ORDER BY 1, 2"),
    (
        "SELECT EXTRACT(EPOCH FROM ts - TIMESTAMP '2024-01-01 00:00:00') FROM t",
        "DATE_DIFF",
        "SELECT DATE_DIFF('second', TIMESTAMP '2024-01-01 00:00:00', ts) FROM t",
    ),
    (
        "WITH RECURSIVE r (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r WHERE i < 2) SELECT i FROM r",
        "once for each level",
        "WITH r (i) AS (SELECT 1) SELECT i FROM r UNION ALL SELECT i + 1 FROM r",
    ),
]

# The query, and words of its error.
MISTAKES = {
    "SELECT id / (k - k) FROM t": ["division by zero", "NULLIF"],
    "SELECT price % 0 FROM t": ["division by zero", "NULLIF"],
    "SELECT 9223372036854775807 + id FROM t": ["too large", "DOUBLE"],
    "SELECT DATE '9999-12-31' + 10": ["year 9999", "CASE"],
    "SELECT SQRT(-id) FROM t": ["SQRT", "CASE"],
    "SELECT pricee FROM t": ["`pricee`", "did you mean `price`"],
    'SELECT id FROM t WHERE tag = "red"': ["`red`", "'single' quotes"],
    "SELECT * FROM blanc": ["`blanc`", "did you mean `blank`"],
    "SELECT UPPPER(word) FROM t": ["did you mean UPPER"],
    "SELECT id FROM t, u": ["more than one column", "table's name"],
    "SELECT k, word FROM t GROUP BY k": ["`word`", "GROUP BY"],
    "SELECT id FROM t WHERE SUM(n) > 0": ["HAVING"],
    "SELECT id FROM t WHERE RANK() OVER (ORDER BY n) = 1": ["QUALIFY"],
    "SELECT RANK() FROM t": ["OVER"],
    "SELECT (SELECT id FROM u) FROM t": ["12 rows", "LIMIT 1"],
    "SELECT 1 FROM t JOIN u": ["ON", "CROSS JOIN"],
    "SELECT id, k FROM t UNION SELECT id FROM u": ["2 and 1 columns", "BY NAME"],
    "SELECT * FROM read_csv('t.csv')": ["`read` step"],
    "SELECT id FROM t ORDER BY n FETCH FIRST 2 ROWS WITH TIES": ["QUALIFY RANK()"],
    "SELECT id FROM t WHERE d > '31.1.24'": ["not a date", "'2027-01-31'"],
    "SELECT BOOL_AND(n) FROM t": ["bool", "CAST"],
}


def test_a_refusal_names_a_rewrite_that_gives_the_same_answer(project):
    data = tables(1)
    answers = ask_eddy(project, data, [query for refused, _, rewrite in REWRITES for query in (refused, rewrite)])
    database = open_duckdb(project, data)
    for (refused, words, rewrite), refusal, answer in zip(REWRITES, answers[::2], answers[1::2], strict=True):
        what, _, remedy = (refusal.error or "").partition("; ")
        assert what.endswith("is not supported") and words in remedy, (refused, refusal.error)
        assert difference(answer, database.execute(refused).fetchall(), is_ordered=False) is None, rewrite


def test_a_mistake_is_named_with_its_remedy(project):
    answers = ask_eddy(project, tables(1), list(MISTAKES))
    unhelpful = {
        query: answer.error
        for (query, words), answer in zip(MISTAKES.items(), answers, strict=True)
        if not all(word in (answer.error or "") for word in words)
    }
    assert unhelpful == {}


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ("sql: SELECT 1; SELECT 2", "write one SELECT"),
        ("sql: DROP TABLE input", "write one SELECT"),
        ("filter: amount >", "write one expression"),
        ("filter: name LIKE '%{{ run.id }}%'", "'%' || {{ x }} || '%'"),
        ('sql: SELECT "{{ run.id }}"', "{{ x | identifier }}"),
        ("sql: SELECT " + "(" * 200 + "1" + ")" * 200, "not valid SQL"),
        ("sql: SELECT 1" + " + 1" * 10_001, "split it into steps"),
    ],
    ids=["two statements", "no query", "unfinished", "value in text", "value in name", "too deep", "too long"],
)
def test_sql_that_cannot_be_parsed_is_a_definition_error(project, step, words):
    project.define(f"name: sql\nworkflows:\n  w:\n    steps:\n      - sql: SELECT 1\n      - {step}\n")
    [problem] = project.json("check", code=2)["problems"]
    assert problem["line"] == 6
    assert words in f"{problem['message']} {problem['help']}"
