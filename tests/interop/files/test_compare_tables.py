"""`compare`: what was added, removed, changed and repeated."""

import random
from collections import Counter
from decimal import Decimal

import pytest
from file_steps import cells, column, failure, source, tables

OUTPUTS = ["added", "removed", "changed", "duplicates"]


def steps(project, new, old, **fields):
    return [
        {"id": "old", **source(project, old, "old.csv")},
        source(project, new, "new.csv"),
        {"id": "diff", "compare": {"against": "old", "key": "id", **fields}},
    ]


def compare(project, new, old, **fields):
    found = tables(project, steps(project, new, old, **fields), ["diff", *(f"diff.{name}" for name in OUTPUTS)])
    return dict(zip(["all", *OUTPUTS], found, strict=True))


def test_outputs(project):
    new = "id,name,qty\n1,bolt,5\n2,nut,7\n4,pin,1\n5,cap,1\n5,cap,2\n"
    found = compare(project, new, "qty,ID,name\n5,1,bolt\n6,2,Nut\n9,3,rod\n1,5,cap\n")
    assert found["added"] == [{"id": 4, "name": "pin", "qty": 1}]
    assert found["removed"] == [{"ID": 3, "name": "rod", "qty": 9}]
    assert found["changed"] == [
        {"id": 2, "name": "nut", "qty": 7, "changed_columns": "name, qty", "name_before": "Nut", "qty_before": 6}
    ]
    assert cells(found["duplicates"]) == [("input", 5, "cap", 1), ("input", 5, "cap", 2), ("against", 5, "cap", 1)]
    assert [(row["change"], row["id"]) for row in found["all"]] == [
        ("added", 4),
        ("removed", 3),
        ("changed", 2),
        *[("duplicate", 5)] * 3,
    ]


def test_values_are_compared_not_spellings(project):
    new, old = "id,price,day,note\n1,10.5,2026-01-31,\n", "id;price;day;note\n1,0;10,50;31.01.2026;\n"
    assert compare(project, new, old)["all"] == []


def test_one_stray_text_does_not_make_equal_numbers_differ(project):
    found = compare(project, "id,price\n1,10.5\n2,3.0\n", "id,price\n1,10.50\n2,n/a\n")
    assert column(found["changed"], "id") == [2]


@pytest.mark.parametrize("tolerance, changed", [(0, [1, 2, 3, 4]), (0.01, [3, 4]), ("{{ 0.02 }}", [4])])
def test_tolerance(project, tolerance, changed):
    new, old = "id,price\n1,1.01\n2,0.99\n3,1.02\n4,\n", "id,price\n1,1.00\n2,1.00\n3,1.00\n4,0.00\n"
    assert column(compare(project, new, old, tolerance=tolerance)["changed"], "id") == changed


def test_codes_match_as_text(project):
    found = compare(project, "id,qty\n007,1\n8,1\n", "id,qty\n7,1\n8,1\n")
    assert [(row["change"], row["id"]) for row in found["all"]] == [("added", "007"), ("removed", "7")]


def test_an_empty_side(project):
    assert cells(compare(project, "id,qty\n1,2\n", "id,qty\n")["added"]) == [(1, 2)]
    assert cells(compare(project, "id,qty\n", "id,qty\n1,2\n")["removed"]) == [(1, 2)]


def test_a_column_on_one_side_is_not_compared(project):
    assert compare(project, "id,new\n1,a\n", "id,old\n1,b\n")["all"] == []


def test_a_missing_key_names_the_side(project):
    assert "in `against`" in failure(project, steps(project, "id\n1\n", "code\n1\n"))


@pytest.mark.parametrize("seed", range(3))
def test_random_tables_with_a_key_of_two_columns(project, seed):
    chance = random.Random(seed)

    def side():
        prices = [None, Decimal("1.50"), Decimal("2.25")]
        return [(chance.randrange(80), chance.choice(["a", "b", None]), chance.choice(prices)) for _ in range(150)]

    def text(rows):
        return "id,shop,price\n" + "".join(f"{id},{shop or ''},{price or ''}\n" for id, shop, price in rows)

    new, old = side(), side()
    in_new, in_old = (Counter(row[:2] for row in rows) for rows in (new, old))
    found = compare(project, text(new), text(old), key=["id", "shop"])
    assert cells(found["added"]) == [row for row in new if (in_new[row[:2]], in_old[row[:2]]) == (1, 0)]
    assert cells(found["removed"]) == [row for row in old if (in_new[row[:2]], in_old[row[:2]]) == (0, 1)]
    changed = [row for row in new if in_new[row[:2]] == in_old[row[:2]] == 1 and row not in old]
    assert [row[:3] for row in cells(found["changed"])] == changed
    repeated = [row for row in new + old if max(in_new[row[:2]], in_old[row[:2]]) > 1]
    assert [row[1:] for row in cells(found["duplicates"])] == repeated


def test_a_left_join_on_an_inequality_keeps_unmatched_rows(project):
    query = "SELECT new.id, old.id AS later FROM new LEFT JOIN old ON new.id < old.id ORDER BY new.id"
    reads = [
        {"id": name, **source(project, text, f"{name}.csv")}
        for name, text in [("old", "id\n2\n"), ("new", "id\n1\n3\n")]
    ]
    [rows] = tables(project, [*reads, {"id": "joined", "sql": query}], ["joined"])
    assert cells(rows) == [(1, 2), (3, None)]
