"""The launches whose answers can be judged by what Claude Code does with them."""

from hookproof.cases.case import Step
from hookproof.trials.breakdown import breakdown
from hookproof.trials.reaction import Reaction
from hookproof.trials.trial import Trial

_LONGEST_EVENT = 8000  # characters. A hook may repeat its event, and then we made its answer long.


def real_answers(trial: Trial) -> list[Reaction]:
    """What it has answered so far to ordinary events, without breaking down."""
    reactions = dict.fromkeys([*trial.harmless, *trial.provoked, *trial.reactions])
    return [seen for seen in reactions if _is_ordinary(seen.step) and not breakdown(seen)]


def _is_ordinary(step: Step) -> bool:
    is_bent = step.stdin is not None or step.pad_to or step.args or step.env or step.without
    has_own_call = step.fields.keys() & {"tool_name", "tool_input", "tool_response"}
    return not (is_bent or has_own_call) and len(repr((step.input, step.prompt))) < _LONGEST_EVENT
