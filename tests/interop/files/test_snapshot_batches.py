"""`save`, `load` and `eddy snapshots`, with each save in a process of its own."""

from datetime import UTC, datetime
from decimal import Decimal

import pytest
from file_steps import cells, column, define, failure, parse, run, source, table, workbook


class Snapshot:
    """A project's one snapshot, `kept`."""

    def __init__(self, project, batches, **definition):
        self.project, self.sections = project, {"snapshots": {"kept": {"batches": batches, **definition}}}
        define(project, [{"load": "kept"}], **self.sections)

    def saving(self, text, **fields):
        return [source(self.project, text), {"save": {"snapshot": "kept", **fields}}]

    def save(self, *texts, **fields):
        for text in texts:
            run(self.project, self.saving(text, **fields), **self.sections)
        return self

    def refusal(self, text, **fields):
        return failure(self.project, self.saving(text, **fields), **self.sections)

    def load(self, **fields):
        return table(self.project, [{"load": {"snapshot": "kept", **fields}}], **self.sections)

    def ids(self, **fields):
        return column(self.load(**fields), "id")

    def shown(self, format="csv", *arguments):
        return self.project.eddy("snapshots", "show", "kept", "--format", format, *arguments).stdout


@pytest.fixture
def multi(project):
    return Snapshot(project, "multi")


@pytest.fixture
def three(multi):
    return multi.save("id\n1\n2\n", "id\n3\n", "id\n4\n")


def test_a_save_replaces_a_single_batch(project):
    assert Snapshot(project, "single").save("id,old\n1,a\n", "id\nA-2\n").load() == [{"id": "A-2"}]


def test_a_snapshot_never_saved_has_its_declared_columns(project):
    snapshot = Snapshot(project, "multi", columns={"id": "int", "day": "date"})
    run(project, [{"load": "kept"}, {"filter": "id > 0"}, {"export": "out.csv"}], **snapshot.sections)
    assert (project.folder / "out.csv").read_text() == "id,day\n"


def test_cells_are_kept_as_written(multi):
    rows = '007,10.10,"two\nlines, ""quoted""",TRUE\n7,3,"",false\n8,,,\n'
    header = "code,price,note,paid\n"
    assert multi.save(header + rows, header + rows).shown() == header + rows * 2


def test_rows_of_nulls_are_kept(multi):
    steps = [source(multi.project, '[{"a": null, "b": null}, {"a": 1, "b": 2}]', "in.json"), {"save": "kept"}]
    run(multi.project, steps, **multi.sections)
    assert cells(multi.load()) == [(None, None), (1, 2)]


def test_last(three):
    assert [three.ids(), three.ids(last=2), three.ids(last=9)] == [[1, 2, 3, 4], [3, 4], [1, 2, 3, 4]]


def test_since(three):
    second = three.load(batch_columns=True)[2]["batch_time"]
    assert three.ids(since=second) == [3, 4]
    assert three.ids(since=second, last=1) == [4]
    assert three.ids(since="7d") == three.ids(since="2020-01-01") == three.ids(since="{{ none }}") == [1, 2, 3, 4]
    assert three.ids(since="2999-01-01") == []
    assert "`since`" in failure(three.project, [{"load": {"snapshot": "kept", "since": "soon"}}], **three.sections)


def test_a_load_of_no_batches_keeps_the_columns(three):
    steps = [{"load": {"snapshot": "kept", "since": "2999-01-01"}}, {"filter": "id > 0"}, {"export": "out.csv"}]
    run(three.project, steps, **three.sections)
    assert (three.project.folder / "out.csv").read_text() == "id\n"


def test_batch_columns(multi):
    before = datetime.now(UTC)
    rows = multi.save("id\n1\n2\n", "id\n").save("id\n3\n", replace="march").load(batch_columns=True)
    assert [row[:3] for row in cells(rows)] == [(1, 1, None), (2, 1, None), (3, 3, "march")]
    assert all(before <= datetime.fromisoformat(time) <= datetime.now(UTC) for time in column(rows, "batch_time"))
    assert rows[0]["batch_run"] == rows[1]["batch_run"] != rows[2]["batch_run"]


def test_replace(multi):
    multi.save("id\n1\n", replace="a").save("id\n2\n", replace="b").save("id\n3\n", replace="a")
    assert multi.ids() == [2, 3]


def test_a_label_given_on_the_command_line_is_the_same_label(multi):
    multi.save("id\n1\n", replace="{{ run.date }}")
    label = multi.load(batch_columns=True)[0]["batch_label"]
    multi.project.eddy("snapshots", "import", "kept", multi.project.write("new.csv", "id\n2\n"), "--replace", label)
    assert multi.ids() == [2]


