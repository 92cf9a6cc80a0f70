"""`sql` with a connection: what holds on both PostgreSQL and SQLite."""

import pytest
from flows import HOSTILE, NO_DEBT, UNCHANGED, param, sql

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n"


def test_result_feeds_the_next_step(flow, database):
    steps = sql("SELECT * FROM stock"), {"sql": "SELECT upper(item) AS item, units * 2 AS twice FROM input ORDER BY 1"}
    assert flow.rows(*steps) == [{"item": "BUOY", "twice": 18}, {"item": "ROPE", "twice": 8}]


def test_value_stays_data(flow, database):
    script = "INSERT INTO stock VALUES ({{ params.text }}, 1); SELECT item FROM stock WHERE item = '{{ params.text }}'"
    assert flow.rows(sql(script), params={"text": param("string", HOSTILE)}) == [{"item": HOSTILE}]
    assert (HOSTILE, 1) in database.stock()


@pytest.mark.parametrize(
    "condition, items",
    [
        ("item IN {{ ['rope', 'oar'] }}", ["rope"]),
        ("item IN ({{ ['rope'] }})", ["rope"]),
        ("item NOT IN {{ ['rope'] }}", ["buoy"]),
        ("item IN {{ [] }}", []),
        ("item NOT IN {{ [] }}", ["buoy", "rope"]),
        ("units IN {{ range(5, 50000) | list }}", ["buoy"]),
        ("units > {{ 4.5 }}", ["buoy"]),
        ("{{ none }} IS NULL AND units = {{ 2 }} + {{ 2 }}", ["rope"]),
        ("item LIKE {{ 'ro' }} || '%'", ["rope"]),
        ("{{ 'units' | identifier }} = 9 {% if false %} AND 1 = 0 {% endif %}", ["buoy"]),
        ("{{ true }} ORDER BY item LIMIT {{ 1 }} --", ["buoy"]),
    ],
)
def test_bound_condition(flow, database, condition, items):
    rows = flow.rows(sql(f"SELECT item FROM stock WHERE {condition} ORDER BY item"))
    assert [row["item"] for row in rows] == items


def test_empty_result_keeps_its_columns(flow, database):
    flow.run(sql("SELECT * FROM stock WHERE units > 99"), {"export": "none.csv"})
    assert (flow.folder / "none.csv").read_text() == "item,units\n"


def test_columns_of_one_name_are_both_kept(flow, database):
    (row,) = flow.rows(sql("SELECT a.item, b.item FROM stock a JOIN stock b ON a.units < b.units"))
    assert list(row.values()) == ["rope", "buoy"]


def test_into_takes_one_cell(flow, database):
    params = {"most": param("int", 0)}
    assert flow.value(sql("SELECT max(units) FROM stock", into="most"), of="params.most", params=params) == 9
    assert "2 rows" in flow.error(sql("SELECT units FROM stock", into="most"), params=params)


def test_failed_into_rolls_back(flow, database):
    flow.error(sql("DELETE FROM stock RETURNING units", into="most"), params={"most": param("int", 0)})
    assert database.stock() == UNCHANGED


def test_into_table_makes_then_replaces(flow, database):
    for least, expected in [(0, UNCHANGED), (5, [("buoy", 9)])]:
        flow.run(sql(f"SELECT * FROM stock WHERE units > {{{{ {least} }}}};", into_table="plenty"))
        assert database.rows("SELECT * FROM plenty ORDER BY 1") == expected


def test_into_table_can_read_its_own_table(flow, database):
    flow.run(sql("SELECT units + 1 AS units, item FROM stock", into_table="stock"))
    assert database.stock() == [("buoy", 10), ("rope", 5)]


def test_script_gives_its_last_rows(flow, database):
    script = """
        -- a comment; with a semicolon and a quote '
        SELECT 1 AS early;
        INSERT INTO stock VALUES ('a;b', 1) /* ; */ RETURNING item;
        UPDATE stock SET units = 0;;
        """
    assert flow.rows(sql(script)) == [{"item": "a;b"}]
    assert database.rows("SELECT sum(units) FROM stock") == [(0,)]


