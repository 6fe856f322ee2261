"""What a transcript keeps of a handler's run."""

import re

from hookproof.claude.protocol.outcome import Verdict, finished, interpret
from hookproof.claude.transcripts.lines import Line
from hookproof.claude.transcripts.past import PastRun
from hookproof.util.text import clip

_FRAME = "Failed with non-blocking status code: "
_SILENCE = "No stderr output"
_WITH_A_COMMAND = re.compile(r"\s*(?:- )?\[(.+?)\]: (.*)", re.DOTALL)
_FAILED_CLOSED = re.compile(r'(failed|timed out)[^\n]*; blocking because onFailure is "block"\n?')
_LONGEST_TEXT = 4000


def run_in_attachment(line: Line) -> tuple[PastRun, Verdict] | None:
    """With what Claude Code made of it."""
    attached = line.attachment
    event, matched = attached.hook_event, attached.hook_name.partition(":")[2]
    if attached.type == "hook_blocking_error":
        text = str(attached.blocking_error.get("blockingError", ""))
        return blocking_run(line, event, matched, text), Verdict("block", "block")
    said = attached.stderr.removeprefix(_FRAME)
    if attached.type == "hook_error_during_execution":
        said = str(attached.content)
    facts = (event, matched, attached.command, attached.exit_code, _short(said), line.timestamp)
    if attached.type == "hook_success":
        verdict = interpret(event, finished(0, attached.stdout))
        return PastRun(*facts, decision=verdict.decision), verdict
    if attached.type == "hook_cancelled" and attached.timed_out:
        return PastRun(*facts, ending="timed-out"), Verdict("timed-out")
    failed_in_the_background = attached.type == "async_hook_response" and attached.exit_code not in (
        0,
        2,
        None,
    )
    if failed_in_the_background or attached.type in (
        "hook_non_blocking_error",
        "hook_error_during_execution",
    ):
        return PastRun(*facts, ending="failed"), Verdict("crashed")
    return None


def blocking_run(line: Line, event: str, matched: str, text: str) -> PastRun:
    """From `[COMMAND]: STDERR`, or from the bare reason of an answer in JSON."""
    named = _WITH_A_COMMAND.match(text)
    if named is None:
        return PastRun(event, matched, None, 0, _short(text), line.timestamp, decision="block")
    command, said = named.groups()
    if closed := _FAILED_CLOSED.match(said):
        said = _short(said[closed.end() :])
        if closed[1] == "failed":
            return PastRun(event, matched, command, None, said, line.timestamp, "failed", "block")
        return PastRun(event, matched, command, None, said, line.timestamp, "timed-out", "block")
    return PastRun(event, matched, command, 2, _short(said), line.timestamp, decision="block")


def _short(said: str) -> str:
    return clip(said.strip().removeprefix(_SILENCE), _LONGEST_TEXT)
