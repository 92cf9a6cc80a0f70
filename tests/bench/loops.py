"""Work for each value of a column: event-loop, export and validate. The whole process is timed."""

import csv
from functools import partial

import report
from harness import Bench, Figures, Project, Sales, whole_process
from processes import execute
from report import check, duration

RULES = ("email", "customer", "quantity", "order_id")
ROWS_A_VALUE = 10
# With more values, polars' sink is slower than its `partition_by`.
MOST_FOR_A_SINK = 100


def check_scores(scores: str, sales: Sales) -> None:
    """Each region must have each rule's counts exactly once."""
    wanted = {answer["region"]: answer for answer in sales.answers()}
    seen = []
    for score in csv.DictReader(scores.splitlines()):
        name, answer = f"{score['rule']} in {score['region']}", wanted[score["region"]]
        failed = int(answer[score["rule"]])
        check(name, (int(score["passed"]), int(score["failed"])), (int(answer["orders"]) - failed, failed))
        seen.append(name)
    check("scores, and distinct scores", (len(seen), len(set(seen))), (sales.regions * len(RULES),) * 2)


def saved_scores(project: Project) -> str:
    command = [part for part in project.eddy if part != "--json"]
    return execute([*command, "snapshots", "show", "scores", "--format", "csv"]).output


def polars_row(bench: Bench, workload: str, interface: str, job: str, sales: Sales) -> None:
    figures = bench.library(job, sales.rows, sales.path)
    bench.row(workload, f"Python polars, {interface}", str(sales), duration(figures["seconds"]), figures)


def event_loop(bench: Bench) -> None:
    def once(sales: Sales) -> Figures:
        with bench.project("carousel", sales.path) as project:
            # Two runs a value, the first run, and the last `deal`, which finds nothing.
            finished = project.follow("run", "prepare", runs=2 * sales.regions + 2)
            check_scores(saved_scores(project), sales)
            return whole_process(finished)

    def cost_a_value(sales: Sales) -> float:
        figures = bench.median(partial(once, sales))
        cost = figures["seconds"] / sales.regions
        result = f"{duration(figures['seconds'])}, {duration(cost)} a value"
        bench.row("event-loop", "`eddy run`", str(sales), result, figures)
        return cost

    few, many = bench.size(1_000), bench.size(100_000)
    small, large = (cost_a_value(bench.sales(values * ROWS_A_VALUE, values)) for values in (few, many))
    report.row("event-loop", "`eddy run`", f"{many:,} against {few:,} values", f"{large / small:.2f}× the cost a value")
    for sales in bench.large_sales():
        cost_a_value(sales)


def export(bench: Bench) -> None:
    def once(sales: Sales) -> Figures:
        with bench.project("sales", sales.path) as project:
            finished = project.follow("run", "split_files")
            found = {path.stem: path.read_bytes().count(b"\n") - 1 for path in (project.folder / "regions").iterdir()}
            check("rows by file", found, {answer["region"]: int(answer["orders"]) for answer in sales.answers()})
            return whole_process(finished)

    for sales in bench.large_sales():
        figures = bench.median(partial(once, sales))
        bench.row("export", "`for_each`, a CSV file a value", str(sales), duration(figures["seconds"]), figures)
        polars_row(bench, "export", "`partition_by`", "polars-split", sales)
        if sales.regions <= MOST_FOR_A_SINK:
            polars_row(bench, "export", "a partitioned sink", "polars-sink", sales)


def validate(bench: Bench) -> None:
    def once(sales: Sales, looped: bool) -> Figures:
        with bench.project("sales", sales.path) as project:
            finished = project.follow("run", "score_each" if looped else "score_at_once")
            check_scores(saved_scores(project) if looped else (project.folder / "result.csv").read_text(), sales)
            return whole_process(finished)

    for sales in bench.large_sales():
        for looped, interface in ((False, "one pass, with `by`"), (True, "`for_each`, a batch a value")):
            figures = bench.median(partial(once, sales, looped))
            bench.row("validate", interface, str(sales), duration(figures["seconds"]), figures)
        polars_row(bench, "validate", "one pass", "polars-score", sales)
