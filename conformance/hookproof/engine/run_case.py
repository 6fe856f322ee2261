"""Take one case through an open cell: observe each step, have it judged, and give the case its status."""

from msgspec.structs import replace

from hookproof.cases.case import Case, Step
from hookproof.cases.sent import what_is_sent
from hookproof.engine import git_state, refusals, stubbing
from hookproof.engine.blame import broken_clauses
from hookproof.engine.cell import OpenCell
from hookproof.engine.driver import Driver
from hookproof.engine.judge import applicable, judge
from hookproof.engine.keeping import keep
from hookproof.engine.matching import mismatch
from hookproof.engine.observation import Observation
from hookproof.engine.planned_case import PlannedCase, Review
from hookproof.engine.records import Record
from hookproof.engine.results import NOT_JUDGED, Mismatch, Result
from hookproof.engine.subject import Subject
from hookproof.engine.workspace import Workspace
from hookproof.util.errors import UnreachableError
from hookproof.util.text import clip, printable

Records = dict[str, Record]  # of one subject in one cell, by case id


def run_case(cell: OpenCell, subject: Subject, planned: PlannedCase, records: Records) -> Result:
    """A case that leaves a record adds it to `records`, and a review reads them."""
    result = Result(id=planned.id, status="pass", cell=cell.proof, clauses=planned.case.clauses)
    driver = subject.driver(cell, planned)
    if reason := skip_reason(cell, driver, planned.case):
        return replace(result, status="skip", reason=reason)
    if planned.review:
        result = replace(result, mismatches=_review(cell, subject, planned.review, records))
        return _graded(result, planned, cell.options.strict)
    try:
        with subject.workspace(cell, planned) as workspace:
            for number, step in enumerate(planned.case.steps, 1):
                seen = deliver(driver, workspace, step)
                if seen.unjudged:
                    raise UnreachableError(f"{NOT_JUDGED} {seen.unjudged}")
                mismatches = _mismatches(cell, subject, step, seen)
                if len(planned.case.steps) > 1:
                    mismatches = [replace(one, step=number) for one in mismatches]
                result = _with_step(result, seen, mismatches, subject.has_own_handlers)
                if planned.case.kind:
                    result = replace(result, decision=seen.decision)
                if seen.record:
                    records[planned.id] = replace(seen.record, as_expected=not mismatches)
                if mismatches:
                    result = replace(result, sent=what_is_sent(step), broken=broken_clauses(planned, result))
                    break
            if result.mismatches and cell.options.keep:
                result = replace(result, kept=keep(workspace))
    except UnreachableError as why:
        return Result(
            id=result.id, status="skip", cell=cell.proof, clauses=result.clauses, reason=printable(str(why))
        )
    return _graded(result, planned, cell.options.strict)


def deliver(driver: Driver, workspace: Workspace, step: Step) -> Observation:
    """Every event takes this way, whether a case, a trial or `fire` sends it."""
    workspace.write(step.files)
    stubbing.install(workspace, step)
    if step.git:
        git_state.set_up(workspace, step.git)
    workspace.mark()
    seen = replace(driver.observe(workspace, step), called=stubbing.calls(workspace, step))
    if seen.record:  # making it took a look at the changes
        return seen
    return replace(seen, changes=workspace.changes(step.expected_files))


def skip_reason(cell: OpenCell, driver: Driver, case: Case) -> str | None:
    provides = cell.provides
    if "container" in case.needs and not provides.own_system:
        return "needs --containers"
    if case.needs_proc and not provides.process_list:
        return "needs Linux's /proc"
    if case.needs_a_second_disk and not provides.second_disk:
        return "needs a second file system at /dev/shm"
    return driver.skip_reason(case)


def _mismatches(cell: OpenCell, subject: Subject, step: Step, seen: Observation) -> list[Mismatch]:
    version = cell.host.version if cell.host else None
    alternatives = [applicable(expect, cell.proof.shell, version) for expect in step.expect]
    return judge(alternatives, seen, whole_tree=not subject.has_own_handlers)


def _with_step(so_far: Result, seen: Observation, mismatches: list[Mismatch], names_handlers: bool) -> Result:
    result = replace(
        so_far, exits=so_far.exits + [run.exit_code for run in seen.handlers], mismatches=mismatches
    )
    if names_handlers:
        reached = [printable(run.name) for run in seen.handlers]
        result = replace(result, handlers=list(dict.fromkeys(so_far.handlers + reached)))
    if mismatches:
        stderr = "".join(dict.fromkeys(run.stderr for run in seen.handlers))
        result = replace(result, stderr=printable(clip(stderr)))
    if seen.refusals:
        result = replace(result, refused=printable(refusals.describe(seen.refusals)))
    if record := seen.record:
        result = replace(result, target=record.target, reached=record.reached, exit_code=record.exit_code)
    return result


def _review(cell: OpenCell, subject: Subject, review: Review, records: Records) -> list[Mismatch]:
    for planned in review.cases:
        if planned.id not in records:
            run_case(cell, subject, planned, records)
    return review.judge([records[planned.id] for planned in review.cases])


def _graded(result: Result, planned: PlannedCase, strict: bool) -> Result:
    if result.mismatches and result.refused:
        return replace(result, status="skip", reason=f"{NOT_JUDGED} {result.refused}")
    if planned.known_failure is not None:
        if result.mismatches:
            return replace(result, status="xfail", reason=printable(planned.known_failure))
        stale = mismatch("known failure", "that it fails", "it passes: take it out of implementation.toml")
        return replace(result, status="fail", mismatches=[stale])
    if not result.mismatches:
        return result
    return replace(result, status="warn" if planned.only_warns and not strict else "fail")
