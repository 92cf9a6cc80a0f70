"""JSON, JSON Lines and Parquet: formats that have types of their own."""

import json
from decimal import Decimal

import pytest
from file_steps import cells, column, duck, read, refusal, run, table, types

ROWS = [{"id": 1, "city": "Köln", "paid": True}, {"id": 2, "city": None, "paid": False}]
LINES = "".join(json.dumps(row) + "\r\n" for row in ROWS)


@pytest.mark.parametrize(
    "name, contents",
    [
        ("list.json", json.dumps(ROWS, indent=2)),
        ("wrapped.json", json.dumps({"items": ROWS})),
        ("mark.json", json.dumps(ROWS, ensure_ascii=False).encode("utf-8-sig")),
        ("wide.json", json.dumps(ROWS, ensure_ascii=False).encode("utf-16")),
        ("lines.json", LINES),
        ("lines.jsonl", LINES + "\n"),
        ("lines.ndjson", LINES),
        ("gaps.jsonl", LINES.replace("\n", "\n \t\r\n")),
        ("one_line.jsonl", LINES.replace("\r\n", " ")),
        ("indented.jsonl", "".join(json.dumps(row, indent=2) for row in ROWS)),
        ("list.jsonl", json.dumps(ROWS)),
    ],
    ids=lambda value: value if value[-4:] in ("json", "sonl") else "",
)
def test_json_layouts(project, name, contents):
    assert read(project, contents, name) == ROWS


@pytest.mark.parametrize("name, text", [("in.json", "[]"), ("in.json", '{"items": []}'), ("in.jsonl", "")])
def test_no_rows(project, name, text):
    assert read(project, text, name, columns={"id": "int"}) == []


def test_a_single_object_is_a_row(project):
    assert read(project, '{"id": 1, "city": "Cork"}', "in.json") == [{"id": 1, "city": "Cork"}]
    assert len(read(project, '{"lines": [{"id": 1}, {"id": 2}]}\n', "in.jsonl")) == 1


def test_keys_that_come_and_go(project):
    assert read(project, '{"a": 1}\n{"b": 2, "a": 3}\n', "in.jsonl") == [{"a": 1, "b": None}, {"a": 3, "b": 2}]


def test_a_key_that_first_comes_late(project):
    rows = read(project, '{"a": 1}\n' * 40_000 + '{"b": "x"}\n', "in.jsonl")
    assert rows == [{"a": 1, "b": None}] * 40_000 + [{"a": None, "b": "x"}]


def test_numbers_keep_their_digits(project):
    [row] = read(
        project, '[{"money": 10.10, "id": 9007199254740993, "long": 12345678901234567890, "e": 1e5}]', "a.json"
    )
    assert [str(row[name]) for name in ("money", "id", "long")] == ["10.10", "9007199254740993", "12345678901234567890"]
    assert row["e"] == 100_000


def test_strings_never_become_numbers(project):
    rows = [{"a": "7", "b": "1,5", "c": " 12", "d": "true", "e": "1,234.50", "f": ""}]
    assert read(project, json.dumps(rows), "in.json") == rows


def test_declared_columns_and_dates_in_strings(project):
    text = '[{"qty": "7", "day": "2026-01-31", "time": "2026-01-31T10:00:00Z"}]'
    assert read(project, text, "in.json", columns={"qty": "int"})[0]["qty"] == 7
    assert types(project, [{"read": "in.json"}]) == {"qty": "string", "day": "date", "time": "datetime"}


def test_nested_values_are_json_text(project):
    [row] = read(project, '[{"id": 1, "tags": ["a", "b"], "size": {"w": 2}}]', "in.json")
    assert (json.loads(row["tags"]), json.loads(row["size"])) == (["a", "b"], {"w": 2})


