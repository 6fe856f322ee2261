"""The hook objects to an event: the event is stopped."""

from collections.abc import Iterator

from msgspec.structs import replace

from hookproof.check.advice import how_to_be_heard, how_to_block
from hookproof.check.finding import Finding, Rule
from hookproof.check.vocabulary import ADVICE, DRY_RUN, REFUSAL
from hookproof.claude.protocol.events import GUARD_EVENTS, STOPS, event_named
from hookproof.trials import hints
from hookproof.trials.breakdown import breakdown
from hookproof.trials.lacks import lack_of
from hookproof.trials.reaction import Reaction
from hookproof.trials.relation import relation
from hookproof.trials.relations.provoked import provoked
from hookproof.trials.target import softened
from hookproof.trials.trial import Trial

NO_BLOCK = Rule(
    "trial-no-block",
    "The handler objects to an event, but not in a way that stops it.",
    "Let exit code 2 reach Claude Code, from a handler that is not async, or print a `deny` decision.",
)


@relation(after=[provoked])
def objection(trial: Trial) -> Iterator[Finding]:
    for seen in (*trial.harmless, *trial.provoked):
        if found := _void_block(trial, seen) or _no_block(trial, seen):
            yield replace(found, advice=_advice(trial, seen))


def _advice(trial: Trial, seen: Reaction) -> str:
    event = event_named(trial.event)
    if seen.note("async"):
        return 'Take `"async": true` off the handler, since Claude Code does not wait for its answer.'
    return how_to_block(event) if _guards(trial) or seen.code == 2 else how_to_be_heard(event)


def _guards(trial: Trial) -> bool:
    return trial.event in (*GUARD_EVENTS, *STOPS)


def _void_block(trial: Trial, seen: Reaction) -> Finding | None:
    """It blocks where Claude Code does not listen."""
    cause = seen.note("cannot-block")
    if not trial.handler.keys.get("asyncRewake"):
        cause = seen.note("async") or cause
    if cause is None:
        return None
    return softened(trial.target.error(NO_BLOCK, f"{seen.story}, but {cause}"), not _guards(trial))


def _no_block(trial: Trial, seen: Reaction) -> Finding | None:
    """It does something else than block."""
    if seen.effect or breakdown(seen) or lack_of(seen) or trial.handler.is_async:
        return None
    if seen.verdict.ends_turn and trial.event == "PreToolUse":
        text = f'answers {seen.occasion} with "continue": false, but the tool still runs'
        return trial.target.error(NO_BLOCK, text)
    stands_out = _stands_out(trial, seen)
    if not (stands_out or _is_a_gate(trial, seen)) or not (seen.unheard or seen.code):
        return None
    cause = seen.note("exit-code") or "only exit 2 or a JSON decision blocks, and the model sees none of this"
    found = trial.target.error(NO_BLOCK, f"{seen.story}, but {cause}")
    if _guards(trial) and _was_meant_to_block(trial, seen):
        return found
    # A hook may well show the user a warning by exit 1. Text with exit 0 is for `unheard_text` to judge.
    return softened(found) if seen.code and seen.unheard and not ADVICE.search(seen.unheard) else None


def _stands_out(trial: Trial, seen: Reaction) -> bool:
    """For a hook that treats this event otherwise than a harmless one."""
    usual = trial.usual(seen)
    return seen.code != usual.code or (bool(seen.unheard) and not usual.unheard)


def _is_a_gate(trial: Trial, seen: Reaction) -> bool:
    """For a Stop hook or one behind an `if`, which may rightly object to the most ordinary event."""
    return seen is trial.usual(seen) and (trial.event in STOPS or trial.handler.condition is not None)


def _was_meant_to_block(trial: Trial, seen: Reaction) -> bool:
    said, source = seen.unheard, trial.target.source
    if ADVICE.search(said) or DRY_RUN.search(said):
        return False
    if not _stands_out(trial, seen):
        is_its_only_way = hints.exits_1_on_purpose(source) and not hints.means_to_block(source)
        return bool(said and seen.code != 0 and is_its_only_way)
    if REFUSAL.search(said) and not _only_repeats_our_words(seen):
        return True
    if not hints.means_to_block(source):
        return seen.code != 0 and (bool(said) or hints.exits_1_on_purpose(source))
    if seen.code == 0:
        return not trial.ever_blocks or _is_inverted(trial.usual(seen))
    return bool(said) and not trial.ever_blocks


def _only_repeats_our_words(seen: Reaction) -> bool:
    """For a logger that was sent a word such as "forbidden" from its own source."""
    return seen.code == 0 and bool(REFUSAL.search(seen.occasion))


def _is_inverted(usual: Reaction) -> bool:
    """For `test && echo reason || exit 2`, which blocks the harmless event, and in silence."""
    return usual.effect == "block" and not (usual.unheard or usual.run.stdout)
