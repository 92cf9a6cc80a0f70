"""What an author waits for: `eddy check` on a large project, and `eddy --help`."""

import json
from pathlib import Path

from harness import Bench, Figures, whole_process
from processes import Command, execute
from report import check, duration

TEAMS = 10

# Each reads a file, works on its columns, and hands on to the next, so that every pass of `check` has work.
LINK = """\
  link_{number}:
    params: {{ region: string }}
    steps:
      - read: data/team_{team}.csv
      - filter: region = {{{{ params.region }}}} AND quantity > {number}
      - derive: {{ total: quantity * {price} }}
      - sql: SELECT region, sum(total) AS total_{number} FROM input GROUP BY region
      - export: "out/{number}_{{{{ params.region }}}}.csv"
      - fire: {{ event: turn_{following}, each: row }}
"""


def write_project(folder: Path, count: int, last_price: str = "price") -> None:
    """`count` workflows in a line, each with its event and automation, spread over included files."""
    (folder / "data").mkdir(exist_ok=True)
    (folder / "eddy.yaml").write_text(f"name: large\ninclude: team_*.yaml\nevents: {{ turn_{count}: {{}} }}\n")
    for team in range(min(TEAMS, count)):
        numbers = range(team, count, TEAMS)
        events = "".join(f"  turn_{number}: {{ fields: {{ region: string }} }}\n" for number in numbers)
        automations = "".join(f"  start_{number}: {{ on: turn_{number}, run: link_{number} }}\n" for number in numbers)
        workflows = "".join(
            LINK.format(
                number=number, team=team, following=number + 1, price=last_price if number == count - 1 else "price"
            )
            for number in numbers
        )
        text = f"events:\n{events}automations:\n{automations}workflows:\n{workflows}"
        (folder / f"team_{team}.yaml").write_text(text)
        (folder / f"data/team_{team}.csv").write_text("region,quantity,price\n" + "north,3,1.50\n" * 1000)


def check_project(bench: Bench) -> None:
    count = bench.size(1_000)
    with bench.scratch() as folder:
        command: Command = [bench.binary, "--json", "-C", folder, "check"]
        write_project(folder, count, last_price="prise")
        problems = json.loads(execute(command, exit_code=2).output)["problems"]
        check("slips found in the last workflow", sum("prise" in problem["message"] for problem in problems), 1)
        write_project(folder, count)
        figures = bench.median(lambda: whole_process(execute(command)))
    bench.row("check", "`eddy check`", f"{count:,} workflows of 6 steps", duration(figures["seconds"]), figures)


def show_help(bench: Bench) -> None:
    def once() -> Figures:
        finished = execute([bench.binary, "--help"])
        check("usage in the help", "Usage:" in finished.output, True)
        return {"seconds": finished.seconds}

    figures = bench.median(once)
    bench.row("help", "`eddy --help`", "", duration(figures["seconds"]), figures)
