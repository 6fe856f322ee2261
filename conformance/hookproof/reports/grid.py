"""Sort results into grids: suites and their sets, by cell or by implementation."""

from hookproof.engine.plan import Plan
from hookproof.engine.proof import Proof
from hookproof.engine.results import Summary
from hookproof.engine.runner import Run


def groups(plan: Plan) -> dict[str, set[str]]:
    """The case ids of each suite, and of each set that was asked for or run whole."""
    found: dict[str, set[str]] = {}
    names = {planned.id for planned in plan.cases}
    for planned in plan.cases if not plan.sets else []:
        found.setdefault(planned.id.partition("/")[0], set()).add(planned.id)
    for suite in plan.suites:
        for name in plan.sets or suite.manifest.sets:
            members = {case.id for case in suite.cases([name])}
            if plan.sets or members <= names:
                found[f"set {name}" if name.isdigit() else name] = members
    return found


def grid(run: Run) -> dict[str, dict[Proof, Summary]]:
    by_cell = run.by_cell()
    return {
        name: {cell: Summary.of(one for one in found if one.id in members) for cell, found in by_cell.items()}
        for name, members in groups(run.plan).items()
    }


def side_by_side(runs: list[Run]) -> dict[str, list[Summary]]:
    """For each group, its summary over all the cells of each run."""
    grouped = [groups(run.plan) for run in runs]
    return {
        name: [
            Summary.of(one for one in run.results if one.id in members.get(name, ()))
            for run, members in zip(runs, grouped, strict=True)
        ]
        for name in dict.fromkeys(name for members in grouped for name in members)
    }


def tally(summary: Summary) -> str:
    return f"{summary.passed}/{summary.judged}" if summary.judged else "-"
