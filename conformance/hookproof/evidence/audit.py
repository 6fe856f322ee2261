"""Check that a recorded run is complete, and that its parts agree with each other."""

from collections import Counter
from collections.abc import Iterator

from hookproof.conform.planning import has_a_hook, implementation_of
from hookproof.engine.judge import applicable
from hookproof.engine.planned_case import PlannedCase
from hookproof.engine.proof import Proof
from hookproof.engine.records import Record
from hookproof.engine.results import Result
from hookproof.engine.runner import Run
from hookproof.evidence.bag import digest
from hookproof.evidence.exits import could_have_held
from hookproof.util.text import count, some

Pairs = list[tuple[PlannedCase, Result]]


def audit(run: Run) -> Iterator[str]:
    by_cell = run.by_cell()
    if len(by_cell) != len(run.cells) or sum(map(len, by_cell.values())) != len(run.results):
        yield "its results are not those of the cells that run.json lists"

    cases = {planned.id: planned for planned in run.plan.cases}
    for cell, results in by_cell.items():
        times = Counter(result.id for result in results)
        pairs = [(cases[result.id], result) for result in results if result.id in cases]
        passed = [(planned, result) for planned, result in pairs if result.status == "pass"]
        surplus = [name for name in times if times[name] > 1 or name not in cases]
        wrong = {
            f"it is incomplete: {cell} lacks": [name for name in cases if name not in times],
            f"{cell} has too many results for": surplus,
            f"in {cell} it left unjudged": [result.id for result in results if result.is_unjudged],
            f"{cell} has an impossible status for": _impossible(run, pairs),
            f"the exit codes of {cell} belie the pass of": _belied(run, passed),
            f"the launch records of {cell} do not bear out": _unsupported(run, cell, passed),
        }
        for what, names in wrong.items():
            if names:
                yield f"{what} {count(len(names), 'case')}: {some(names)}"


def _impossible(run: Run, pairs: Pairs) -> list[str]:
    return [result.id for planned, result in pairs if not _is_possible(run, planned, result)]


def _is_possible(run: Run, planned: PlannedCase, result: Result) -> bool:
    match result.status:
        case "pass":
            return not result.mismatches and planned.known_failure is None
        case "xfail":
            return planned.known_failure is not None
        case "warn":
            # A project's check and trials warn for advice. A suite's case warns for a SHOULD.
            return not run.plan.suites or (planned.only_warns and not run.options.strict)
        case "skip":
            return bool(result.reason) and (result.is_unjudged or _may_be_skipped(run, planned))
        case _:
            return True


def _may_be_skipped(run: Run, planned: PlannedCase) -> bool:
    case = planned.case
    needs_something = bool(case.needs) or case.needs_proc or case.needs_a_second_disk
    return needs_something or not _is_launched_directly(run, planned)


def _is_launched_directly(run: Run, planned: PlannedCase) -> bool:
    return has_a_hook(run.plan, planned) and run.claude is None


def _belied(run: Run, passed: Pairs) -> list[str]:
    return [result.id for planned, result in passed if not _exits_agree(run, planned, result)]


def _exits_agree(run: Run, planned: PlannedCase, result: Result) -> bool:
    steps = planned.case.steps
    if not steps:
        return True
    if _is_launched_directly(run, planned) and len(result.exits) != sum(step.copies for step in steps):
        return False
    claude = run.claude.version if run.claude else None
    expected = [[applicable(one, result.cell.shell, claude) for one in step.expect] for step in steps]
    return could_have_held(expected, result.exits)


def _unsupported(run: Run, cell: Proof, passed: Pairs) -> list[str]:
    records = {record.id: record for record in run.records.get(cell, [])}
    implementation = implementation_of(run.plan)
    if implementation is None:
        return []
    submitted = {
        suite: digest(implementation.files[hook.script]) for suite, hook in implementation.hooks.items()
    }

    def is_borne_out(planned: PlannedCase, result: Result) -> bool:
        if planned.review:
            return all(row.id in records for row in planned.review.cases)
        if planned.case.launch:
            return result.id in records and _agrees(records[result.id], result, submitted.get(planned.group))
        return True

    return [result.id for planned, result in passed if not is_borne_out(planned, result)]


def _agrees(record: Record, result: Result, submitted: str | None) -> bool:
    if record.target != "probe" and record.script_sha256 != submitted:
        return False
    return record.as_expected and (record.reached, record.exit_code) == (result.reached, result.exit_code)
