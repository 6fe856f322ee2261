"""A guard that blocks none of our events: we may have guessed badly, unless there is a second sign."""

from collections.abc import Iterator

from msgspec.structs import replace

from hookproof.check.finding import Finding
from hookproof.check.rules import control
from hookproof.claude.protocol.events import GUARD_EVENTS
from hookproof.trials import hints
from hookproof.trials.breakdown import CRASH, NOT_TRIED, breakdown
from hookproof.trials.footprint import looks_around
from hookproof.trials.guards.seeds import seeds_of
from hookproof.trials.reaction import Reaction
from hookproof.trials.relation import relation
from hookproof.trials.relations.large_input import large_input
from hookproof.trials.relations.objection import NO_BLOCK
from hookproof.trials.trial import Trial


@relation(after=[large_input])
def never_blocks(trial: Trial) -> Iterator[Finding]:
    target, first = trial.target, trial.first
    # A script for several events may block only on another.
    if trial.event not in GUARD_EVENTS or not hints.means_to_block(target.source):
        return
    if trial.ever_blocks or first.effect or seeds_of(trial):
        return
    text = "blocked none of the events that were made up for it"
    reactions = [first, *trial.provoked]
    does_something = any(seen.changed or seen.run.stdout for seen in reactions)
    was_read_so = target.handler.matcher == target.declared.matcher  # `check` went by the unmended one
    if was_read_so and target.has_static_finding(control.NEVER_BLOCKS) and not does_something:
        yield target.error(NO_BLOCK, f"{text}, and `check` finds no way to its block")
    elif all(map(_crashed, reactions)):
        yield target.error(CRASH, f"{first.story}, and {text}")
    elif not any(map(looks_around, reactions)):
        found = target.warning(NOT_TRIED, f"{text}, so its block was not tried")
        yield replace(found, advice="Write one case that it must block. The trials go on from there.")


def _crashed(seen: Reaction) -> bool:
    found = breakdown(seen)
    return found is not None and found.rule == CRASH
