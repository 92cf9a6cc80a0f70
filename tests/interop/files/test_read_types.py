"""A column is a number or a date only where every value is one, in one way."""

from decimal import Decimal

import pytest
from file_steps import column, failure, read, refusal, run, source, table, types


def one_column(values, delimiter=";"):
    return f"id{delimiter}value\n" + "".join(f'{at}{delimiter}"{value}"\n' for at, value in enumerate(values))


def values_of(project, values, delimiter=";", **options):
    return column(read(project, one_column(values, delimiter), **options), "value")


def test_plain_values(project):
    text = (
        "int,decimal,float,bool,date,datetime,string\n"
        "-5,10.10,1.5e-7,TRUE,2026-01-31,2026-01-31 10:15:00,x\n"
        "9223372036854775807,3,2,false,2024-02-29,2026-02-01T00:00:00,7\n"
    )
    assert types(project, [source(project, text)]) == {name: name for name in text.split("\n")[0].split(",")}


def test_plain_columns_are_exported_as_they_were_read(project):
    text = (
        "code,long,money,flag,time,zoned,small\n"
        "007,12345678901234567890,10.10,TRUE,2026-01-31 10:15,2026-01-31T10:15:00+02:00,1.50e-7\n"
        "7,1,3,False,2026-01-31 10:15:30,2026-01-31T10:15:00Z,2\n"
    )
    run(project, [source(project, text), {"filter": "money > 0"}, {"export": "out.csv"}])
    assert (project.folder / "out.csv").read_text() == text


@pytest.mark.parametrize(
    "values",
    [
        [*map(str, range(500)), "A-12"],
        ["0E0", "1E5"],
        ["007", "7"],
        ["12345678901234567890", "1"],
        ["+441632960001", "+441632960002"],
        ["192.168.100.200", "192.168.100.201"],
        ["NA", "None", "null", "NaN", "1"],
        ["$5.00", "$6.00"],
        ["5%", "6%"],
        ["2026-02-30", "2026-01-31"],
        ["31/01/2026", "01/31/2026"],
        ["1,5", "2.5"],
        ["2026-01-31 10:00:00", "2026-01-31T10:00:00Z"],
    ],
    ids=lambda values: values[-1],
)
def test_columns_that_stay_text(project, values):
    assert values_of(project, values, ",") == values


def test_the_whole_column_decides(project):
    text = "id,code\n" + "1,2\n" * 100_000 + "1,A-12\n"
    assert types(project, [source(project, text)]) == {"id": "int", "code": "string"}


def test_money_adds_up_exactly(project):
    steps = [source(project, "id,amount\n1,0.10\n2,0.20\n"), {"sql": "SELECT SUM(amount) AS total FROM input"}]
    assert str(table(project, steps)[0]["total"]) == "0.30"


def test_text_used_as_a_number_shows_the_values_in_the_way(project):
    assert "n/a" in failure(project, [source(project, one_column(["1", "n/a"])), {"derive": {"twice": "value * 2"}}])


@pytest.mark.parametrize(
    "values",
    [
        ["1234,50", "-0,75"],
        ["1.234,50", "-0,75"],
        ["1,234.50", "-.75"],
        ["1 234,50", "−0,75"],
        ["1\u00a0234,50", "0,75-"],
        ["1'234.50", "(0.75)"],
        [" +1234.50 ", "-0.75"],
    ],
    ids=lambda values: values[0],
)
def test_number_spellings(project, values):
    assert list(map(str, values_of(project, values))) == ["1234.50", "-0.75"]


def test_grouped_whole_numbers(project):
    assert values_of(project, ["1,234,567", "12,34,567", "1,000"], ",") == [1234567, 1234567, 1000]
    assert values_of(project, ["1.234.567", "1.000"]) == [1234567, 1000]


def test_another_column_settles_the_decimal_mark(project):
    assert read(project, "price;qty\n1,5;1.234\n") == [{"price": Decimal("1.5"), "qty": 1234}]
    assert read(project, 'price,qty\n1.5,"1,234"\n') == [{"price": Decimal("1.5"), "qty": 1234}]


@pytest.mark.parametrize("value, with_point, with_comma", [("1.234", "1.234", "1234"), ("1,234", "1234", "1.234")])
def test_an_ambiguous_number_needs_the_decimal_option(project, value, with_point, with_comma):
    assert values_of(project, [value]) == [value]
    error = failure(project, [source(project, one_column([value])), {"derive": {"twice": "value * 2"}}])
    assert value in error and "`decimal`" in error
    assert "`decimal`" in refusal(project, one_column([value]), columns={"value": "decimal"})
    assert values_of(project, [value], decimal=".") == [Decimal(with_point)]
    assert values_of(project, [value], decimal=",") == [Decimal(with_comma)]


