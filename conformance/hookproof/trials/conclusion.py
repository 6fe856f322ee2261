"""Carry one trial through, and settle what it found with what `check` read."""

from collections.abc import Callable, Iterable

from msgspec import Struct

from hookproof.check.finding import Finding
from hookproof.check.rules import locations, startup
from hookproof.trials import readings
from hookproof.trials.breakdown import CRASH, NOT_TRIED, START, breakdown
from hookproof.trials.obstacles import not_tried, obstacle, program_of
from hookproof.trials.overruling import overruled
from hookproof.trials.relation import Relation, apply_relations
from hookproof.trials.trial import Trial

INTERRUPTED = "the run was interrupted"
_ABOUT_THIS_MACHINE = (startup.MISSING_PROGRAM, startup.BAD_SHEBANG, locations.MISSING_SCRIPT)  # as warnings


class Conclusion(Struct, frozen=True):
    trial: Trial
    why_not: str | None  # None if it was tried
    findings: list[Finding]  # that `check` has not made already
    readings: list[tuple[Finding, Finding | None]]  # each of `check`, and what is left of it


def conclude_trial(
    relations: Iterable[Relation], trial: Trial, is_checked: bool, on_step: Callable[[Conclusion], None]
) -> Conclusion:
    """`is_checked` says whether `check` is reported too. `on_step` gets what is known so far."""
    found = apply_relations(relations, trial, lambda so_far: on_step(_unfinished(trial, so_far, is_checked)))
    why_not = obstacle(trial)
    if gap := _what_was_not_tried(trial, found):
        found = [*(finding for finding in found if finding.rule is not NOT_TRIED), gap]
    if not is_checked:
        return Conclusion(trial, why_not, found, [])

    read = trial.target.static_findings
    left = [_left_of(reading, trial, why_not) for reading in read]
    standing = readings.left_unmended(trial.target, filter(None, left))
    was_refused = any(seen.run.refusals for seen in trial.reactions)
    news = []
    for finding in found:
        if (finding.rule is NOT_TRIED and was_refused) or not readings.is_explained(finding, standing):
            replaced = readings.borne_out(finding, standing)
            left = [None if reading in replaced else reading for reading in left]
            news.append(readings.with_their_places(finding, replaced))
    return Conclusion(trial, why_not, news, list(zip(read, left, strict=True)))


def _unfinished(trial: Trial, found: list[Finding], is_checked: bool) -> Conclusion:
    """It launches nothing, so all that `check` read still stands."""
    read = trial.target.static_findings if is_checked else []
    standing = readings.left_unmended(trial.target, read)
    news = [finding for finding in found if not readings.is_explained(finding, standing)]
    return Conclusion(trial, INTERRUPTED, news, [(reading, reading) for reading in read])


def _what_was_not_tried(trial: Trial, found: list[Finding]) -> Finding | None:
    """A refusal is reported whichever launch met it."""
    if refused := next((seen for seen in trial.reactions if seen.run.refusals), None):
        return breakdown(refused)
    is_broken = any(finding.rule in (START, CRASH) and finding.severity == "error" for finding in found)
    return None if is_broken else not_tried(trial)


def _left_of(reading: Finding, trial: Trial, why_not: str | None) -> Finding | None:
    if reading.rule is startup.MISSING_PROGRAM and _is_not_missed(trial, program_of(reading)):
        return None
    if why_not is None:
        return overruled(trial, reading)
    is_the_obstacle = reading.rule in _ABOUT_THIS_MACHINE and "is not installed here" in why_not
    return None if is_the_obstacle and reading.severity == "warning" else reading


def _is_not_missed(trial: Trial, program: str) -> bool:
    """`check` looked on this machine. The trial may have had a stub, or an image that has the program."""
    traced = [seen for seen in trial.reactions if seen.run.trace and seen.run.state != "not-started"]
    return bool(traced) and all(program not in seen.missing for seen in traced)
