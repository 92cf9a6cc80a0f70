"""What is particular to SQLite: its loose types, its file and its lock."""

from decimal import Decimal

import pytest
from flows import UNCHANGED, param, sql, write
from serving import until


def test_types_come_back_as_they_were_written(flow, sqlite):
    text = (
        "n,price,ok,day,at,local,code\n7,10.50,true,2027-01-31,2027-01-31T09:30:00Z,2027-01-31 09:30:00,007\n,,,,,,\n"
    )
    source = flow.csv(text + "8,0.10,false,2027-02-01,2027-02-01T00:00:00.5Z,2027-02-01 00:00:01,1\n")
    written = flow.frame(source, write("typed"))
    read = flow.frame(sql("SELECT * FROM typed"))
    assert read.schema == written.schema and read.rows() == written.rows()
    assert sqlite.rows("SELECT n FROM typed WHERE price > 9 AND day < '2027-02-01' AND date(at) = day") == [(7,)]


def test_instants_compare_in_order(flow, sqlite):
    source = flow.csv("n,at\n1,2027-01-31T12:00:00+05:00\n2,2027-01-31T09:30:00Z\n3,2027-01-31T09:30:00.5Z\n")
    later = sql("SELECT n FROM times WHERE at > {{ params.mark }}")
    params = {"mark": param("datetime", "2027-01-31T09:30:00Z")}
    assert flow.rows(source, write("times"), later, params=params) == [{"n": 3}]


def test_json_and_binary(flow, sqlite):
    sqlite.run("""CREATE TABLE t (doc json, data blob); INSERT INTO t VALUES ('{"a":[1]}', x'00ff')""")
    assert flow.rows(sql("SELECT * FROM t"), write("copied")) == [{"doc": {"a": [1]}, "data": "AP8="}]
    assert sqlite.rows("SELECT doc ->> '$.a[0]', data FROM copied") == [(1, b"\0\xff")]


def test_long_decimal_loses_no_digit(flow, sqlite):
    source = flow.csv("amount\n12345678901234567.89\n")
    (row,) = flow.rows(source, write("made"), sql("SELECT * FROM made"))
    assert Decimal(row["amount"]) == Decimal("12345678901234567.89")
    sqlite.run("CREATE TABLE narrow (amount numeric)")
    assert "amount" in flow.error(source, write("narrow"))


@pytest.mark.parametrize(
    "declared, values, read",
    [
        ("integer", "(1), ('A-12')", ["1", "A-12"]),
        ("", "(1), (2.5)", [1, Decimal("2.5")]),
        ("date", "('2027-01-31'), ('soon')", ["2027-01-31", "soon"]),
        ("decimal(8, 2)", "(1), (2.125)", [1, Decimal("2.125")]),
        ("boolean", "(1), (2)", ["true", "2"]),
    ],
)
def test_cells_that_break_their_columns_type(flow, sqlite, declared, values, read):
    sqlite.run(f"CREATE TABLE loose (x {declared}); INSERT INTO loose VALUES {values}")
    assert [row["x"] for row in flow.rows(sql("SELECT x FROM loose"))] == read


def test_trigger_body_is_not_split(flow, sqlite):
    trigger = "CREATE TRIGGER t AFTER INSERT ON stock BEGIN UPDATE stock SET units = CASE WHEN 1 THEN 0 END; END"
    flow.run(sql(f"{trigger}; INSERT INTO stock VALUES ('oar', 1);"))
    assert sqlite.rows("SELECT sum(units) FROM stock") == [(0,)]


def test_foreign_keys_are_enforced(flow, sqlite):
    sqlite.run("CREATE TABLE orders (item text REFERENCES stock)")
    assert "FOREIGN KEY" in flow.error(flow.csv("item\noar\n"), write("orders"))


def test_missing_file_is_made(flow):
    flow.connect("db", "sqlite", path="new/folder/made.db")
    assert flow.rows(flow.csv("n\n1\n"), write("t"), sql("SELECT * FROM t")) == [{"n": 1}]


def test_file_that_is_no_database(flow):
    flow.project.write("notes.db", "These are notes, and no database. " * 50)
    flow.connect("db", "sqlite", path="notes.db")
    assert "not a database" in flow.define(sql("SELECT 1")).eddy("connections", "test", "db", code=1).stderr


@pytest.mark.parametrize("statement", ["ATTACH '{}' AS other", "VACUUM INTO '{}'"])
def test_other_files_are_out_of_reach(flow, sqlite, tmp_path, statement):
    assert "other files" in flow.error(sql(statement.format(tmp_path / "other.db")))
    assert not (tmp_path / "other.db").exists()


def test_waits_for_a_lock(flow, sqlite, background):
    emptying = sql("SELECT count(*) FROM stock; DELETE FROM stock")
    with sqlite.connect() as holder:
        holder.execute("BEGIN IMMEDIATE")
        assert "500ms" in flow.error(emptying | {"timeout": "500ms"})
        flow.define({"shell": "touch started"}, emptying)
        eddy = background("run", "work")
        until((flow.folder / "started").exists)
        assert sqlite.stock() == UNCHANGED
        holder.execute("COMMIT")
    assert eddy.wait(60) == 0 and sqlite.stock() == []
