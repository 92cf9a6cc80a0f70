"""`eddy pack` and `eddy unpack`."""

import io
import tarfile

import pytest
from shipped import EXAMPLES, contents, copy, lead_to, problems

SECRETS = """
include: [../common/*.yaml]
vars: { key: { file: key.txt } }
events: { paid: { webhook: { secret: hunter-hook } } }
connections:
  mail:
    smtp:
      host: 127.0.0.1
      from: a@example.test
      user: a
      password: hunter-mail
  db: { postgres: "postgres://shop:hunter-db@127.0.0.1/shop" }
  api: { http: { url: "http://127.0.0.1/", auth: { bearer: "hunter-bearer" }, headers: { X-Api-Key: hunter-header } } }
  other: { http: { url: "http://127.0.0.1/", auth: { bearer: { env: TOKEN, default: hunter-default } } } }
workflows:
  draft: { published: false, steps: [call: shared] }
  nightly: { tasks: nightly }
tests:
  shared:
    given: { files: { a.csv: { from: fixtures/a.csv } } }
    when: { run: draft }
    expect: { files: { b.csv: 1 } }
"""


def members(archive):
    with tarfile.open(archive) as tar:
        return {member.name: tar.extractfile(member).read() for member in tar if member.isfile()}


@pytest.fixture
def archive(tmp_path):
    return tmp_path / "packed.tar.gz"


@pytest.fixture
def elsewhere(new_project):
    return new_project("far/away")


@pytest.mark.parametrize("name", EXAMPLES)
def test_example_passes_its_tests_elsewhere(project, elsewhere, archive, smtp, name):
    lead_to(smtp, elsewhere)
    copy(name, project).eddy("pack", archive, *(["--with", "data/*"] if (project.folder / "data").exists() else []))
    elsewhere.eddy("unpack", archive, elsewhere.folder)
    assert elsewhere.json("test")["passed"] > 0


def test_all_definitions_and_no_secret(project, elsewhere, archive):
    project.write("../common/shared.yaml", "workflows: { shared: { steps: [read: a.csv, export: b.csv] } }")
    task = '"""\ntype: python\ndescription: Sums\ninputs: []\n"""\nimport helper\ndef run(context): pass\n'
    files = {"nightly/sum.py": task, "nightly/helper.py": "", "fixtures/a.csv": "a\n1\n", "a.csv": "a\n2\n"}
    for name, text in (files | {"key.txt": "hunter-file", ".secrets/b": "hunter-kept", ".env": "A=hunter-env"}).items():
        project.write(name, text)
    project.define(SECRETS).eddy("run", "draft")
    before = contents(project.folder)

    done = project.eddy("pack", archive, "--with", "**/*")
    assert contents(project.folder) == before and "hunter" not in done.stdout + done.stderr
    packed = members(archive)
    assert [name for name, data in packed.items() if b"hunter" in data or ".eddy/" in name] == []

    project.eddy("pack", plain := archive.with_name("plain.tar.gz"))
    (project.folder / "../common/shared.yaml").unlink()
    elsewhere.eddy("unpack", plain, elsewhere.folder)
    unpacked = contents(elsewhere.folder)
    assert "nightly/helper.py" in unpacked and "a.csv" not in unpacked
    assert b"published: false" in unpacked["eddy.yaml"]
    assert [problem for problem in problems(elsewhere, code=0) if problem["severity"] == "error"] == []
    assert elsewhere.json("test")["passed"] == 1


def test_a_broken_project_is_not_packed(project, archive):
    project.define("workflows: { w: { steps: [call: nothing] } }").eddy("pack", archive, code=2)
    assert not archive.exists()


def entry(name, **fields):
    member = tarfile.TarInfo(name)
    for field, value in fields.items():
        setattr(member, field, value)
    return member


@pytest.mark.parametrize(
    "kind", ["parent", "absolute", "symlink", "hard link", "fifo", "huge", "cut off", "no archive"]
)
def test_unpack_refuses_and_leaves_nothing(project, archive, tmp_path, kind):
    victim = tmp_path / "victim"
    victim.write_text("mine")
    bad = {
        "parent": entry("a/../../../victim"),
        "absolute": entry(str(victim)),
        "symlink": entry("link", type=tarfile.SYMTYPE, linkname=str(tmp_path)),
        "hard link": entry("link", type=tarfile.LNKTYPE, linkname=str(victim)),
        "fifo": entry("pipe", type=tarfile.FIFOTYPE),
        "huge": entry("large.csv", size=5 * 2**30),
    }
    with tarfile.open(archive, "w:gz") as tar:
        tar.addfile(entry("eddy.yaml", size=8), io.BytesIO(b"name: a\n"))
        tar.fileobj.write(bad.get(kind, entry("short.csv", size=100_000)).tobuf())
    if kind == "no archive":
        archive.write_text("name: a\n")
    project.eddy("unpack", archive, project.folder / "new", code=2)
    assert victim.read_text() == "mine" and contents(project.folder) == {}


def test_unpack_needs_an_empty_folder(project, archive):
    before = contents(copy("reconcile", project).folder)
    project.eddy("pack", archive)
    assert "empty" in project.eddy("unpack", archive, project.folder, code=2).stderr
    assert contents(project.folder) == before
