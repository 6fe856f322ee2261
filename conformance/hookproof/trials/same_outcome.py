"""For the relations that repeat an event with one thing changed, and expect the same outcome."""

from collections.abc import Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from hookproof.cases.case import Step
from hookproof.check.finding import Finding, Rule
from hookproof.trials.breakdown import NOT_TRIED, breakdown
from hookproof.trials.ignored_output import ignored_output
from hookproof.trials.reaction import Attempt, Reaction
from hookproof.trials.target import softened
from hookproof.trials.trial import Trial

SUBFOLDER = "subfolder"


class Variation(Struct, frozen=True):
    when: str  # for the message, such as "after a `cd`"
    base: Reaction  # what the handler did without the change
    attempt: Attempt
    may_differ: bool = False  # another decision can be right, so only a failure counts
    only_warns: bool = False
    control: Step | None = None  # the same change without what is awkward in it


def same_outcome(trial: Trial, rule: Rule, variations: Sequence[Variation]) -> Iterator[Finding]:
    reactions = trial.launch_all(variation.attempt for variation in variations)
    for variation, seen in zip(variations, reactions, strict=True):
        found = _difference(rule, variation, seen)
        if found is None:
            continue
        needs_proof = found.severity == "error" or variation.control is not None
        if not needs_proof or _happens_again(trial, rule, variation):
            yield found


def _happens_again(trial: Trial, rule: Rule, variation: Variation) -> bool:
    """For a hook that depends on the clock or on chance: both outcomes must be seen twice."""
    control = Attempt(variation.control or variation.base.step, watched=variation.attempt.watched)
    again = replace(variation, base=trial.launch_again(control))
    return _difference(rule, again, trial.launch_again(variation.attempt)) is not None


def _difference(rule: Rule, variation: Variation, seen: Reaction) -> Finding | None:
    base = variation.base
    trouble = _trouble(seen, base)
    if trouble and trouble.rule == NOT_TRIED:
        return None
    is_lost = base.effect is not None and seen.effect != base.effect
    if trouble and (is_lost or _is_worse(trouble, _trouble(base, base))):
        message = f"{trouble.message} This happens {variation.when}."
        found = replace(trouble, rule=rule, severity="error", message=message)
        is_harmless = trouble.severity == "warning" and not is_lost
        return softened(found, variation.only_warns or is_harmless)
    if variation.may_differ:
        return None
    change = _other_decision(base, seen)
    if change is None and variation.attempt.watched:
        change = _other_files(base, seen)
    if change is None:
        return None
    return softened(seen.target.error(rule, f"{change} {variation.when}"), variation.only_warns)


def _trouble(seen: Reaction, base: Reaction) -> Finding | None:
    return breakdown(seen) or ignored_output(seen, was_provoked=bool(base.effect))


def _is_worse(trouble: Finding, before: Finding | None) -> bool:
    return before is None or (before.severity, trouble.severity) == ("warning", "error")


def _other_decision(base: Reaction, seen: Reaction) -> str | None:
    if seen.effect == base.effect:
        return None
    if base.effect:
        return f"answers {base.occasion} with {base.effect}, but {seen.ending}"
    if seen.effect == "block":
        return f"lets {base.occasion} through, but {seen.ending}"
    return None


def _other_files(base: Reaction, seen: Reaction) -> str | None:
    if not _changed_the_project(base):
        return None
    strays = [path for path in seen.changed if path.startswith((f"{SUBFOLDER}/", "<base>/work/"))]
    if strays:
        return f"writes to {max(strays).removeprefix('<base>/work/')}, and not to its usual place,"
    if not _changed_the_project(seen):
        return f"writes {min(base.changed)} on {base.occasion}, but no longer does"
    return None


def _changed_the_project(seen: Reaction) -> bool:
    return any(not path.startswith("<") for path in seen.changed)
