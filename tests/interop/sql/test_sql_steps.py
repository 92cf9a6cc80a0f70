"""Which tables a query reaches, and the row number in `filter`, `split` and `derive`."""

from sql_harness import run_steps

SALES = "item,region,amount\npen,north,5\nink,south,\npad,north,9\nclip,south,2\ntape,north,7\n"


def items(project, *steps):
    answers = run_steps(project, {"sales.csv": SALES}, steps)
    return [answer.error or [row[0] for row in answer.rows] for answer in answers]


def test_filter_numbers_the_rows_before_any_is_dropped(project):
    assert items(
        project,
        {"from": "sales", "filter": "ROW_NUMBER() <= 2"},
        {"from": "sales", "filter": "region = 'north' AND row_number() > 2"},
        {"from": "sales", "filter": "ROW_NUMBER() OVER () = 4"},
        {"from": "sales", "filter": "ROW_NUMBER() OVER (PARTITION BY region ORDER BY amount DESC) = 1"},
        {"from": "sales", "filter": "amount > AVG(amount) OVER ()"},
    ) == [["pen", "ink"], ["pad", "tape"], ["clip"], ["pad", "clip"], ["pad", "tape"]]


def test_the_row_number_follows_the_order_of_the_input_and_adds_no_column(project):
    steps = ["SELECT item FROM sales ORDER BY item", {"filter": "ROW_NUMBER() % 2 = 0"}]
    assert run_steps(project, {"sales.csv": SALES}, steps)[1].rows == [("ink",), ("pen",)]


def test_split_has_the_row_number_and_puts_null_with_the_rest(project):
    split = {"from": "sales", "split": {"where": "ROW_NUMBER() <= 3 AND amount > 0"}}
    assert items(project, split, "SELECT item FROM q0.rest") == [["pen", "pad"], ["ink", "clip", "tape"]]


def test_derive_has_the_row_number_and_its_earlier_columns(project):
    columns = {"line": "ROW_NUMBER()", "page": "(line - 1) // 2 + 1", "running": "SUM(amount) OVER (ORDER BY line)"}
    [answer] = run_steps(project, {"sales.csv": SALES}, [{"derive": columns}])
    assert answer.names == ["item", "region", "amount", "line", "page", "running"]
    assert [row[3:] for row in answer.rows] == [(1, 1, 5), (2, 1, 5), (3, 2, 14), (4, 2, 16), (5, 3, 23)]


def test_a_query_reaches_its_input_and_earlier_steps(project):
    assert items(
        project,
        "SELECT item FROM input WHERE amount > 5",
        "SELECT item FROM input EXCEPT SELECT 'pad'",
        "SELECT Item FROM SALES WHERE ITEM NOT IN (SELECT item FROM q0)",
        {"from": "sales", "filter": "item IN (SELECT item FROM q1)"},
        "WITH sales AS (SELECT 'hidden') SELECT * FROM sales",
    ) == [["pad", "tape"], ["tape"], ["pen", "ink", "clip"], ["tape"], ["hidden"]]


def test_result_columns_get_distinct_names(project):
    query = "SELECT ITEM, item, SUM(amount), CAST(region AS TEXT), 1 + 1 FROM sales GROUP BY item, region"
    [answer] = run_steps(project, {"sales.csv": SALES}, [query])
    assert answer.names == ["item", "item_2", "sum", "region", "1 + 1"]


def test_a_range_frame_never_moves_back_at_a_months_end(project):
    times = "at,n\n2026-02-28 12:00:00,1\n2026-03-30 23:00:00,2\n2026-03-31 01:00:00,4\n"
    frame = "OVER (ORDER BY \"at\" RANGE INTERVAL '1 month' PRECEDING)"
    query = f"SELECT COUNT(*) {frame} AS rows_in, MIN(n) {frame} AS least, MEDIAN(n) {frame} AS middle FROM times"
    assert run_steps(project, {"times.csv": times}, [query])[0].rows == [(1, 1, 1), (1, 2, 2), (2, 2, 3)]
