"""One self-contained page."""

from msgspec import Struct

from hookproof.engine.proof import Proof
from hookproof.engine.results import Result, Summary
from hookproof.engine.runner import Run
from hookproof.reports.decisions import decisions_by_kind
from hookproof.reports.failures import blamed_clauses, by_cause, case_of, portable_command
from hookproof.reports.grid import grid, side_by_side
from hookproof.reports.launch_grid import LaunchTable, launch_tables
from hookproof.reports.templating import render
from hookproof.reports.verdict import RunVerdict
from hookproof.suites.suite import Clause


class Coverage(Struct, frozen=True):
    clause: Clause
    cases: int
    summary: Summary


class Cause(Struct, frozen=True):
    """The results that went wrong for one reason."""

    first: Result
    clauses: list[Clause]
    cells: list[Proof]
    others: list[str]
    rerun: str


class PageSection(Struct, frozen=True):
    verdict: RunVerdict
    grid: dict[str, dict[Proof, Summary]]
    launch: list[LaunchTable]
    coverage: dict[str, list[Coverage]]  # by suite
    causes: list[Cause]


def html_report(verdicts: list[RunVerdict], hash_of: str = "the bundle") -> str:
    runs = [verdict.run for verdict in verdicts]
    sections = [_section(verdict) for verdict in verdicts]
    comparison = side_by_side(runs) if len(runs) > 1 else {}
    kinds = decisions_by_kind(runs)
    return render("report.html", sections=sections, comparison=comparison, kinds=kinds, hash_of=hash_of)


def _section(verdict: RunVerdict) -> PageSection:
    run = verdict.run
    return PageSection(verdict, grid(run), launch_tables(run), _coverage(run), _causes(run))


def _coverage(run: Run) -> dict[str, list[Coverage]]:
    """A case that failed counts only for the clauses that it broke. It proves nothing of the others."""
    by_clause: dict[tuple[str, str], list[Result]] = {}
    for result in run.results:
        for name in result.blamed:
            by_clause.setdefault((result.group, name), []).append(result)

    coverage: dict[str, list[Coverage]] = {suite.name: [] for suite in run.plan.suites}
    for suite in run.plan.suites:
        for clause in suite.spec:
            results = by_clause.get((suite.name, clause.id), [])
            cases = {result.id for result in results}
            coverage[suite.name].append(Coverage(clause, len(cases), Summary.of(results)))
    return coverage


def _causes(run: Run) -> list[Cause]:
    causes = []
    for group in by_cause(run, "fail", "warn", "xfail"):
        first = group[0]
        ids = list(dict.fromkeys(result.id for result in group))
        cause = Cause(
            first=first,
            clauses=blamed_clauses(first, case_of(run, first)),
            cells=list(dict.fromkeys(result.cell for result in group)),
            others=ids[1:],
            rerun=portable_command(run, first),
        )
        causes.append(cause)
    return causes
