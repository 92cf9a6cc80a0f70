"""Where the header is, what the columns are called, and rows that do not fit it."""

import pytest
from file_steps import cells, column, read, refusal, run, source

BODY = "id,name,qty\n1,bolt,20\n2,nut,30\n"
TABLE = [{"id": 1, "name": "bolt", "qty": 20}, {"id": 2, "name": "nut", "qty": 30}]


@pytest.mark.parametrize(
    "above",
    [
        "\n\n",
        "Stock report\n",
        "Stock report\nPrinted on 2026-01-31\n\n",
        "Stock report,,\n,,\n",
        '"Stock, by part"\n',
        "Printed:,2026-01-31\n",
    ],
)
def test_title_rows(project, above):
    assert read(project, above + BODY) == TABLE


def test_the_run_says_which_line_was_the_header(project):
    assert "took line 3 as the header" in run(project, [source(project, "Stock report\n\n" + BODY)]).stdout


def test_a_title_above_a_header_with_a_blank_name(project):
    assert read(project, "Stock report,,\nid,,qty\n1,bolt,20\n2,nut,30\n") == [
        {"id": 1, "column_2": "bolt", "qty": 20},
        {"id": 2, "column_2": "nut", "qty": 30},
    ]


def test_a_title_above_years(project):
    assert read(project, "Sales by year\nregion,2025,2026\nnorth,1,2\n") == [{"region": "north", "2025": 1, "2026": 2}]


def test_a_title_above_no_rows(project):
    run(project, [source(project, "Stock report\nid,name\n"), {"export": "out.csv"}])
    assert (project.folder / "out.csv").read_text() == "id,name\n"


@pytest.mark.parametrize(
    "text, expected",
    [
        (",name\na,bolt\nb,nut\n", [("a", "bolt"), ("b", "nut")]),
        ("name,,\nbolt,x,y\nnut,z,w\n", [("bolt", "x", "y"), ("nut", "z", "w")]),
    ],
)
def test_a_header_with_blank_names_is_no_title(project, text, expected):
    assert cells(read(project, text)) == expected


def test_commas_in_a_single_column_do_not_make_its_name_a_title(project):
    text = "city\nLeeds, England\nCork, Ireland\n"
    assert "`delimiter`" in refusal(project, text)
    assert column(read(project, text, delimiter="tab"), "city") == ["Leeds, England", "Cork, Ireland"]


def test_a_stray_note_beside_a_single_column_is_no_header(project):
    assert column(read(project, "Part name,\nbolt,check\nnut,\npin,\n"), "Part name") == ["bolt", "nut", "pin"]


def test_skip_rows(project):
    assert read(project, "as,wide,as the header\n\n" + BODY, skip_rows=2) == TABLE
    assert read(project, "Parts\n\nid\n1\n", skip_rows=2) == [{"id": 1}]
    assert "no header row" in refusal(project, BODY, skip_rows=9)


def test_skip_rows_0_turns_the_search_off(project):
    assert "line 2" in refusal(project, "Stock report\n" + BODY, skip_rows=0)


def test_empty_rows_and_columns_are_left_out(project):
    assert read(project, "id,name,qty,,\n\n1,bolt,20,,\n,,,,\n   \n2,nut,30,,\n\n\n") == TABLE


def test_an_empty_line_in_a_single_column_is_null(project):
    assert column(read(project, "id\n1\n\n2\n\n\n"), "id") == [1, None, 2]


def test_short_rows_end_in_nulls(project):
    assert cells(read(project, "a,b,c\n1\n2,x\n3,y,z\n")) == [(1, None, None), (2, "x", None), (3, "y", "z")]


def test_separators_after_the_last_cell(project):
    assert read(project, "id,name,qty\n1,bolt,20,\n2,nut,30,,\n") == TABLE


def test_names_are_trimmed_and_distinct(project):
    [row] = read(project, " id ,name,,name,name_2\n1,2,3,4,5\n")
    assert row == {"id": 1, "name": 2, "column_3": 3, "name_3": 4, "name_2": 5}


def test_a_header_alone_is_an_empty_table(project):
    run(project, [source(project, "id,name"), {"export": "out.csv"}])
    assert (project.folder / "out.csv").read_text() == "id,name\n"


@pytest.mark.parametrize(
    "text, words",
    [
        ("", "in.csv: it has no header row"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "in.csv, line 3: this row has 3 cells, but the header has 2"),
        ("a,b\n1,2,3\n", "in.csv, line 2: this row has 3 cells"),
        ("a,b\nx,y,z,w\nq,r,s,t\n", "in.csv, line 2: this row has 4 cells"),
        ('a,b\r\n1,"x\r\ny"\r\n3,4,5\r\n', "in.csv, line 4: this row has 3 cells"),
        ('a,b\n1,2\n3,"open\n4,5\n', "in.csv, line 3: a quote is opened here and never closed"),
        ('a,b\n1,"open\n2,"closed"\n', "in.csv, line 2: a quote opened here is not closed"),
        ("a,b,c\n1,2,3\n4,5", "in.csv, line 3: the file ends in the middle of a row"),
    ],
)
def test_broken_files_are_refused_with_their_line(project, text, words):
    assert words in refusal(project, text)


@pytest.mark.parametrize("last", ["Total,,50", ",Grand total:,50", "SUMME,, 50"])
def test_a_row_of_totals_is_never_counted_unasked(project, last):
    error = refusal(project, f"{BODY}{last}\n")
    assert "holds the sum of `qty`" in error and "`totals: drop`" in error
    assert read(project, f"{BODY}{last}\n", totals="drop") == TABLE
    assert column(read(project, f"{BODY}{last}\n", totals="keep"), "qty") == [20, 30, 50]


def test_a_last_row_that_is_no_total(project):
    assert column(read(project, "supplier,qty\nShell,20\nBP,30\nTotal,7\n"), "qty") == [20, 30, 7]
    assert column(read(project, BODY + "3,Total,50\n"), "qty") == [20, 30, 50]
    assert read(project, BODY, totals="drop") == TABLE


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_markdown_fences(project, line_end):
    assert read(project, f"```csv\n{BODY}```\n".replace("\n", line_end)) == TABLE
    assert read(project, "```\nname\nbolt\n```".replace("\n", line_end)) == [{"name": "bolt"}]
