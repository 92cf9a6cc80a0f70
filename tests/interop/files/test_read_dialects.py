"""Separators, quotes, line ends and encodings: each way of saving a CSV file gives the same table."""

import csv
import io
from decimal import Decimal

import pytest
from file_steps import cells, column, mistake, read, refusal, run, source

ROWS = [
    ["id", "city", "note", "amount"],
    ["007", "Köln", "size 5; red, or blue", "10.10"],
    ["012", "Besançon", 'a "good" café', "-3.50"],
    ["120", "Málaga", "two\nlines", "1200.00"],
]
TABLE = [{"id": id, "city": city, "note": note, "amount": Decimal(amount)} for id, city, note, amount in ROWS[1:]]


def saved(**dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(ROWS)
    return out.getvalue()


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_separators(project, delimiter, quoting):
    assert read(project, saved(delimiter=delimiter, quoting=quoting)) == TABLE


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_line_ends(project, end):
    text = saved(lineterminator=end, quoting=csv.QUOTE_ALL)
    assert read(project, text) == TABLE
    assert read(project, text.removesuffix(end)) == TABLE


def test_mixed_line_ends_and_a_dos_end_mark(project):
    assert cells(read(project, "a,b\r\n1,x\n2,y\r3,z\r\n\x1a")) == [(1, "x"), (2, "y"), (3, "z")]


@pytest.mark.parametrize("line", ["sep=;", '"sep=;"', "SEP=;", "\ufeffsep=;"])
def test_a_sep_line(project, line):
    assert read(project, f"{line}\r\n{saved(delimiter=';')}") == TABLE


@pytest.mark.parametrize(
    "text, expected",
    [
        ("name;note\na;x, y\nb;z, w\n", [("a", "x, y"), ("b", "z, w")]),
        ("name,note\na,x; y\nb,z; w\n", [("a", "x; y"), ("b", "z; w")]),
        ("note\nx; y\nplain\n", [("x; y",), ("plain",)]),
        ("City, state;Amount, EUR\na, b;1,5\nc, d;2,5\n", [("a, b", 1.5), ("c, d", 2.5)]),
        ("Report, January\nid;amount\n1;2,5\n2;3,5\n", [(1, 2.5), (2, 3.5)]),
    ],
)
def test_a_second_separator_in_the_text(project, text, expected):
    assert cells(read(project, text)) == expected


@pytest.mark.parametrize("given, delimiter", [(":", ":"), ("tab", "\t"), ("^", "^")])
def test_the_delimiter_option(project, given, delimiter):
    assert read(project, saved(delimiter=delimiter), delimiter=given) == TABLE


def test_the_delimiter_option_overrules_detection(project):
    assert read(project, "a;b\n1;2\n", delimiter=",") == [{"a;b": "1;2"}]


def test_a_delimiter_is_one_character(project):
    assert "cannot be a separator" in mistake(project, [source(project, "a\n", delimiter="||")])


def test_spaces_after_separators(project):
    assert read(project, "id, name, qty\n1, bolt, 20\n") == [{"id": 1, "name": "bolt", "qty": 20}]
    assert read(project, 'id, name\n1, "bolt"\n2, "nut, wing"\n') == [
        {"id": 1, "name": "bolt"},
        {"id": 2, "name": "nut, wing"},
    ]


def test_text_keeps_its_spaces_and_inner_quotes(project):
    assert column(read(project, 'id,name\n1, left\n2,right \n3,5" disk\n'), "name") == [" left", "right ", '5" disk']


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_byte_order_mark_is_not_part_of_the_first_name(project, encoding):
    assert read(project, ("\ufeff" + saved()).encode(encoding)) == TABLE


@pytest.mark.parametrize(
    "encoding, texts",
    [
        ("cp1252", ["Köln", "Besançon", "Málaga", "crème brûlée – 5 €"]),
        ("cp1252", ["£5", "€7"]),
        ("cp1250", ["Łódź", "Świętokrzyskie", "zażółć gęślą jaźń"]),
        ("cp1251", ["Москва", "Нижний Новгород", "оплата получена"]),
        ("cp932", ["東京都", "お支払いありがとうございます"]),
    ],
)
def test_windows_code_pages(project, encoding, texts):
    text = "id,text\r\n" + "".join(f"{at},{text}\r\n" for at, text in enumerate(texts))
    assert column(read(project, text.encode(encoding)), "text") == texts


def test_the_first_accent_comes_late(project):
    text = "id,city\n" + "1,Leeds\n" * 150_000 + "2,Besançon et Orléans\n"
    run(project, [source(project, text.encode("cp1252")), {"export": "out.csv"}])
    assert (project.folder / "out.csv").read_bytes() == text.encode()


def test_the_encoding_option(project):
    assert read(project, "id,sign\n1,€\n".encode("iso-8859-15"), encoding="iso-8859-15") == [{"id": 1, "sign": "€"}]
    assert read(project, saved().encode("utf-16-le"), encoding="utf-16le") == TABLE
    assert read(project, saved().encode("utf-8-sig"), encoding="windows-1252") == TABLE


@pytest.mark.parametrize(
    "contents, options, words",
    [
        (saved().encode("cp1252"), {"encoding": "utf-8"}, ["line 2", "`encoding`"]),
        (saved().encode(), {"encoding": "utf-9"}, ["unknown encoding `utf-9`"]),
        ("id,name\n1,a\n".encode("utf-16-le"), {}, ["encoding: utf-16le"]),
        ("id,city\n1,Köln\n2,Málaga\n".encode() + "3,Orléans\n".encode("cp1252"), {}, ["line 4", "UTF-8"]),
    ],
    ids=["wrong", "unknown", "utf-16 without a mark", "two encodings"],
)
def test_encodings_that_are_refused(project, contents, options, words):
    error = refusal(project, contents, **options)
    assert all(word in error for word in words), error


def test_quoted_line_breaks_in_a_large_file(project):
    """The lines inside each cell look like rows, so a reader that splits the file at a line end goes wrong."""
    rows = [[str(at), f'{at},"inner",row\r\n' + "7,looks like a row,8\n" * 50, str(at * 2)] for at in range(11_000)]
    out = io.StringIO()
    csv.writer(out).writerows([["id", "text", "double"], *rows])
    assert len(out.getvalue()) > 11_000_000
    run(project, [source(project, out.getvalue()), {"filter": '"double" = id * 2'}, {"export": "out.csv"}])
    with open(project.folder / "out.csv", newline="") as exported:
        assert list(csv.reader(exported))[1:] == rows

    line = out.getvalue().count("\n") + 1
    assert f"line {line}:" in refusal(project, out.getvalue() + "1,2,3,4\r\n")
