"""Join runs of the same cases, from separate CI jobs or pytest workers, into the run that they add up to."""

from collections.abc import Iterable, Mapping

from msgspec.structs import asdict, replace

from hookproof.engine.proof import Proof, System
from hookproof.engine.records import Record
from hookproof.engine.results import Result
from hookproof.engine.runner import Run, in_order
from hookproof.evidence.contents import about_of, sources, suite_files
from hookproof.project.recorded import recorded_project
from hookproof.util.errors import HookproofError
from hookproof.util.text import some


def merge(runs: Mapping[str, Run]) -> Run:
    """Each run has a name, for errors."""
    runs = _with_all_ignored_findings(runs)
    _reject_different_inputs(runs)
    first = next(iter(runs.values()))
    return replace(
        first,
        cells=sorted({cell for run in runs.values() for cell in run.cells}),
        systems=_systems(runs),
        results=in_order(_results(runs), first.plan),
        records=_records(runs.values()),
    )


def _with_all_ignored_findings(runs: Mapping[str, Run]) -> Mapping[str, Run]:
    """A trial may find in one cell what it does not in another."""
    projects = {name: project for name, run in runs.items() if (project := recorded_project(run.plan))}
    terms = {name: project.terms for name, project in projects.items() if project.terms}
    findings = sorted({finding for one in terms.values() for finding in one.findings_off})

    joined = dict(runs)
    for name in terms:
        project = replace(projects[name], terms=replace(terms[name], findings_off=findings))
        joined[name] = replace(runs[name], plan=replace(runs[name].plan, subject=project))
    return joined


def _reject_different_inputs(runs: Mapping[str, Run]) -> None:
    first, *others = runs
    wanted = _inputs(runs[first])
    for name in others:
        found = _inputs(runs[name])
        if different := [key for key in wanted | found if wanted.get(key) != found.get(key)]:
            raise HookproofError(
                f"{first} and {name} are not parts of one run: they differ in {some(different)}"
            )


def _inputs(run: Run) -> dict[str, object]:
    about = replace(about_of(run), cells=[])
    return {**asdict(about), **sources(run), **suite_files(run)}


def _systems(runs: Mapping[str, Run]) -> dict[Proof, System]:
    systems: dict[Proof, System] = {}
    for name, run in runs.items():
        for cell, system in run.systems.items():
            if systems.setdefault(cell, system) != system:
                raise HookproofError(
                    f"{name} has the cell {cell} again, on another system; `report` shows both side by side"
                )
    return systems


def _results(runs: Mapping[str, Run]) -> list[Result]:
    """A second attempt must not take the place of one that failed."""
    results: dict[tuple[Proof, str], Result] = {}
    for name, run in runs.items():
        ids = {planned.id for planned in run.plan.cases}
        for result in run.results:
            if result.id not in ids:
                raise HookproofError(f"{name} has a result for {result.id}, which is none of its cases")
            if results.setdefault((result.cell, result.id), result) != result:
                raise HookproofError(f"{name} has a second, different result for {result.id} [{result.cell}]")
    return list(results.values())


def _records(runs: Iterable[Run]) -> dict[Proof, list[Record]]:
    by_cell: dict[Proof, dict[str, Record]] = {}
    for run in runs:
        for cell, records in run.records.items():
            by_cell.setdefault(cell, {}).update({record.id: record for record in records})
    return {cell: [by_id[name] for name in sorted(by_id)] for cell, by_id in by_cell.items()}
