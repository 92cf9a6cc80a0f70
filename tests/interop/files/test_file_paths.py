"""Which files a step reads and writes: extensions, gzip, globs, templates and `folders`."""

import gzip
from decimal import Decimal

import pytest
from file_steps import cells, column, failure, read, refusal, run, source, table

TEXT = "id,name\n1,bolt\n"
TABLE = [{"id": 1, "name": "bolt"}]


@pytest.mark.parametrize("name", ["IN.CSV", "in.txt", "in.tsv", "in.tab", "stock [1].csv"])
def test_extensions(project, name):
    assert read(project, TEXT.replace(",", "\t"), name) == TABLE


def test_an_unknown_extension_needs_format(project):
    assert read(project, TEXT, "in.dat", format="csv") == TABLE
    done = project.define("{name: a, workflows: {main: {steps: [read: in.dat]}}}").eddy("run", "main", code=None)
    assert done.returncode != 0 and "format: csv" in done.stderr


def test_a_missing_file_names_its_neighbour(project):
    project.write("stock.csv", TEXT)
    assert "there is no file stok.csv; did you mean `stock.csv`?" in failure(project, [{"read": "stok.csv"}])


def test_gzip(project):
    assert read(project, gzip.compress(TEXT.encode()), "in.csv.gz") == TABLE
    assert read(project, gzip.compress(b'{"id": 1, "name": "bolt"}\n'), "in.jsonl.gz") == TABLE
    assert read(project, gzip.compress(b"id,name\n") + gzip.compress(b"1,bolt\n"), "in.csv") == TABLE
    assert "it is damaged" in refusal(project, gzip.compress(TEXT.encode())[:-6], "in.csv.gz")


def test_gzip_in_capitals(project):
    project.define("workflows: { work: { steps: [sql: SELECT 1 AS n, export: OUT.CSV.GZ] } }").eddy("run", "work")
    assert gzip.decompress((project.folder / "OUT.CSV.GZ").read_bytes()) == b"n\n1\n"


def test_gzip_that_unpacks_past_the_limit(project):
    assert "over 256 MiB" in refusal(project, gzip.compress(b"\n" * 2**20) * 257, "in.csv.gz")


def test_a_glob_reads_files_by_name_and_columns_by_name(project):
    project.write("in/b.csv", "NAME;id;price\nnut;2;1,50\n")
    project.write("in/a.csv", TEXT)
    project.write("in/c.csv", "id,price\n3,2\n")
    project.write("in/.hidden.csv", TEXT)
    project.write("in/~$c.csv", "a lock file")
    assert cells(table(project, [{"read": "in/*.csv"}])) == [
        (1, "bolt", None),
        (2, "nut", Decimal("1.50")),
        (3, None, 2),
    ]


def test_a_glob_through_folders(project):
    project.write("in/2025/12/a.csv", "id\n1\n")
    project.write("in/2026/b.csv", "id\n2\n")
    assert column(table(project, [{"read": "in/**/?.csv"}]), "id") == [1, 2]


def test_a_column_that_is_text_in_one_file_is_text_in_all(project):
    project.write("a.csv", "code\n10.10\n")
    project.write("b.csv", "code\n007\n")
    assert column(table(project, [{"read": "*.csv"}]), "code") == ["10.10", "007"]


def test_a_glob_whose_files_differ_in_what_they_settle(project):
    project.write("a.csv", "id,day\n1,03/04/2026\n")
    project.write("b.csv", "id,day\n2,25/04/2026\n")
    assert "date_format" in failure(project, [{"read": "*.csv"}, {"filter": "day > '2026-01-01'"}])
    step = {"read": {"path": "*.csv", "date_format": "%d/%m/%Y"}}
    assert column(table(project, [step]), "day") == ["2026-04-03", "2026-04-25"]


def test_glob_errors(project):
    assert "in/*.csv matches no file" in failure(project, [{"read": "in/*.csv"}])
    project.write("in/a.csv", TEXT)
    project.write("in/b.csv", TEXT + "2,nut,extra\n")
    assert "in/b.csv, line 3" in failure(project, [{"read": "in/*.csv"}])


def test_a_folder_outside_the_project_must_be_listed(project, new_project):
    outside = new_project("outside")
    outside.write("in.csv", TEXT)
    (project.folder / "link").symlink_to(outside.folder)
    for steps in (
        [{"read": "../outside/in.csv"}],
        [{"read": "link/*.csv"}],
        [source(project, TEXT), {"export": "link/out.csv"}],
    ):
        assert "`folders`" in failure(project, steps)
    assert not (outside.folder / "out.csv").exists()
    run(project, [{"read": "../outside/in.csv"}, {"export": "../outside/out.csv"}], folders=["../outside"])
    assert (outside.folder / "out.csv").read_text() == TEXT


@pytest.mark.parametrize("path", ["eddy.yaml", ".eddy/out.csv"])
def test_definitions_and_state_are_not_written(project, path):
    assert "cannot touch" in failure(project, [source(project, TEXT), {"export": {"path": path, "format": "csv"}}])


def test_a_value_is_part_of_one_file_name(project):
    loop = {"for_each": {"by": "key", "steps": [{"export": "out/{{ item.key }}.csv"}]}}
    run(project, [source(project, 'id,key\n1,a/b\n2,../up\n3,\n4,""\n5,Köln\n'), loop])
    names = {file.name for file in (project.folder / "out").iterdir()}
    assert names == {"a%2Fb.csv", "%2E.%2Fup.csv", "%null.csv", "%empty.csv", "Köln.csv"}


def test_two_loop_values_cannot_share_a_file(project):
    loop = {"for_each": {"by": "key", "steps": [{"export": "out/{{ item.key | lower }}.csv"}]}}
    assert "already written out/a.csv" in failure(project, [source(project, "key\na\nA\n"), loop])
