"""The hook blocks with a reason for the model: the turn goes on, so that the model can act on it."""

from collections.abc import Iterator

from hookproof.check.finding import Finding, Rule
from hookproof.claude.protocol.events import STOPS
from hookproof.trials import phrasing
from hookproof.trials.heard_answers import real_answers
from hookproof.trials.reaction import Reaction
from hookproof.trials.relation import relation
from hookproof.trials.relations.provoked import provoked
from hookproof.trials.target import softened
from hookproof.trials.trial import Trial

OVERRULED = Rule(
    "trial-overruled",
    'The handler blocks and answers `"continue": false`, which ends the turn before the model hears why.',
    "Leave `continue` out. To end the turn on purpose, tell the user why in `stopReason`.",
)


@relation(after=[provoked], is_last=True)
def overruled(trial: Trial) -> Iterator[Finding]:
    for seen in real_answers(trial):
        cause = seen.note("overruled")
        if cause is None:
            continue
        found = trial.target.error(OVERRULED, f"blocks {seen.occasion}, but {cause}")
        explains_the_end = bool(seen.verdict.answer.get("stopReason"))
        if trial.event in STOPS:  # to block a Stop is to go on
            yield softened(found, explains_the_end)
        elif trial.event == "PreToolUse":  # a guard may well want a person to look
            if phrasing.instructs(_reason(seen)) and not explains_the_end:
                yield softened(found)
        elif phrasing.instructs(_reason(seen)) or not explains_the_end:
            yield softened(found)


def _reason(seen: Reaction) -> str:
    answer = seen.verdict.answer
    return str(
        seen.verdict.specific.get("permissionDecisionReason") or answer.get("reason") or seen.run.stderr
    )
