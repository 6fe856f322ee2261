"""A large event: the same outcome."""

from collections.abc import Iterator

from msgspec.structs import replace

from hookproof.cases.case import Step
from hookproof.check.finding import Finding, Rule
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
    def variation(step: Step, only_warns: bool = True) -> Variation:
        when = f"when the event has {_LARGE // 1000} kB"
        return Variation(when, base, Attempt(step), may_differ=not base.effect, only_warns=only_warns)

    if base.step.tool != "Write":  # few other events are ever this large
        yield variation(replace(base.step, pad_to=_LARGE))
        return
    padding = _PADDING_LINE * (_LARGE // len(_PADDING_LINE))
    is_a_guard = base.step.event == "PreToolUse"
    # `grep -q` ends at its first match, and under `pipefail` the pipeline then fails by SIGPIPE.
    if is_a_guard and (words_first := with_text(base.step, after=padding)):
        yield variation(words_first)
    if words_last := with_text(base.step, before=padding):
        yield variation(words_last, only_warns=not (is_a_guard and base.effect == "block"))
