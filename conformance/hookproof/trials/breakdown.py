"""Whether a handler failed to start or to finish. Every relation asks this of its launches."""

from msgspec.structs import replace

from hookproof.check.finding import Finding, Rule
from hookproof.claude.protocol.events import event_named
from hookproof.engine import refusals
from hookproof.trials import complaints
from hookproof.trials.lacks import lack_of
from hookproof.trials.reaction import Reaction
from hookproof.trials.target import softened

START = Rule(
    "trial-start",
    "The handler does not start, so it does nothing, or blocks by accident.",
    "Correct the command, or the script that it starts.",
)
CRASH = Rule(
    "trial-crash",
    "The handler fails on an ordinary event, so it does not do its job.",
    "Run `hookproof fire` with this event to see all of its output.",
)
HANG = Rule(
    "trial-hang",
    "The handler does not end in time. The session waits for it, and then drops its answer.",
    'Make it end sooner, or raise its `timeout`. A hook that decides nothing can be `"async": true`.',
)
NOT_TRIED = Rule(
    "trial-not-tried",
    "The handler could not be tried, or not all of it, so it may have faults that were not seen.",
    "Give it what it lacks (`--image` names a container that has it), or write a case for it.",
)


def breakdown(seen: Reaction) -> Finding | None:
    if seen.run.refusals:
        text = f"was not tried on {seen.occasion}: {refusals.describe(seen.run.refusals)}"
        advice = "If you trust the hook, pass that flag, outside a container. Or write a case with a stub."
        return replace(seen.target.warning(NOT_TRIED, text), advice=advice)
    if seen.run.state == "timed-out":
        return seen.target.error(HANG, seen.story)
    found = _failure(seen)
    if found and (lack := lack_of(seen)):
        return seen.target.warning(NOT_TRIED, f"was not tried in full: {lack}; it {seen.story}")
    return found


def _failure(seen: Reaction) -> Finding | None:
    target, stderr = seen.target, seen.run.stderr
    if _did_not_start(seen):
        return target.error(START, f"{seen.story}, {_consequence(seen)}")
    if seen.code == 2 and seen.effect:
        return None
    if _was_killed(seen) or (seen.code != 0 and complaints.shows_a_failure(stderr)):
        return target.error(CRASH, f"{seen.story}, {_consequence(seen)}")
    hidden = target.error(CRASH, f"{seen.story}, and Claude Code takes that for success")
    if complaints.shows_a_bug(stderr + seen.verdict.user_sees) or "Traceback" in stderr:
        still_decides = seen.effect not in (None, "context")
        return softened(hidden, still_decides)
    return softened(hidden) if complaints.shows_a_failure(stderr) else None


def _did_not_start(seen: Reaction) -> bool:
    if seen.code == 2:
        return complaints.ends_by_giving_up(seen.run.stderr)
    return seen.run.state == "not-started" or seen.code in (126, 127)


def _was_killed(seen: Reaction) -> bool:
    return seen.code is None or seen.code < 0


def _consequence(seen: Reaction) -> str:
    if seen.verdict.decision != "block":
        return "and Claude Code goes on without it"
    blocking = event_named(seen.step.event).blocking or "refuses the call"
    return f"and Claude Code takes that for a block, which {blocking}"
