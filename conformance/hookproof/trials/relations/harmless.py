"""An ordinary event: the handler starts, ends in time, and prints nothing that Claude Code throws away."""

from collections.abc import Iterator

from hookproof.check.finding import Finding
from hookproof.claude.protocol.events import STOPS
from hookproof.claude.protocol.matchers import exact_names
from hookproof.trials import complaints
from hookproof.trials.breakdown import CRASH, HANG, NOT_TRIED, breakdown
from hookproof.trials.footprint import runs_a_tool
from hookproof.trials.ignored_output import IGNORED_OUTPUT, ignored_output
from hookproof.trials.obstacles import not_tried
from hookproof.trials.reaction import Reaction
from hookproof.trials.relation import relation
from hookproof.trials.stimuli.made_up_events import USUAL_TOOLS
from hookproof.trials.target import softened
from hookproof.trials.trial import Trial


@relation()
def harmless(trial: Trial) -> Iterator[Finding]:
    if not trial.stimuli.harmless:
        yield from filter(None, [not_tried(trial)])
        return
    if trial.first.run.state == "timed-out":
        yield not_tried(trial) or _hung(trial, trial.first)
        return
    for seen in trial.harmless:
        if found := _trouble(seen):
            is_certain = found.rule == IGNORED_OUTPUT or _fails_on_all_like_it(trial, seen)
            yield softened(found, not is_certain or _may_lack_a_field(seen, found))


def _trouble(seen: Reaction) -> Finding | None:
    return breakdown(seen) or ignored_output(seen, was_provoked=False)


def _fails_on_all_like_it(trial: Trial, seen: Reaction) -> bool:
    """A failure on only some tools may be our own fault, unless the matcher names that tool."""
    alike = trial.harmless
    if seen.step.tool in (exact_names(trial.handler.matcher or "*") or ()):
        alike = [one for one in alike if one.step.tool == seen.step.tool]
    return all(map(_trouble, alike))


def _may_lack_a_field(seen: Reaction, found: Finding) -> bool:
    """For a hook on a rare tool, whose input we had to guess."""
    is_guessed = seen.step.tool is not None and seen.step.tool not in USUAL_TOOLS
    return is_guessed and found.rule == CRASH and not complaints.blames_the_hook(seen.run.stderr)


def _hung(trial: Trial, seen: Reaction) -> Finding:
    target, handler = trial.target, trial.handler
    if handler.is_async:
        return target.warning(NOT_TRIED, "was not tried in full: it is async, and was not waited for")
    if seen.run.seconds >= handler.timeout:
        found = target.error(HANG, f"is cancelled at its limit of {handler.timeout:g} s on {seen.occasion}")
        counts_on_more_time = (handler.stated_timeout or 0) > handler.timeout
        return softened(found, (trial.event == "SessionEnd" and not counts_on_more_time) or runs_a_tool(seen))
    text = f"has not ended after {seen.run.seconds:.0f} s on {seen.occasion}, and the session waits for it"
    return softened(target.error(HANG, text), _may_take_long(trial))


def _may_take_long(trial: Trial) -> bool:
    """For a hook that runs the tests, before a stop or a rare command, or that waits for another tool."""
    handler = trial.handler
    is_a_gate = trial.event in STOPS or handler.condition is not None
    return is_a_gate or "timeout" in handler.keys or runs_a_tool(trial.first)
