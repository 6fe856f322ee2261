"""The hook rewrites a call: the tool can run with the new input."""

import json
from collections.abc import Iterator

from hookproof.check.finding import Finding, Rule
from hookproof.claude.protocol.rewrites import input_fault
from hookproof.claude.protocol.tools import tool_named
from hookproof.trials.heard_answers import real_answers
from hookproof.trials.reaction import Reaction
from hookproof.trials.relation import relation
from hookproof.trials.relations.provoked import provoked
from hookproof.trials.stimuli.made_up_events import USUAL_TOOLS
from hookproof.trials.target import softened
from hookproof.trials.trial import Trial
from hookproof.util.text import clip

NEW_INPUT = Rule(
    "trial-updated-input",
    "The handler's `updatedInput` is no valid input for the tool, so the call fails or runs unchanged.",
    "It replaces the whole input: copy `tool_input`, and change the copy.",
)


@relation(after=[provoked], is_last=True)
def new_input(trial: Trial) -> Iterator[Finding]:
    for seen in filter(_rewrites_a_valid_call, real_answers(trial)):
        tool, updated = str(seen.step.tool), seen.verdict.specific["updatedInput"]
        text = f"replaces the input of {seen.occasion} by `{clip(json.dumps(updated), 100)}`"
        if fault := input_fault(tool, updated):
            found = trial.target.error(NEW_INPUT, f"{text}, and the call fails because {fault}")
            yield softened(found, tool not in USUAL_TOOLS)  # we know less of what the others require
        elif unknown := _only_adds_unknown_fields(seen):
            yield trial.target.warning(NEW_INPUT, f"{text}, but {tool} has no field `{unknown[0]}`")


def _rewrites_a_valid_call(seen: Reaction) -> bool:
    updated = seen.verdict.specific.get("updatedInput")
    if updated is None or seen.effect == "block" or seen.step.tool is None:
        return False
    if seen.step.event == "PermissionRequest" and not updated:  # there, an empty one changes nothing
        return False
    return input_fault(seen.step.tool, seen.step.input) is None


def _only_adds_unknown_fields(seen: Reaction) -> list[str]:
    if seen.step.tool not in USUAL_TOOLS:
        return []
    given = {"replace_all": False} | seen.step.input
    changed = [key for key, value in seen.verdict.specific["updatedInput"].items() if given.get(key) != value]
    return changed if tool_named(seen.step.tool).input_fields.isdisjoint(changed) else []
