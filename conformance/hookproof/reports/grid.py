"""Sort results into the rows of a grid: suites and their sets, by cell."""

from hookproof.cells import Proof
from hookproof.plan import Plan
from hookproof.results import Result, Summary


def grid(plan: Plan, cells: list[Proof], results: list[Result]) -> dict[str, dict[Proof, Summary]]:
    """For each suite, and each set that was run whole, its summary in each cell."""
    groups: dict[str, set[str]] = {}
    planned = {job.case.id for job in plan.jobs}
    for job in plan.jobs if not plan.sets else []:
        groups.setdefault(job.case.id.partition("/")[0], set()).add(job.case.id)
    for suite in plan.suites:
        for name in plan.sets or suite.manifest.sets:
            members = {case.id for case in suite.cases([name])}
            if plan.sets or members <= planned:
                groups[f"set {name}" if name.isdigit() else name] = members
    by_cell: dict[Proof, list[Result]] = {cell: [] for cell in cells}
    for result in results:
        by_cell[result.cell].append(result)
    return {
        name: {cell: Summary.of(one for one in found if one.id in members) for cell, found in by_cell.items()}
        for name, members in groups.items()
    }


def tally(summary: Summary) -> str:
    return f"{summary.passed}/{summary.judged}" if summary.judged else "-"
