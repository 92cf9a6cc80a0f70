"""`eddy init`."""

import json
import re

import pytest
from shipped import STARTERS, contents, problems


@pytest.mark.parametrize("name", STARTERS)
def test_starter_runs_at_once(project, name):
    done = project.eddy("init", "--starter", name)
    made = contents(project.folder)
    assert json.loads(made.pop("eddy.schema.json")) == json.loads(project.eddy("schema").stdout)
    assert b".eddy" in made.pop(".gitignore") and made == contents(STARTERS[name])
    project.eddy(*re.search(r"eddy (run \w+)", done.stdout + done.stderr)[1].split())
    assert contents(project.folder / "out") and problems(project, code=0) == []


def test_list_and_a_wrong_name(project):
    assert all(name in project.eddy("init", "--list").stdout for name in STARTERS)
    assert "report" in project.eddy("init", "--starter", "reprot", code=2).stderr
    assert contents(project.folder) == {}


@pytest.mark.parametrize("folder", ["sales", "new/My Sales (2027)", "Übersicht"])
def test_any_folder_name_will_do(project, folder):
    project.eddy("init", folder)
    project.folder /= folder
    project.eddy("run", "split_sales")


@pytest.mark.parametrize("name", ["eddy.yaml", "data/sales.csv", ".gitignore"])
def test_nothing_is_overwritten(project, name):
    project.write(name, "mine\n")
    refused = project.eddy("init", code=None).returncode == 2
    assert (project.folder / name).read_text().startswith("mine\n")
    assert refused or name != "eddy.yaml"
    assert not refused or list(contents(project.folder)) == [name]
