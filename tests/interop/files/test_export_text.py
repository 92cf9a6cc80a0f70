"""CSV, JSON, XML, HTML and Parquet exports, read by other parsers."""

import csv
import gzip
import io
from datetime import date, datetime
from decimal import Decimal
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from file_steps import duck, failure, parse, run, source

NOTE = '<b>R&D</b>, "é";\r\nend'
ROWS = [
    ["code", "qty", "price", "day", "time", "paid", "note"],
    ["007", "3", "10.10", "2026-01-31", "2026-01-31T10:15:00", "true", NOTE],
    ["012", "", "", "", "", "", ""],
]


def as_csv(rows):
    out = io.StringIO()
    csv.writer(out).writerows(rows)
    return out.getvalue()


def exported(project, name, rows=ROWS, **options):
    run(project, [source(project, as_csv(rows)), {"export": {"path": name, **options}}])
    return (project.folder / name).read_bytes()


def parsed(contents, delimiter=","):
    return list(csv.reader(io.StringIO(contents.decode(), newline=""), delimiter=delimiter, strict=True))


@pytest.mark.parametrize(
    "name, options, delimiter",
    [
        ("new/folder/out.csv", {}, ","),
        ("out.tsv", {}, "\t"),
        ("out.csv", {"delimiter": ";"}, ";"),
        ("out.dat", {"format": "csv"}, ","),
    ],
)
def test_csv(project, name, options, delimiter):
    assert parsed(exported(project, name, **options), delimiter) == ROWS


def test_a_byte_order_mark(project):
    assert exported(project, "marked.csv", bom=True) == b"\xef\xbb\xbf" + exported(project, "plain.csv")


def test_gzip(project):
    assert parsed(gzip.decompress(exported(project, "out.csv.gz"))) == ROWS


def test_null_and_empty_text_stay_apart(project):
    text = 'id,note\n1,\n2,""\n3,x\n'
    run(project, [source(project, text), {"export": "out.csv"}])
    assert (project.folder / "out.csv").read_text() == text


def test_other_spellings_are_exported_plainly(project):
    run(project, [source(project, "price;day\n1.234,50;31.01.2026\n"), {"export": "out.csv"}])
    assert (project.folder / "out.csv").read_text() == "price,day\n1234.50,2026-01-31\n"


def test_formulas_are_guarded(project):
    formulas = ["=1+1", "@SUM(A1)", "+A1", "-2+3", "\t=1", "=A1,B1"]
    harmless = ["-5", "+44 20 7946 0000", "-1.5e-3", "-", "a=b"]
    rows = [["id", "=name"], *(["1", text] for text in formulas + harmless)]
    guarded = [row[1] for row in parsed(exported(project, "out.csv", rows))]
    assert guarded == ["'=name", *("'" + text for text in formulas), *harmless]
    assert parsed(exported(project, "out.csv", rows, formulas="keep")) == rows


def test_json_and_json_lines(project):
    values = ["007", 3, Decimal("10.10"), "2026-01-31", "2026-01-31T10:15:00", True, NOTE]
    expected = [dict(zip(ROWS[0], values, strict=True)), dict.fromkeys(ROWS[0]) | {"code": "012"}]
    assert parse(exported(project, "out.json")) == expected
    assert [parse(line) for line in exported(project, "out.jsonl").splitlines()] == expected
    assert b'"price":10.10' in exported(project, "out.json")


def test_parquet(project):
    exported(project, "out.parquet")
    assert duck(f"FROM '{project.folder}/out.parquet'") == [
        ("007", 3, Decimal("10.10"), date(2026, 1, 31), datetime(2026, 1, 31, 10, 15), True, NOTE),
        ("012", *[None] * 6),
    ]


def test_xml(project):
    root = ElementTree.fromstring(exported(project, "out.xml"))
    assert (root.tag, [row.tag for row in root]) == ("rows", ["row", "row"])
    assert [{cell.tag: cell.text for cell in row} for row in root] == [
        dict(zip(*ROWS[:2], strict=True)),
        {"code": "012"},
    ]


def test_names_that_xml_does_not_allow(project):
    names = ["unit price", "2026", 'a<"b">', "größe", "名前", "a:b", "two\nlines"]
    [row] = ElementTree.fromstring(exported(project, "out.xml", [names, ["x"] * len(names)]))
    assert [cell.get("name", cell.tag) for cell in row] == names
    assert row[0].tag == "unit_price"


class Page(HTMLParser):
    def __init__(self, contents):
        super().__init__()
        self.rows, self.tags, self.in_cell = [], set(), False
        self.feed(contents.decode())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.in_cell = tag in ("td", "th")
        if tag == "tr":
            self.rows.append([])
        elif self.in_cell:
            self.rows[-1].append("")

    def handle_endtag(self, tag):
        self.in_cell = False

    def handle_data(self, data):
        if self.in_cell:
            self.rows[-1][-1] += data


def test_html_is_escaped(project):
    rows = [["<i>code</i>", *ROWS[0][1:]], *ROWS[1:], ["<script>1</script> &amp;", *[""] * 6]]
    page = Page(exported(project, "out.html", rows))
    assert page.rows == rows
    assert not page.tags & {"i", "b", "script"}


def test_no_rows(project):
    header = [["id", "name"]]
    assert parsed(exported(project, "out.csv", header)) == header
    assert parse(exported(project, "out.json", header)) == []
    assert exported(project, "out.jsonl", header) == b""
    assert len(ElementTree.fromstring(exported(project, "out.xml", header))) == 0
    assert Page(exported(project, "out.html", header)).rows == header
    exported(project, "out.parquet", header)
    assert duck(f"SELECT COUNT(id), COUNT(name) FROM '{project.folder}/out.parquet'") == [(0, 0)]


def test_a_failed_export_leaves_the_old_file(project):
    old = project.write("out/rows.xml", "old")
    error = failure(project, [source(project, "id,note\n1,fine\n2,bell\a\n"), {"export": "out/rows.xml"}])
    assert "row 2, column `note`: XML cannot hold" in error
    assert (old.read_text(), list(old.parent.iterdir())) == ("old", [old])
