"""A large event: the same outcome."""

from collections.abc import Iterator

from msgspec.structs import replace

from hookproof.cases.case import Step
from hookproof.check.finding import Finding, Rule
from hookproof.claude.protocol.events import GUARD_EVENTS
from hookproof.trials.reaction import Attempt, Reaction
from hookproof.trials.relation import relation
from hookproof.trials.relations.awkward_text import awkward_text
from hookproof.trials.same_outcome import Variation, same_outcome
from hookproof.trials.stimuli.made_up_events import with_text
from hookproof.trials.trial import Trial

LARGE_INPUT = Rule(
    "trial-large-input",
    "The handler stops working on a large event.",
    "Read all of stdin, and pass it on through a pipe: an argument or a variable holds 128 KiB at most.",
)

_LARGE = 300_000  # over what a pipe buffers, and over what one argument can hold
_PADDING_LINE = "\t" * 99 + "\n"


@relation(after=[awkward_text])
def large_input(trial: Trial) -> Iterator[Finding]:
    wordiest = (trial.triggers or trial.examples)[-1]
    return same_outcome(trial, LARGE_INPUT, list(_variations(wordiest)))


def _variations(base: Reaction) -> Iterator[Variation]:
    step = base.step
    is_a_guard = step.event in GUARD_EVENTS and base.stops_the_call

    def variation(large: Step, only_warns: bool) -> Variation:
        when = f"when the event has {_LARGE // 1000} kB"
        return Variation(
            when, base, Attempt(large), may_differ=not base.stops_the_call, only_warns=only_warns
        )

    if step.tool not in ("Write", "Edit") and step.event != "UserPromptSubmit":
        if is_a_guard or step.event == "PostToolUse":  # other events are never this large
            yield variation(replace(step, pad_to=_LARGE), only_warns=True)
        return
    padding = _PADDING_LINE * (_LARGE // len(_PADDING_LINE))
    # `grep -q` ends at its first match, and under `pipefail` the pipeline then fails by SIGPIPE.
    if is_a_guard and (words_first := with_text(step, after=f"\n{padding}")):
        yield variation(words_first, only_warns=False)
    if words_last := with_text(step, before=padding):
        yield variation(words_last, only_warns=not is_a_guard)