@pytest.mark.parametrize("batches, order", [("single", [1, 2, 3]), ("multi", [2, 3, 1])])
def test_key_updates_rows(project, batches, order):
    snapshot = Snapshot(project, batches).save("id,name,qty\n1,bolt,5\n2,nut,6\n", "id,qty\n3,7\n1,\n", key="id")
    rows = {1: (1, "bolt", None), 2: (2, "nut", 6), 3: (3, None, 7)}
    assert cells(snapshot.load()) == [rows[id] for id in order]


@pytest.mark.parametrize("batches", ["single", "multi"])
def test_a_key_of_two_columns_with_nulls_and_codes(project, batches):
    snapshot = Snapshot(project, batches)
    snapshot.save("code,shop,qty\n007,a,1\n7,a,2\n7,,3\n", "code,shop,qty\n7,,4\n7,a,5\n", key=["code", "shop"])
    assert set(cells(snapshot.load())) == {("007", "a", 1), ("7", "a", 5), ("7", None, 4)}


def test_a_repeated_key_is_refused(multi):
    assert "more than one row has the key id = 1" in multi.refusal("id,qty\n1,2\n1,3\n", key="id")


@pytest.mark.parametrize("batches", ["single", "multi"])
def test_a_type_clash_in_an_update_by_key(project, batches):
    snapshot = Snapshot(project, batches).save("id,qty\n1,5\n2,6\n", key="id")
    assert "`qty`" in snapshot.refusal("id,qty\n2,n/a\n", key="id")


def test_columns_come_and_go(multi):
    multi.save("id,old\n1,a\n", "new,ID\n2026-01-31,2\n")
    assert multi.load() == [{"id": 1, "old": "a", "new": None}, {"id": 2, "old": None, "new": "2026-01-31"}]


def test_types_widen(multi):
    multi.save("qty,code,late\n1,A-1,\n", "qty,code,late\n2.50,12,7\n")
    assert cells(multi.load()) == [(1, "A-1", None), (Decimal("2.50"), "12", 7)]


def test_a_type_clash_is_reported_at_save(multi):
    error = multi.save("id,qty\n1,5\n").refusal("id,qty\n2,6\n3,7\n4,8\n5,n/a\n")
    assert "`qty` is string here" in error and "n/a" in error and "int in what is stored" in error
    assert multi.ids() == [1]


def test_declaring_a_column_as_text_ends_a_clash(multi):
    multi.save("id\n1\n")
    assert Snapshot(multi.project, "multi", columns={"id": "string"}).save("id\nA-2\n").ids() == ["1", "A-2"]


def test_declared_columns_are_checked(project):
    snapshot = Snapshot(project, "single", columns={"id": "int"})
    assert "the declared column `id` is missing" in snapshot.refusal("code\n1\n")
    assert '"A-2"' in snapshot.refusal("id\nA-2\n")


def test_a_run_reads_its_own_saves_and_a_failed_run_keeps_none(multi):
    multi.save("id\n1\n")
    steps = [*multi.saving("id\n2\n"), {"load": "kept"}, {"fail": "saw {{ rows | length }} rows"}]
    assert "saw 2 rows" in failure(multi.project, steps, **multi.sections)
    assert multi.ids() == [1]


def test_keep_drops_the_oldest_batches(project):
    assert Snapshot(project, "multi", keep={"batches": 2}).save("id\n1\n", "id\n2\n", "id\n3\n").ids() == [2, 3]


def test_import(multi):
    project = multi.project
    project.eddy("snapshots", "import", "kept", project.write("a.csv", "id;price\n1;1,50\n"))
    project.eddy("snapshots", "import", "kept", project.write("b.xlsx", workbook({"Data": [["id", "price"], [2, 3]]})))
    assert cells(parse(multi.shown("json"))) == [(1, Decimal("1.50")), (2, 3)]
    done = project.eddy("snapshots", "import", "kept", project.write("c.csv", "id,price\n3,free\n"), code=None)
    assert done.returncode != 0 and "`price` is string here" in done.stderr
    assert multi.ids() == [1, 2]


def test_import_keeps_a_declared_text_column_as_written(project):
    snapshot = Snapshot(project, "single", columns={"ids": "string"})
    project.eddy("snapshots", "import", "kept", project.write("a.csv", 'id,ids\n1,"1,2"\n'))
    assert snapshot.load() == [{"id": 1, "ids": "1,2"}]


def test_delete(three):
    assert three.shown("csv", "--batch", 2) == "id\n3\n"
    three.project.eddy("snapshots", "delete", "kept", "--batch", 2)
    assert three.ids() == [1, 2, 4]
    three.project.eddy("snapshots", "delete", "kept")
    assert three.ids() == []
    assert three.save("id\nA-1\n").ids() == ["A-1"]
