"""The tool has printed something that the hook rewrites: the model gets the new result."""

from collections.abc import Iterator

from hookproof.check.finding import Finding, Rule
from hookproof.claude.protocol.rewrites import result_fault
from hookproof.trials.breakdown import breakdown
from hookproof.trials.ignored_output import ignored_output
from hookproof.trials.reaction import Attempt, Reaction
from hookproof.trials.relation import relation
from hookproof.trials.relations.provoked import provoked
from hookproof.trials.stimuli.made_up_events import USUAL_TOOLS
from hookproof.trials.stimuli.tool_outputs import calls_with_output
from hookproof.trials.target import softened
from hookproof.trials.trial import Trial

NEW_RESULT = Rule(
    "trial-updated-output",
    "The handler's `updatedToolOutput` lacks the shape of the tool's result, so the model gets the original.",
    "Copy `tool_response`, and change the copy.",
)


@relation(after=[provoked])
def new_result(trial: Trial) -> Iterator[Finding]:
    with_output = trial.launch_all(map(Attempt, calls_with_output(trial.target, trial.stimuli)))
    for seen in (*trial.harmless, *trial.provoked, *with_output):
        if fault := result_fault(str(seen.step.tool), seen.verdict.specific):
            text = f"rewrites the result of {seen.occasion}, but the model gets the original: {fault}"
            found = trial.target.error(NEW_RESULT, text)
            yield softened(found, seen.step.tool not in USUAL_TOOLS or not _names_the_tool(trial, seen))
    for seen in with_output:
        if not breakdown(seen) and (ignored := ignored_output(seen, was_provoked=True)):
            yield ignored


def _names_the_tool(trial: Trial, seen: Reaction) -> bool:
    """A hook for every tool may be written for those of MCP servers, which take any shape."""
    return str(seen.step.tool) in (trial.handler.matcher or "") + (trial.handler.condition or "")
