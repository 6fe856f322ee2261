"""The hook ignores its own words: it ignores them also in the forms that Claude Code never sends."""

from collections.abc import Iterator

from hookproof.check.finding import Finding, Rule
from hookproof.trials.breakdown import breakdown
from hookproof.trials.reaction import Attempt, Reaction
from hookproof.trials.relation import relation
from hookproof.trials.relations.stop_loop import stop_loop
from hookproof.trials.stimuli.mistakes import mistaken_forms
from hookproof.trials.trial import Trial

WRONG_INPUT = Rule(
    "trial-wrong-input",
    "The handler reacts only to input in a form that Claude Code never sends.",
    "Read the JSON on stdin. `hookproof fire --payload` shows its fields; file paths are absolute.",
)

_MOST_EVENTS = 7


@relation(after=[stop_loop])
def wrong_input(trial: Trial) -> Iterator[Finding]:
    if not trial.provoked or trial.triggers or trial.ever_blocks:
        return
    source = trial.target.source
    forms = [
        form for ignored in _worth_bending(trial) for form in mistaken_forms(ignored.step, source).items()
    ]
    reactions = trial.launch_all(Attempt(step, traced=False) for _, step in forms)
    for (mistake, _), seen in zip(forms, reactions, strict=True):
        if _reacts_to_the_words(trial, seen, mistake):
            text = f"ignores {seen.occasion}, and reacts only when it comes {mistake}"
            yield trial.target.error(WRONG_INPUT, text)


def _worth_bending(trial: Trial) -> list[Reaction]:
    """Of a long script, only the events that hold all of its words."""
    if trial.target.is_long:
        return list({seen.kind_of_tool: seen for seen in trial.provoked}.values())
    *single_words, all_words = trial.provoked
    return [*single_words[:_MOST_EVENTS], all_words]


def _reacts_to_the_words(trial: Trial, seen: Reaction, mistake: str) -> bool:
    """And not to the strange form, as it would with a harmless event too."""
    usual = trial.usual(seen)
    if seen.effect in (None, usual.effect) or breakdown(seen):
        return False
    control = mistaken_forms(usual.step, trial.target.source).get(mistake)
    return control is None or trial.launch(Attempt(control)).effect != seen.effect
