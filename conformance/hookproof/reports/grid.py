"""Sort results into grids: suites and their sets, by cell or by implementation."""

from hookproof.engine.plan import Plan
from hookproof.engine.proof import Proof
from hookproof.engine.results import Result, Summary
from hookproof.engine.runner import Run


def groups(plan: Plan) -> dict[str, set[str]]:
    """The case ids of each suite, and of each set that was asked for or run whole."""
    found: dict[str, set[str]] = {}
    if not plan.sets:
        for planned in plan.cases:
            found.setdefault(planned.group, set()).add(planned.id)

    chosen = {planned.id for planned in plan.cases}
    for suite in plan.suites:
        for name in plan.sets or suite.manifest.sets:
            members = {case.id for case in suite.cases([name])}
            if plan.sets or members <= chosen:
                found[f"set {name}" if name.isdigit() else name] = members
    return found


def grid(run: Run) -> dict[str, dict[Proof, Summary]]:
    by_cell = run.by_cell()
    columns = {}
    for name, members in groups(run.plan).items():
        columns[name] = {cell: _summary(results, members) for cell, results in by_cell.items()}
    return columns


def side_by_side(runs: list[Run]) -> dict[str, list[Summary]]:
    """For each group, its summary over all the cells of each run."""
    grouped = [(run, groups(run.plan)) for run in runs]
    names = dict.fromkeys(name for _, members in grouped for name in members)
    rows = {}
    for name in names:
        rows[name] = [_summary(run.results, members.get(name, set())) for run, members in grouped]
    return rows


def _summary(results: list[Result], ids: set[str]) -> Summary:
    return Summary.of(result for result in results if result.id in ids)


def tally(summary: Summary) -> str:
    return f"{summary.passed}/{summary.judged}" if summary.judged else "-"
