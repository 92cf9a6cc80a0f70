"""`eddy schema`, `graph` and `completions`, each read by an independent program."""

import json
import re
import subprocess
import sys

import pydot
import pytest
from jsonschema import Draft202012Validator
from shipped import ROOT, SHIPPED, copy, read_yaml


@pytest.fixture
def validator(project):
    return Draft202012Validator(json.loads(project.eddy("schema").stdout))


def test_the_schema_takes_every_shipped_project(validator):
    validator.check_schema(validator.schema)
    for folder in SHIPPED.values():
        validator.validate(read_yaml((folder / "eddy.yaml").read_text()))


@pytest.mark.parametrize(
    "yaml",
    [
        "workflow: {}",
        "snapshots: { a: { batches: many } }",
        "snapshots: { a: { scope: chain } }",
        "automations: { a: { on: e } }",
        "workflows: { w: { step: [] } }",
        "workflows: { w: { steps: [read: { path: a.csv, sheets: a }] } }",
        "workflows: { w: { steps: [{ read: a.csv, on_error: ignore }] } }",
        "workflows: { w: { steps: [for_each: { by: a, steps: [export: { bom: true }] }] } }",
        "tests: { t: { when: { run: w }, expect: { mails: 1 } } }",
    ],
)
def test_the_schema_and_check_refuse_the_same_shapes(project, validator, yaml):
    assert not validator.is_valid(read_yaml(yaml))
    project.define(yaml).eddy("check", code=2)


def test_the_reference_is_fresh(project):
    command = [sys.executable, ROOT / "docs/make_reference.py"]
    fresh = subprocess.run(command, input=project.eddy("schema").stdout, check=True, capture_output=True, text=True)
    assert (ROOT / "docs/reference.md").read_text() == fresh.stdout, "run the command on its first line"


def test_graph_as_json_and_dot(project):
    graph = json.loads(copy("event-chain", project).eddy("graph", "--format", "json").stdout)
    edges = {(edge["from"], edge["kind"], edge["to"]) for edge in graph["edges"]}
    assert {
        ("workflow:import_deliveries", "saves", "snapshot:deliveries"),
        ("workflow:import_deliveries", "fires", "event:deliveries_imported"),
        ("event:deliveries_imported", "triggers", "automation:review_import"),
        ("automation:review_import", "starts", "workflow:find_late_carriers"),
    } <= edges
    (dot,) = pydot.graph_from_dot_data(project.eddy("graph", "--format", "dot").stdout)
    assert len(dot.get_edges()) == len(graph["edges"]) == 9


@pytest.mark.parametrize("name", SHIPPED)
def test_every_graph_is_whole(project, name):
    graph = json.loads(copy(name, project).eddy("graph", "--format", "json").stdout)
    assert {edge[end] for edge in graph["edges"] for end in ("from", "to")} <= {node["id"] for node in graph["nodes"]}
    assert project.eddy("graph").stdout.count("->") == len(graph["edges"])


def test_graph_of_one_workflow(project):
    project.define("workflows: { end: { steps: [{ id: graph, read: a.csv }, { id: node, export: b.csv }] } }")
    (dot,) = pydot.graph_from_dot_data(project.eddy("graph", "--format", "dot", "end").stdout)
    assert len(dot.get_edges()) == 1
    assert project.eddy("graph", "end").stdout.startswith("flowchart")
    assert "did you mean `end`?" in project.eddy("graph", "ends", code=2).stderr


@pytest.mark.parametrize(("typed", "offered"), [("eddy sna", "snapshots"), ("eddy run --dr", "--dry-run")])
def test_bash_completes(project, typed, offered):
    *_, previous, current = words = typed.split()
    script = project.eddy("completions", "bash").stdout
    script += (
        f'COMP_WORDS=({typed}); COMP_CWORD={len(words) - 1}; _eddy eddy {current} {previous}; echo "${{COMPREPLY[@]}}"'
    )
    assert subprocess.run(["bash"], input=script, check=True, capture_output=True, text=True).stdout.split() == [
        offered
    ]


def test_the_manual_has_every_command(project):
    def commands(*parent):
        listing = project.eddy(*parent, "--help").stdout.partition("Commands:")[2].partition("\n\n")[0]
        for name in re.findall(r"^  (?!help)(\S+)", listing, re.MULTILINE):
            yield from list(commands(*parent, name)) or [" ".join([*parent, name])]

    manual, every = (ROOT / "docs/cli.md").read_text(), list(commands())
    assert "runs list" in every and [command for command in every if f"`{command}" not in manual] == []
