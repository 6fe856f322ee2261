"""Quotes, line breaks or non-ASCII text in the event: nothing breaks, and a block stays a block."""

from collections.abc import Iterator

from hookproof.check.finding import Finding, Rule
from hookproof.trials.reaction import Attempt, Reaction
from hookproof.trials.relation import relation
from hookproof.trials.relations.other_shell import other_shell
from hookproof.trials.same_outcome import Variation, same_outcome
from hookproof.trials.stimuli.made_up_events import with_text
from hookproof.trials.trial import Trial

TEXT = Rule(
    "trial-text",
    "The handler stops working when its input has quotes, backslashes, several lines or non-ASCII text.",
    "Read and write JSON with a JSON library, as UTF-8. In a shell, use printf '%s' and not echo.",
)

_AWKWARD_TEXTS = {
    "quotes, a backslash and a line break": 'echo "a\\b"\n',
    "non-ASCII text": "echo café 日本語 🙂; ",
}


@relation(after=[other_shell])
def awkward_text(trial: Trial) -> Iterator[Finding]:
    wordiest = (trial.triggers or trial.examples)[-1]
    variations = [*_text_before(trial.examples[-1]), *_quotes_after(wordiest)]
    return same_outcome(trial, TEXT, [*variations, *_quotes_in_a_prompt(trial, wordiest)])


def _text_before(base: Reaction) -> Iterator[Variation]:
    """The event may then no longer match the hook's pattern, or pass its linter."""
    may_be_linted = base.step.event.startswith("Post") and base.step.tool != "Bash"
    plain = with_text(base.step, before="echo plain; ")  # any text spoils a file of JSON
    for name, text in _AWKWARD_TEXTS.items():
        if step := with_text(base.step, before=text):
            when = f"when the event has {name}"
            yield Variation(
                when, base, Attempt(step), may_differ=True, only_warns=may_be_linted, control=plain
            )


def _quotes_in_a_prompt(trial: Trial, base: Reaction) -> Iterator[Variation]:
    """For a guard that cuts the prompt out of the JSON, up to the first quote."""
    if base.effect != "block" or base.step.event != "UserPromptSubmit":
        return
    plain, quoted = (with_text(base.step, before=text) for text in ("See this one. ", 'See "this" one. '))
    if plain and quoted and (control := trial.launch(Attempt(plain))).effect == "block":
        yield Variation("when quoted text comes first", control, Attempt(quoted))


def _quotes_after(base: Reaction) -> Iterator[Variation]:
    has_quotes = any('"' in str(value) for value in base.step.input.values())
    if base.effect != "block" or base.step.event != "PreToolUse" or has_quotes:
        return
    if quoted := with_text(base.step, after=' "it\'s quoted"'):
        plain = with_text(base.step, after=" plain")
        yield Variation("when quoted text follows", base, Attempt(quoted), control=plain)
