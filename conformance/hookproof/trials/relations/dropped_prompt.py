"""The hook has advice on a prompt: the prompt and the advice both reach the model."""

from collections.abc import Iterator

from hookproof.check.finding import Finding, Rule
from hookproof.check.vocabulary import ADVICE
from hookproof.trials import phrasing
from hookproof.trials.heard_answers import real_answers
from hookproof.trials.reaction import Reaction
from hookproof.trials.relation import relation
from hookproof.trials.relations.provoked import provoked
from hookproof.trials.trial import Trial
from hookproof.util.text import clip

DROPPED_PROMPT = Rule(
    "trial-advice-drops-prompt",
    "The handler sends advice as a block, which throws the prompt away. The model gets neither.",
    "Print the advice on stdout and exit 0. If the block is meant, say that the prompt was not sent.",
)


@relation(after=[provoked], is_last=True)
def dropped_prompt(trial: Trial) -> Iterator[Finding]:
    if trial.event != "UserPromptSubmit":
        return
    for seen in real_answers(trial):
        if seen.effect == "block" and (advice := _advice(seen)):
            shown = clip(" ".join(advice.split()), 100)
            text = f"blocks {seen.occasion} with `{shown}`, which reads like advice for the model"
            yield trial.target.warning(DROPPED_PROMPT, text)


def _advice(seen: Reaction) -> str:
    reason = seen.verdict.user_sees.replace(seen.step.prompt or "…", "…")
    if phrasing.addresses_the_model(reason):
        return reason
    if phrasing.refuses_a_prompt(reason):
        return ""
    if context := seen.verdict.specific.get("additionalContext"):
        return str(context)
    is_advice = phrasing.instructs(reason) or ADVICE.search(reason)
    return reason if is_advice or phrasing.author_means_the_model(seen.target.source) else ""
