"""Definitions that would take all memory or time are refused. A budget for both stands in for "quickly"."""

import json
import subprocess

import pytest


def within_budget(project, *arguments):
    command = [
        "sh",
        "-c",
        'ulimit -t 60; ulimit -d 4000000; exec "$@"',
        "sh",
        project.binary,
        "-C",
        project.folder,
        *arguments,
    ]
    return subprocess.run(command, check=False, capture_output=True, text=True, env=project.environment, timeout=600)


def levels(first, later, count=40):
    return "".join(f"  a{n}: &a{n} {later.replace('PREVIOUS', f'*a{n - 1}') if n else first}\n" for n in range(count))


def step(action, text):
    return f"workflows: {{ w: {{ steps: [{action}: {json.dumps(text)}] }} }}"


BOMBS = {
    "aliases": ("vars:\n" + levels("[x]", "[PREVIOUS, PREVIOUS]"), "aliases"),
    "merges": ("vars:\n" + levels("{ k: x }", "{ <<: PREVIOUS, l: PREVIOUS, r: PREVIOUS }"), "aliases"),
    "deep aliases": ("vars:\n" + levels("[x]", "[PREVIOUS]", 5000), "deep"),
    "long text, often": ("vars:\n" + levels("x" * 1_000_000, "[PREVIOUS, PREVIOUS]", 17), "aliases"),
    "own anchor": ("vars: &a { a: *a }", "alias"),
    "brackets": ("vars: { a: " + "[" * 100_000 + "]" * 100_000 + " }", "deep"),
    "dashes": ("vars:\n  a:\n    " + "- " * 100_000 + "x", "deep"),
    "size": ("# " + "x" * 17 * 2**20, "16 MiB"),
    "template brackets": (step("stop", "{{ " + "(" * 50_000 + "1" + ")" * 50_000 + " }}"), "eddy.yaml:1"),
    "template sum": (step("stop", "{{ " + "1 + " * 200_000 + "nothing }}"), "eddy.yaml:1"),
    "sql brackets": (step("sql", "SELECT " + "(" * 50_000 + "1" + ")" * 50_000), "eddy.yaml:1"),
    "sql sum": (step("sql", "SELECT " + "1 + " * 200_000 + "nothing"), "eddy.yaml:1"),
}

ENDLESS = {
    "loops": "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
    "recursion": "{% macro again() %}{{ again() }}{% endmacro %}{{ again() }}",
    "doubling": "{% set s = namespace(x='x') %}{% for a in range(64) %}{% set s.x = s.x ~ s.x %}{% endfor %}",
    "output": "{% for a in range(99999) %}{{ 'x' * 1000000 }}{% endfor %}",
}


@pytest.mark.parametrize("name", BOMBS)
def test_yaml_that_blows_up(project, name):
    yaml, reason = BOMBS[name]
    project.write("eddy.yaml", yaml)
    done = within_budget(project, "check")
    assert (done.returncode, reason in done.stderr) == (2, True), done.stderr[:500]
    assert len(done.stderr) < 10_000


@pytest.mark.parametrize("name", ENDLESS)
def test_template_that_never_ends(project, name):
    project.write("eddy.yaml", step("stop", ENDLESS[name]))
    assert within_budget(project, "check").returncode in (0, 2)
    done = within_budget(project, "run", "w")
    assert done.returncode in (1, 2) and "panicked" not in done.stderr, done.stderr[:500]


def test_calls_that_multiply_are_checked_once(project):
    calls = "".join(f"  w{n}: {{ steps: [call: w{n + 1}, call: w{n + 1}, call: w{n + 1}] }}\n" for n in range(30))
    project.write("a.csv", "a\n1\n")
    project.write(
        "eddy.yaml",
        f"workflows:\n  w: {{ steps: [read: a.csv, call: w0] }}\n{calls}  w30: {{ steps: [filter: a > 0] }}",
    )
    assert within_budget(project, "check").returncode in (0, 2)
