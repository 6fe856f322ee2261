"""Sort results into grids: suites and their sets, by cell or by implementation."""

from hookproof.cells import Proof
from hookproof.plan import Plan
from hookproof.results import Summary
from hookproof.runner import Run


def groups(plan: Plan) -> dict[str, set[str]]:
    """The case ids of each suite, and of each set that was asked for or run whole."""
    found: dict[str, set[str]] = {}
    planned = {job.case.id for job in plan.jobs}
    for job in plan.jobs if not plan.sets else []:
        found.setdefault(job.case.id.partition("/")[0], set()).add(job.case.id)
    for suite in plan.suites:
        for name in plan.sets or suite.manifest.sets:
            members = {case.id for case in suite.cases([name])}
            if plan.sets or members <= planned:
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
