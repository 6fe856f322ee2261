"""The hook gives the model context: all of it arrives."""

from collections.abc import Iterator

from hookproof.check.finding import Finding, Rule
from hookproof.trials.heard_answers import real_answers
from hookproof.trials.relation import relation
from hookproof.trials.relations.provoked import provoked
from hookproof.trials.trial import Trial

LONG_CONTEXT = Rule(
    "trial-long-context",
    "The handler's context is over Claude Code's limit, so the model gets only its start.",
    "Keep it to 10,000 characters. Split it between handlers, or name a file for the model to read.",
)


@relation(after=[provoked], is_last=True)
def long_context(trial: Trial) -> Iterator[Finding]:
    for seen in real_answers(trial):
        if cause := seen.note("too-long"):
            yield trial.target.warning(LONG_CONTEXT, f"answers {seen.occasion}, but {cause}")
