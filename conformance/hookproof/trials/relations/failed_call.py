"""The command has failed: a hook that waits for that is on PostToolUseFailure, which tells of it."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from hookproof.cases.case import Step
from hookproof.check.finding import Finding, Rule
from hookproof.claude.protocol.tools import response
from hookproof.trials.breakdown import breakdown
from hookproof.trials.reaction import Attempt, Reaction
from hookproof.trials.relation import relation
from hookproof.trials.relations.provoked import provoked
from hookproof.trials.stimuli.tool_outputs import calls_to_try, own_words, reads_the_result
from hookproof.trials.trial import Trial

FAILED_CALL = Rule(
    "trial-failure-unseen",
    "The handler waits for a failed command on PostToolUse, which fires only after success.",
    "Register it for PostToolUseFailure, and read the exit code and the output from `error`.",
)

_EXIT_CODES = (
    "exit_code",
    "exitCode",
    "exit_status",
    "exitStatus",
    "returncode",
    "returnCode",
    "code",
    "status",
)
_MARKS_OF_FAILURE = dict.fromkeys(_EXIT_CODES, 1) | {"success": False, "is_error": True, "isError": True}
# A command that prints one of these has all but certainly failed.
_LAST_WORDS = re.compile(
    r"exit (code|status)|not found|no such|denied|refused|fatal|traceback|ERR!|cannot|could not|unable to"
    r"|no module|(?-i:\bE[A-Z]{5,}\b)|error\b|\bfail",
    re.IGNORECASE,
)
_KNOWS_OF_HIDDEN_FAILURES = re.compile(
    r"(?i)\b(mask|hid|swallow|pipe(?!fail)|exit(ed|s) (with )?(0|zero))|ToolOutput"
)


@relation(after=[provoked], only_finds=FAILED_CALL)
def failed_call(trial: Trial) -> Iterator[Finding]:
    if trial.event != "PostToolUse" or not reads_the_result(trial.target):
        return
    if any(other.event == "PostToolUseFailure" for other in trial.siblings):
        return
    words = own_words(trial.target)
    calls = calls_to_try(trial.stimuli, "Bash")
    failures = trial.launch_all(Attempt(_as_if_failed(call, words)) for call in calls)
    for call, failed in zip(calls, failures, strict=True):
        if not _does_more(failed, trial.launch(Attempt(call))):
            continue
        if _does_more(failed, trial.launch(Attempt(replace(call, output=_of_a_success(trial, words))))):
            text = f"reacts to {failed.occasion} only if it has failed, and then PostToolUse does not fire"
            yield trial.target.warning(FAILED_CALL, text)
            return


def _as_if_failed(call: Step, words: str) -> Step:
    """With every mark of a failure that authors expect. Claude Code sends none of them on this event."""
    error = f"Exit code 1\n{words}"
    result = (
        response("Bash", call.input, output=error) | _MARKS_OF_FAILURE | {"stderr": error, "error": error}
    )
    return replace(call, fields={"tool_response": result, "error": error, **_MARKS_OF_FAILURE})


def _of_a_success(trial: Trial, words: str) -> str:
    """Those of its words that a command may print, and still succeed."""
    if _KNOWS_OF_HIDDEN_FAILURES.search(trial.target.source):
        return words
    return "\n".join(line for line in words.splitlines() if not _LAST_WORDS.search(line))


def _does_more(seen: Reaction, usual: Reaction) -> bool:
    if breakdown(seen):
        return False
    return bool((seen.effect and not usual.effect) or (seen.paths("wrote") and not usual.paths("wrote")))
