"""What a transcript keeps of a handler's run."""

import re

from msgspec.structs import replace

from hookproof.claude.protocol.outcome import Verdict, finished, interpret
from hookproof.claude.transcripts.lines import Line
from hookproof.claude.transcripts.past import PastRun
from hookproof.util.text import clip

_FRAME = "Failed with non-blocking status code: "
_SILENCE = "No stderr output"
_WITH_A_COMMAND = re.compile(r"\s*(?:- )?\[(.+?)\]: (.*)", re.DOTALL)
_FAILED_CLOSED = re.compile(r'(failed|timed out)[^\n]*; blocking because onFailure is "block"\n?')
_OF_A_PLUGIN = re.compile(r"This hook comes from the ([^\s@]+)\S* plugin\.$")
_ERRORS = ("hook_non_blocking_error", "hook_error_during_execution")
_NO_ERROR = (0, 2, None)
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
        # Any valid answer in JSON is one, whatever the exit code. An exit 2 blocks in a later line.
        code = 0 if attached.exit_code in _NO_ERROR else 1
        verdict = interpret(event, finished(code, attached.stdout))
        if code and verdict.state == "crashed":
            return PastRun(*facts, ending="failed"), verdict
        return PastRun(*facts, decision=verdict.decision), verdict
    if attached.type == "hook_cancelled" and attached.timed_out:
        return PastRun(*facts, ending="timed-out"), Verdict("timed-out")
    if attached.type in _ERRORS or (
        attached.type == "async_hook_response" and attached.exit_code not in _NO_ERROR
    ):
        return PastRun(*facts, ending="failed"), Verdict("crashed")
    return None


def blocking_run(line: Line, event: str, matched: str, text: str) -> PastRun:
    """From `[COMMAND]: STDERR`, or from the bare reason of an answer in JSON."""
    run = PastRun(event, matched, None, 0, "", line.timestamp, decision="block")
    if footer := _OF_A_PLUGIN.search(text):
        run, text = replace(run, plugin=footer[1]), text[: footer.start()]
    if named := _WITH_A_COMMAND.match(text):
        run, text = replace(run, command=named[1], exit_code=2), named[2]
    if closed := _FAILED_CLOSED.match(text):
        run = replace(run, exit_code=None, ending="failed" if closed[1] == "failed" else "timed-out")
        text = text[closed.end() :]
    return replace(run, said=_short(text))


def _short(said: str) -> str:
    return clip(said.strip().removeprefix(_SILENCE), _LONGEST_TEXT)