def test_script_without_rows_passes_its_input_on(flow, database):
    assert flow.rows(flow.csv("n\n1\n"), sql("BEGIN; DELETE FROM stock; COMMIT;")) == [{"n": 1}]
    assert database.stock() == []


def test_read_only_begin_is_not_dropped(flow, sqlite):
    assert "SET TRANSACTION READ ONLY" in flow.problems(sql("BEGIN READ ONLY; DELETE FROM stock; COMMIT;"))


def test_failed_script_leaves_nothing(flow, database):
    error = flow.error(sql("CREATE TABLE made (n integer);\nDELETE FROM stock;\nSELECT untis FROM stock"))
    assert "untis" in error and "line 3" in error
    assert database.stock() == UNCHANGED and database.tables() == ["stock"]


def test_commit_in_the_middle_is_refused(flow, sqlite):
    assert "COMMIT" in flow.problems(sql("DELETE FROM stock; COMMIT; SELECT 1"))


def test_statement_that_needs_no_transaction(flow, database):
    assert flow.rows(sql("VACUUM"), sql("SELECT count(*) AS n FROM stock")) == [{"n": 2}]


def test_query_file_as_windows_saves_it(flow, database):
    flow.project.write("q.sql", "\ufeff-- Grüße\r\nSELECT item\r\nFROM stock -- all\r\nWHERE units = {{ 4 }};\r\n")
    assert flow.rows({"sql": {"file": "q.sql", "connection": "db"}}) == [{"item": "rope"}]


def test_failed_validation_shows_ten_rows_and_rolls_back(flow, database):
    values = ", ".join(f"('debt{number:02}', -1)" for number in range(25))
    error = flow.error(sql(f"INSERT INTO stock VALUES {values}; COMMIT", outputs=NO_DEBT))
    assert error.count("debt") == 10 and "units < 0" in error and "rolled back" in error
    assert database.stock() == UNCHANGED


@pytest.mark.parametrize(
    "columns",
    [
        ["item", "units"],
        ["UNITS", "Item"],
        {"item": "string", "units": "int"},
        [{"name": "item", "type": "TEXT"}, {"name": "units", "type": "integer"}],
    ],
)
def test_declared_columns_match(flow, database, columns):
    flow.run(sql("DELETE FROM stock", outputs=[{"type": "table", "name": "stock", "columns": columns}]))
    assert database.stock() == []


@pytest.mark.parametrize(
    "output, named",
    [
        ({"name": "stokc"}, "stokc"),
        ({"name": "stock", "columns": ["item"]}, "units"),
        ({"name": "stock", "columns": ["item", "units", "price"]}, "price"),
        ({"name": "stock", "columns": {"item": "string", "units": "date"}}, "units"),
        ({"name": "stock", "validation_queries": ["SELECT nothing_here FROM stock"]}, "nothing_here"),
    ],
)
def test_unmet_output_rolls_back(flow, database, output, named):
    assert named in flow.error(sql("DELETE FROM stock", outputs=[output]))
    assert database.stock() == UNCHANGED


def test_timeout_rolls_back(flow, database):
    assert "1s" in flow.error(sql(f"DELETE FROM stock; {ENDLESS}") | {"timeout": "1s"})
    assert database.stock() == UNCHANGED


def test_parallel_iterations_lose_no_update(flow, database):
    loop = {"in": list(range(40)), "concurrency": 12, "steps": [sql("UPDATE stock SET units = units + 1")]}
    flow.run({"for_each": loop})
    assert database.stock() == [("buoy", 49), ("rope", 44)]


def test_connections_test(flow, database):
    assert "db" in flow.define(sql("SELECT 1")).eddy("connections", "test", "db").stdout
