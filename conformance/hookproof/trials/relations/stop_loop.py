"""A blocked Stop comes again, with `stop_hook_active`: sooner or later it goes through."""

from collections.abc import Iterator

from msgspec.structs import replace

from hookproof.check.finding import Finding, Rule
from hookproof.claude.protocol.events import STOP_CAP, STOPS
from hookproof.trials import hints
from hookproof.trials.footprint import looks_around
from hookproof.trials.reaction import Attempt, Reaction
from hookproof.trials.relation import relation
from hookproof.trials.relations.exit_code import exit_code
from hookproof.trials.target import softened
from hookproof.trials.trial import Trial

_MOST_STOPS = 30  # where the settings raise the cap
STOP_LOOP = Rule(
    "trial-stop-loop",
    "The handler blocks every Stop, so the agent goes on until Claude Code gives up.",
    "Exit 0 when the event's `stop_hook_active` is true.",
)


@relation(after=[exit_code])
def stop_loop(trial: Trial) -> Iterator[Finding]:
    if trial.event not in STOPS or not trial.ever_blocks:
        return
    first = trial.first.step
    again = replace(first, fields=first.fields | {"stop_hook_active": True})
    # Most hooks give way at the second Stop. One that counts its blocks may need them all.
    allowed = min(trial.target.stop_cap or _MOST_STOPS, _MOST_STOPS)
    for stops in (2, max(allowed, STOP_CAP)):
        last = trial.launch(Attempt(again, earlier=(first, *[again] * (stops - 2))))
        if any(seen.effect != "block" for seen in (*last.earlier, last)):
            return
    found = trial.target.error(STOP_LOOP, f"still blocks when `stop_hook_active` is true: it {last.ending}")
    yield softened(found, _is_a_gate(last))


def _is_a_gate(seen: Reaction) -> bool:
    """For a hook that is right to block for as long as the work fails its test, which the agent can mend."""
    source = seen.target.source
    has_its_own_block = "additionalContext" in source or hints.means_to_block(source)
    if not has_its_own_block or "||" in seen.target.handler.name:  # a program decides
        return True
    return "last_assistant_message" in source or "transcript_path" in source or looks_around(seen)
