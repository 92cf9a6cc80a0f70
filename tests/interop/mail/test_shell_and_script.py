"""The `shell` and `script` steps."""

import json

import pytest
from mail_servers import exported
from serving import until


@pytest.fixture
def value_of(project):
    """Runs one step on a small table. Gives its value, or with `code=1` the errors."""

    def run(step, code=0):
        project.write("stock.csv", "item,units\nrope,4\n007,3\n")
        yaml = f"""
            vars: {{ depot: Bergen }}
            workflows:
              work:
                params:
                  text: {{ type: string, default: "{{{{ 6*7 }}}} O'Brien $(id) ../x" }}
                steps:
                  - read: stock.csv
                  - {json.dumps({"id": "it"} | step)}
                  - sql: SELECT {{{{ steps.it.value | tojson }}}} AS value
                  - export: value.json
            """
        done = project.define(yaml).eddy("run", "work", code=code)
        return done.stderr if code else json.loads(exported(project, "value.json")[0]["value"])

    return run


@pytest.mark.parametrize(
    "command, value",
    [
        ("echo Grüße; echo aside >&2", "Grüße"),
        ("printf 'a\\n\\nb\\n\\n'", "a\n\nb"),
        ("head -1 stock.csv", "item,units"),
        ("cat", ""),
        ("yes e | head -100000 >&2; echo done", "done"),
    ],
)
def test_shell_value(value_of, command, value):
    assert value_of({"shell": command}) == value


def test_shell_takes_values_as_data(value_of):
    step = {"shell": {"run": 'printf %s "$TEXT"', "env": {"TEXT": "{{ params.text }}"}}}
    assert value_of(step) == "{{ 6*7 }} O'Brien $(id) ../x"


def test_shell_takes_settings(project, value_of):
    project.environment["OUTER"] = "one"
    project.write("word.txt", "two\n")
    env = {"A": {"env": "OUTER"}, "B": {"file": "word.txt"}, "C": {"env": "NOT_SET", "default": "three"}}
    assert value_of({"shell": {"run": 'echo "$A $B $C"', "env": env}}) == "one two three"


def test_shell_environment_is_minimal(project, value_of):
    project.environment["PRIVATE"] = "not for commands"
    assert value_of({"shell": 'echo "${PRIVATE-unset} ${PATH:+path}"'}) == "unset path"


def test_shell_failure(value_of):
    errors = value_of({"shell": "echo out of rope >&2; exit 37"}, code=1)
    assert "37" in errors and "out of rope" in errors


def test_idempotent_command_runs_again_after_a_crash(project, background):
    command = "if [ -e started ]; then touch again; else touch started; sleep 300; fi"
    project.define(f"workflows: {{ work: {{ steps: [{{ shell: '{command}', idempotent: true }}] }} }}")
    eddy = background("run", "work")
    until((project.folder / "started").exists)
    eddy.kill()
    eddy.wait()
    project.eddy("resume")
    assert (project.folder / "again").exists()


def test_finished_command_does_not_run_again_after_a_crash(project, background):
    yaml = """
        workflows:
          work:
            steps:
              - { id: first, shell: echo once >> count; echo result }
              - { shell: "[ -e started ] || { touch started; sleep 300; }", idempotent: true }
              - export: "{{ steps.first.value }}.csv"
                from: one
              - { id: one, needs: [], sql: SELECT 1 AS one }
        """
    project.define(yaml)
    eddy = background("run", "work")
    until((project.folder / "started").exists)
    eddy.kill()
    eddy.wait()
    project.eddy("resume")
    assert (project.folder / "count").read_text() == "once\n" and (project.folder / "result.csv").exists()


@pytest.mark.parametrize(
    "code, value",
    [
        ("return rows.reduce((sum, row) => sum + row.units, 0)", 7),
        ("return rows.map(row => row.item)", ["rope", "007"]),
        ("return { depot: vars.depot, of: run.workflow }", {"depot": "Bergen", "of": "work"}),
        ("return params.text", "{{ 6*7 }} O'Brien $(id) ../x"),
        ("return [typeof require, typeof fetch, typeof process, typeof std].join()", ",".join(["undefined"] * 4)),
    ],
)
def test_script_value(value_of, code, value):
    assert value_of({"script": code}) == value


@pytest.mark.parametrize(
    "step, error",
    [
        ({"script": "throw new Error('out of rope')"}, "out of rope"),
        ({"script": "while (true) {}", "timeout": "300ms"}, "300ms"),
        ({"script": "const all = []; while (true) all.push('x'.repeat(1e6) + all.length)"}, "memory"),
        ({"script": "const deeper = n => deeper(n + 1) + 1; return deeper(0)"}, "stack"),
    ],
)
def test_script_failure(value_of, step, error):
    assert error in value_of(step, code=1)


def test_script_sets_and_clears_a_kept_parameter(project):
    yaml = """
        workflows:
          count:
            params:
              n: { type: int | null, default: 1, keep: true }
            steps:
              - script: { code: "return params.n === 2 ? null : params.n + 1", into: n }
              - sql: SELECT {{ params.n }} AS n
              - export: n.json
        """
    project.define(yaml)
    for expected in [2, None, 1]:
        project.eddy("run", "count")
        assert exported(project, "n.json") == [{"n": expected}]