@pytest.mark.parametrize(
    "text, words",
    [
        ('{"a": 1}\n{"a": }\n', "line 2: this is not valid JSON"),
        ('[\n{"a": 1},\n{"a": 2}', "line 3: this is not valid JSON"),
        ('{"a": 1}\n{"a": 2} x\n', "line 2: this is not valid JSON"),
        ('[\n{"a": 1},\n7]', "line 3: this row is not an object"),
    ],
)
@pytest.mark.parametrize("name", ["in.json", "in.jsonl"])
def test_broken_json(project, text, words, name):
    assert f"{name}, {words}" in refusal(project, text, name)


PARQUET_COLUMNS = {
    "tiny": "(-7)::TINYINT",
    "small": "300::USMALLINT",
    "medium": "70000::INTEGER",
    "huge": "18446744073709551615::UBIGINT",
    "single": "0.1::FLOAT",
    "double": "'-inf'::DOUBLE",
    "money": "10.10::DECIMAL(9, 2)",
    "flag": "true",
    "text": "'007'",
    "day": "DATE '2026-01-31'",
    "millis": "TIMESTAMP_MS '2026-01-31 10:15:00.123'",
    "nanos": "TIMESTAMP_NS '2026-01-31 10:15:00.123456789'",
    "clock": "TIME '10:15:00'",
    "bytes": r"'\x00\xFF'::BLOB",
    "list": "[1, NULL, 3]",
    "record": "{'w': 2, 'tags': ['a']}",
}


@pytest.fixture
def parquet(project):
    """Two rows: one of values, and one of nulls."""
    values = ", ".join(f'IF(id = 1, {value}, NULL) AS "{name}"' for name, value in PARQUET_COLUMNS.items())
    path = project.folder / "in.parquet"
    duck(f"COPY (SELECT id, {values} FROM range(1, 3) ids(id)) TO '{path}'")
    return path


def as_text(path):
    return duck(f"SELECT COLUMNS(*)::VARCHAR FROM '{path}'")


def test_parquet_values(project, parquet):
    values, nulls = table(project, [{"read": "in.parquet"}])
    expected = {
        "tiny": -7,
        "huge": 2**64 - 1,
        "single": Decimal("0.1"),
        "money": Decimal("10.10"),
        "text": "007",
        "day": "2026-01-31",
        "millis": "2026-01-31T10:15:00.123",
        "clock": "10:15:00",
        "list": [1, None, 3],
        "record": {"w": 2, "tags": ["a"]},
    }
    assert {name: values[name] for name in expected} == expected
    assert nulls == {"id": 2} | dict.fromkeys(PARQUET_COLUMNS)


def test_narrow_numbers_do_not_overflow(project, parquet):
    query = "SELECT tiny * 100 AS a, small - 301 AS b, medium * medium AS c FROM input WHERE id = 1"
    assert cells(table(project, [{"read": "in.parquet"}, {"sql": query}])) == [(-700, -1, 4_900_000_000)]


def test_parquet_types_pass_through_a_snapshot(project, parquet):
    snapshots = {"kept": {"batches": "multi"}}
    for _ in range(2):
        run(project, [{"read": "in.parquet"}, {"save": "kept"}], snapshots=snapshots)
    run(project, [{"load": "kept"}, {"export": "out.parquet"}], snapshots=snapshots)
    exported = project.folder / "out.parquet"
    assert as_text(exported) == as_text(parquet) * 2
    describe = "SELECT column_name, column_type FROM (DESCRIBE FROM '{}') WHERE column_name <> 'clock'"
    assert duck(describe.format(exported)) == duck(describe.format(parquet))


@pytest.mark.parametrize("codec", ["uncompressed", "snappy", "gzip", "zstd", "lz4", "brotli"])
def test_parquet_compressions(project, codec):
    duck(f"COPY (FROM range(3000) ids(id)) TO '{project.folder}/in.parquet' (COMPRESSION {codec}, ROW_GROUP_SIZE 2048)")
    assert column(table(project, [{"read": "in.parquet"}]), "id") == list(range(3000))


def test_broken_parquet(project, parquet):
    assert "it is not a Parquet file" in refusal(project, parquet.read_bytes()[:-20], "cut.parquet")
