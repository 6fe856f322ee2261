"""The hook has advice on a prompt: the prompt and the advice both reach the model."""

from collections.abc import Iterator

from hookproof.check.finding import Finding, Rule
from hookproof.check.vocabulary import ADVICE
from hookproof.trials import phrasing
from hookproof.trials.breakdown import breakdown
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
    answers = [seen for seen in (*trial.harmless, *trial.provoked) if not breakdown(seen)]
    let_through = [seen.step.prompt or "" for seen in answers if seen.effect != "block"]
    for seen in answers:
        if seen.effect == "block" and (advice := _advice(seen, let_through)):
            shown = clip(" ".join(advice.split()), 100)
            text = f"blocks {seen.occasion} with `{shown}`, which reads like advice for the model"
            yield trial.target.warning(DROPPED_PROMPT, text)


def _advice(seen: Reaction, let_through: list[str]) -> str:
    reason = seen.verdict.user_sees.replace(seen.step.prompt or "…", "…")
    if phrasing.addresses_the_model(reason):
        return reason
    if phrasing.refuses_a_prompt(reason) or _can_be_satisfied(seen, let_through):
        return ""
    if context := seen.verdict.specific.get("additionalContext"):
        return str(context)
    is_advice = phrasing.instructs(reason) or ADVICE.search(reason)
    return reason if is_advice or phrasing.author_means_the_model(seen.target.source) else ""


def _can_be_satisfied(seen: Reaction, let_through: list[str]) -> bool:
    """For a gate that asks the user for something: the same words pass once more is added to them."""
    return any(f" {seen.step.prompt} " in f" {prompt} " for prompt in let_through)
