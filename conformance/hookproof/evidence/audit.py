"""Check that a recorded run is complete, and that its parts agree with each other."""

from collections import Counter
from collections.abc import Iterator

from hookproof.conform.implementation import Implementation
from hookproof.conform.planning import has_a_hook, implementation_of
from hookproof.engine.planned_case import PlannedCase
from hookproof.engine.proof import Proof
from hookproof.engine.records import Record
from hookproof.engine.results import Result
from hookproof.engine.runner import Run
from hookproof.evidence.bag import digest
from hookproof.util.text import count

_SET_SIZES = {"24": 24, "33": 33, "38": 38, "launch": 88}


def audit(run: Run) -> Iterator[str]:
    yield from _set_sizes(run)
    jobs = {planned.id: planned for planned in run.plan.cases}
    by_cell = run.by_cell()
    if len(by_cell) != len(run.cells) or sum(map(len, by_cell.values())) != len(run.results):
        yield "its results are not those of the cells that run.json lists"
    for cell, results in by_cell.items():
        seen = Counter(result.id for result in results)
        yield from _some(f"it is incomplete: {cell} lacks", [name for name in jobs if name not in seen])
        yield from _some(
            f"{cell} has too many results for", [name for name in seen if seen[name] > (name in jobs)]
        )
        yield from _some(
            f"in {cell} the sandbox left unjudged", [one.id for one in results if one.is_unjudged]
        )
        known = [(jobs[result.id], result) for result in results if result.id in jobs]
        yield from _some(
            f"{cell} has an impossible status for",
            [j.case.id for j, r in known if not _is_possible(run, j, r)],
        )
        yield from _some(
            f"the launch records of {cell} do not bear out", list(_unsupported(run, cell, known))
        )


def _some(what: str, names: list[str]) -> Iterator[str]:
    if names:
        yield f"{what} {count(len(names), 'case')}: {', '.join(names[:3])}{', …' * (len(names) > 3)}"


def _set_sizes(run: Run) -> Iterator[str]:
    for suite in run.plan.suites:
        for name in [name for name in run.plan.sets or suite.manifest.sets if name in _SET_SIZES]:
            if (found := len(suite.cases([name]))) != _SET_SIZES[name]:
                yield f"it is incomplete: set {name} has {count(found, 'case')}, not {_SET_SIZES[name]}"


def _is_possible(run: Run, planned: PlannedCase, result: Result) -> bool:
    if result.status == "skip":
        may_be_skipped = (
            not has_a_hook(run.plan, planned)
            or planned.case.needs
            or planned.case.needs_proc
            or planned.case.needs_a_second_disk
        )
        return bool(result.reason and (may_be_skipped or run.claude or result.refused))
    if result.status == "pass":
        return not result.mismatches and planned.known_failure is None
    if result.status == "xfail":
        return planned.known_failure is not None
    # A project's own results warn for advice, not for a clause.
    return result.status == "fail" or not run.plan.suites or (planned.only_warns and not run.options.strict)


def _unsupported(run: Run, cell: Proof, known: list[tuple[PlannedCase, Result]]) -> Iterator[str]:
    records = {record.id: record for record in run.records.get(cell, [])}
    implementation = implementation_of(run.plan) or Implementation("", {}, {})
    files, hooks = implementation.files, implementation.hooks
    scripts = {hooks[planned.group].script for planned, _ in known if planned.group in hooks}
    submitted = {digest(files[script]) for script in scripts}

    def is_sound(record: Record | None) -> bool:
        return record is not None and (record.target == "probe" or record.script_sha256 in submitted)

    for planned, result in known:
        if result.status == "pass" and planned.case.launch:
            record = records.get(result.id)
            told = record and (record.as_expected, record.reached, record.exit_code)
            if not is_sound(record) or told != (True, result.reached, result.exit_code):
                yield result.id
    reviews = [result.id for planned, result in known if result.status == "pass" and planned.case.review]
    if not all(row.case.id in records for row in run.plan.reviewed):
        yield from reviews