def test_the_decimal_option_rules_out_the_other_mark(project):
    assert values_of(project, ["1,2", "3,4"], ",", decimal=".") == ["1,2", "3,4"]


def test_digits_with_spaces_are_numbers_only_on_request(project):
    assert values_of(project, ["1 234", "12"]) == ["1 234", "12"]
    assert values_of(project, ["1 234", "12"], columns={"value": "int"}) == [1234, 12]


@pytest.mark.parametrize(
    "values",
    [
        ["31/01/2026", "03/04/2026"],
        ["1/31/2026", "4/3/2026"],
        ["31.01.2026", "3.4.2026"],
        ["31-01-2026", "03-04-2026"],
        ["2026/01/31", "2026/04/03"],
        ["31 Jan 2026", "3 Apr 2026"],
        ["31-JAN-2026", "03-APR-2026"],
        ["January 31, 2026", "April 3, 2026"],
    ],
    ids=lambda values: values[0],
)
def test_date_spellings(project, values):
    assert values_of(project, values) == ["2026-01-31", "2026-04-03"]


@pytest.mark.parametrize("value", ["31.01.2026 14:05", "1/31/2026 2:05 PM", "31/01/2026 14:05:00"])
def test_time_spellings(project, value):
    assert values_of(project, [value]) == ["2026-01-31T14:05:00"]


@pytest.mark.parametrize("value, year", [("03/04/2026", "%Y"), ("03/04/26", "%y")])
def test_an_ambiguous_date_needs_date_format(project, value, year):
    text = one_column([value])
    assert values_of(project, [value]) == [value]
    for use in ["value > DATE '2026-01-01'", "value > '2026-01-01'", "EXTRACT(MONTH FROM value) = 4"]:
        assert "date_format" in failure(project, [source(project, text), {"filter": use}])
    assert "date_format" in refusal(project, text, columns={"value": "date"})
    assert values_of(project, [value], date_format=f"%d/%m/{year}") == ["2026-04-03"]
    assert values_of(project, [value], date_format=f"%m/%d/{year}") == ["2026-03-04"]


@pytest.mark.parametrize(
    "value, pattern, expected",
    [
        ("20260403", "%Y%m%d", "2026-04-03"),
        ("2026-03-04", "%Y-%d-%m", "2026-04-03"),
        ("03/04/2026 10:15", "%d/%m/%Y", "2026-04-03T10:15:00"),
        ("03/04/2026 10h15 +0200", "%d/%m/%Y %Hh%M %z", "2026-04-03T08:15:00Z"),
    ],
)
def test_date_format(project, value, pattern, expected):
    assert values_of(project, [value], date_format=pattern) == [expected]


def test_only_an_unquoted_empty_cell_is_null(project):
    assert column(read(project, 'id,text\n1,\n2,""\n3,NA\n'), "text") == [None, "", "NA"]
    assert column(read(project, 'id,qty\n1,\n2,""\n3,4\n'), "qty") == [None, "", "4"]
    assert column(read(project, '"id","qty"\n"2",""\n"3","4"\n'), "qty") == [None, 4]


def test_the_nulls_option(project):
    assert values_of(project, ["NA", "1.50", "-"], nulls=["NA", "-"]) == [None, Decimal("1.50"), None]


def test_declared_columns(project):
    columns = {"zip": "string", "Qty": "decimal", "paid": "bool", "code": "int"}
    step = source(
        project, 'zip,qty,paid,code,ids,other\n12345,3,yes,007,"1,2",4\n', columns=columns | {"ids": "string"}
    )
    assert table(project, [step]) == [{"zip": "12345", "qty": 3, "paid": True, "code": 7, "ids": "1,2", "other": 4}]
    assert types(project, [step])["qty"] == "decimal"


@pytest.mark.parametrize(
    "columns, words",
    [
        ({"qty": "int"}, 'in.csv, line 3: `qty` must be a whole number, but holds "2.5"'),
        ({"day": "date"}, "in.csv, line 2: `day` must be"),
        ({"qtty": "int"}, "the declared column `qtty` is missing; did you mean `qty`?"),
    ],
)
def test_declared_columns_that_do_not_fit(project, columns, words):
    assert words in refusal(project, "qty,day\n1,2026-01-31 10:00:00\n2.5,2026-01-31\n", columns=columns)
