"""The hook has context for what the model is about to do: it arrives in time."""

from collections.abc import Iterator

from hookproof.check.finding import Finding, Rule
from hookproof.claude.protocol.events import event_named
from hookproof.trials import phrasing
from hookproof.trials.heard_answers import real_answers
from hookproof.trials.reaction import Reaction
from hookproof.trials.relation import relation
from hookproof.trials.shared_files import usual_reactions
from hookproof.trials.trial import Trial

LATE_CONTEXT = Rule(
    "trial-late-context",
    "The handler is async, so the model acts before it gets the context, if it ever does.",
    'Remove `"async": true`, or move the slow work to a handler of its own.',
)

# After a tool, late news is what async is for.
_WHAT_DOES_NOT_WAIT = {
    "SessionStart": "the first answer",
    "UserPromptSubmit": "the answer to the prompt",
    "UserPromptExpansion": "the answer to the command",
    "SubagentStart": "the subagent",
    "PreToolUse": "the call",
}


@relation(is_last=True)
def late_context(trial: Trial) -> Iterator[Finding]:
    hasty = _WHAT_DOES_NOT_WAIT.get(trial.event)
    if not (hasty and trial.handler.is_async and trial.stimuli.harmless):
        return
    late = trial.target.warning(LATE_CONTEXT, f"is async, so {hasty} does not wait for its context")
    # It may be slow, which is why it is async.
    if any(seen.run.state == "timed-out" for seen in usual_reactions(trial) or [trial.first]):
        if "additionalContext" in trial.target.source and not _shares_its_script(trial):
            yield late
        return
    for seen in real_answers(trial):
        if seen.verdict.answer.get("hookSpecificOutput", {}).get("additionalContext"):
            yield late
        elif _prints_a_briefing(seen):
            text = f"{seen.story}, but {seen.note('unseen-stdout')}"
            yield trial.target.warning(LATE_CONTEXT, text)


def _shares_its_script(trial: Trial) -> bool:
    """The context may then be for another event."""
    scripts = trial.target.source.removeprefix(trial.handler.name)
    return bool(scripts) and any(other.target.source.endswith(scripts) for other in trial.siblings)


def _prints_a_briefing(seen: Reaction) -> bool:
    """And not the log of some work in the background."""
    if event_named(seen.step.event).stdout_to != "model" or seen.note("unseen-stdout") is None:
        return False
    text = seen.run.stdout.strip()
    is_a_log = bool(seen.paths("wrote")) or phrasing.reports_progress(text.splitlines()[0])
    return phrasing.instructs(text) or not is_a_log
