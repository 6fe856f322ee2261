"""What a handler's exit code and output mean to Claude Code, and how several handlers' answers combine."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Literal

from msgspec import Struct
from msgspec.structs import replace

from hookproof.cases.expect import Decision, State
from hookproof.claude.protocol.events import STOPS, Event, event_named
from hookproof.claude.protocol.output import Note, Output, is_an_answer, read_output
from hookproof.claude.protocol.schema import Object
from hookproof.executor.messages import Process, blank_report

if TYPE_CHECKING:
    from hookproof.claude.protocol.handlers import Handler

_STRENGTH: tuple[Decision, ...] = ("none", "allow", "ask", "block")
_PERMISSIONS: dict[str, Decision] = {"allow": "allow", "ask": "ask", "defer": "ask", "deny": "block"}
_PROMPTS = ("UserPromptSubmit", "UserPromptExpansion")
_LONGEST, _PREVIEW = 10_000, 2000  # longer context goes to a file, of which the model sees the start


class Verdict(Struct, frozen=True):
    state: State
    decision: Decision = "none"
    model_sees: str = ""
    user_sees: str = ""
    ends_turn: bool = False
    specific: Object = {}  # the hookSpecificOutput that counts, such as updatedInput
    notes: tuple[Note, ...] = ()
    answer: Object = {}  # all of one handler's JSON output, if it is valid
    outcome: Literal["success", "error", "cancelled"] = "success"  # as the CLI reports it


def finished(exit_code: int, stdout: str = "", stderr: str = "") -> Process:
    """A process that ended so, for asking `interpret` about an answer that nothing gave."""
    return {**blank_report("exited"), "exit_code": exit_code, "stdout": stdout, "stderr": stderr}


def interpret(event: str, process: Process, handler: "Handler | None" = None) -> Verdict:
    """Without a handler, it is a command with neither `async` nor `onFailure`.

    The exit code of an http handler is its status.
    """
    known = event_named(event)
    code, stderr = process["exit_code"], process["stderr"]
    if process["ending"] == "timed-out":
        return _failed(known, handler, Verdict("timed-out", outcome="cancelled"), "the hook timed out")
    if process["ending"] == "not-started":
        return _failed(known, handler, Verdict("not-started", outcome="error"), process["error"])
    is_unread = code is None or (code != 0 and handler is not None and handler.type == "mcp_tool")
    output = read_output(known, "" if is_unread else process["stdout"])
    if handler and handler.type == "http":
        code, stderr, output = _as_a_command(code or 0, output)
    elif event == "WorktreeCreate" and not is_unread:
        output = _as_a_worktree(process["stdout"])
    verdict = _answer(known, code, output, stderr)
    notes = (*output.notes, *_notes(known, code, output, stderr, verdict), *_losses(known, code, output))
    verdict = replace(verdict, notes=notes, answer=output.fields or {})
    if output.is_async or (handler and handler.is_async):
        return _in_the_background(known, verdict, code, output, stderr)
    if verdict.outcome == "error" and verdict.decision != "block" and code != 2:
        cause = output.error.text if output.error else stderr
        return _failed(known, handler, verdict, cause, is_reported=output.fields is None)
    return verdict


def _as_a_command(status: int, output: Output) -> tuple[int, str, Output]:
    if not 200 <= status < 300:
        return 1, f"HTTP {status}", Output()
    return 0, "", Output(error=Note("invalid-json", "the body is not JSON")) if output.text else output


def _as_a_worktree(stdout: str) -> Output:
    """The last line is the path, even if it is JSON."""
    lines = stdout.strip().splitlines()
    return Output({"hookSpecificOutput": {"worktreePath": lines[-1].strip()}}) if lines else Output()


def _answer(event: Event, code: int | None, output: Output, stderr: str) -> Verdict:
    fields = output.fields or {}
    specific = fields.get("hookSpecificOutput", {})
    decision, reason = _decision(event, fields, specific)
    if code == 2 and event.blocking and decision != "block":
        decision, reason = "block", stderr
    has_failed = code != 0 or output.error is not None
    state: State = "crashed" if has_failed and decision == "none" else decision
    to_model = [_capped(specific.get("additionalContext", "")) if event.passes_context_on else ""]
    to_user = [fields.get("systemMessage", "") if event.shows_messages else ""]
    if code == 0 and event.stdout_to == "model":
        to_model.append(_capped(output.text))
    if decision == "block" and event.reason_to != "nobody":
        (to_model if event.reason_to == "model" else to_user).insert(0, reason)
    elif decision == "ask" or (event.shows_messages and not event.blocking):
        to_user.append(stderr if code == 2 else reason)
    ends_turn = event.can_end_turn and fields.get("continue") is False
    if ends_turn:
        to_user.append(fields.get("stopReason", ""))
    verdict = Verdict(
        state,
        decision,
        _joined(to_model),
        _joined(to_user),
        ends_turn or specific.get("permissionDecision") == "defer" or _interrupts(event, specific),
        specific.get("decision", {}) if event.name == "PermissionRequest" else specific,
        outcome="error" if has_failed else "success",
    )
    return _settled(event, verdict)


def _decision(event: Event, fields: Object, specific: Object) -> tuple[Decision, str]:
    reason = fields.get("reason", "")
    if event.name == "PermissionRequest":
        answer = specific.get("decision", {})
        return _PERMISSIONS.get(answer.get("behavior"), "none"), answer.get("message", "")
    if fields.get("decision") == "block":
        return "block" if event.blocking else "none", reason
    if event.name == "PreToolUse":
        legacy: Decision = "allow" if fields.get("decision") == "approve" else "none"
        decision = _PERMISSIONS.get(specific.get("permissionDecision", ""), legacy)
        return decision, specific.get("permissionDecisionReason") or reason
    if event.name == "PreModelSwitch" and specific.get("permissionDecision") == "deny":
        return "block", specific.get("permissionDecisionReason") or reason
    goes_on = event.name in STOPS and specific.get("additionalContext")
    declines = "action" in (event.output or ()) and specific.get("action") == "decline"
    return "block" if goes_on or declines else "none", ""


def _interrupts(event: Event, specific: Object) -> bool:
    answer = specific.get("decision", {}) if event.name == "PermissionRequest" else {}
    return answer.get("behavior") == "deny" and answer.get("interrupt") is True


def _settled(event: Event, verdict: Verdict) -> Verdict:
    """Ending the turn overrides a block of Stop, and is a block of a prompt. Then the model hears nothing."""
    if event.name in _PROMPTS and (verdict.ends_turn or verdict.decision == "block"):
        return replace(verdict, state=_unless_failed(verdict, "block"), decision="block", model_sees="")
    if event.name in STOPS and verdict.ends_turn:
        return replace(verdict, state=_unless_failed(verdict, "none"), decision="none", model_sees="")
    return replace(verdict, model_sees="") if verdict.ends_turn else verdict


def _unless_failed(verdict: Verdict, state: State) -> State:
    return state if verdict.state in _STRENGTH else verdict.state


def _failed(
    event: Event, handler: "Handler | None", verdict: Verdict, cause: str, is_reported: bool = True
) -> Verdict:
    if event.name == "WorktreeCreate" or (
        event.fails_closed and handler and handler.blocks_on_failure and not handler.is_async
    ):
        to_model, to_user = (cause if event.reason_to == who else "" for who in ("model", "user"))
        return replace(verdict, decision="block", model_sees=to_model, user_sees=to_user, specific={})
    if is_reported and event.shows_messages:
        return replace(verdict, user_sees=_joined([verdict.user_sees, cause]))
    return verdict


def _in_the_background(
    event: Event, verdict: Verdict, code: int | None, output: Output, stderr: str
) -> Verdict:
    """The action has gone ahead. The model hears of the answer with its next request, if there is one."""
    notes = verdict.notes
    if verdict.decision != "none" or verdict.ends_turn:
        notes += (Note("async", "Claude Code does not wait for an async handler, so it decides nothing"),)
    if code == 0 and output.text and event.stdout_to == "model":
        notes += (Note("unseen-stdout", "nobody sees the plain stdout of an async handler"),)
    context = str(verdict.specific.get("additionalContext", ""))
    heard = _joined([context, verdict.answer.get("systemMessage", ""), stderr if code == 2 else ""])
    state: State = "crashed" if verdict.state == "crashed" else "none"
    return Verdict(state, model_sees=heard, notes=notes, answer=verdict.answer, outcome=verdict.outcome)


def _notes(event: Event, code: int | None, output: Output, stderr: str, verdict: Verdict) -> Iterator[Note]:
    if output.error:
        yield output.error
    if code != 2 and output.fields is None and is_an_answer(stderr):
        yield Note("json-on-stderr", "Claude Code only reads JSON on stdout")
    if not event.blocking and (code == 2 or (output.fields or {}).get("decision") == "block"):
        only = "only hookSpecificOutput.decision denies" if event.can_block else "nothing blocks"
        yield Note("cannot-block", f"{only} a {event.name} event")
    elif code == 2 and output.text and not stderr.strip():
        yield Note("reason-on-stdout", "after exit 2 Claude Code reads the reason from stderr, not stdout")
    elif code not in (0, 2) and verdict.decision == "none" and event.blocking:
        yield Note("exit-code", f"exit {code} is an error that does not block; only exit 2 does")
    elif code == 0 and output.text and event.stdout_to == "nobody":
        yield Note("unseen-stdout", f"nobody sees the plain stdout of a {event.name} handler")


def _losses(event: Event, code: int | None, output: Output) -> Iterator[Note]:
    """What is valid, and still does not have the effect that it asks for."""
    fields = output.fields or {}
    specific = fields.get("hookSpecificOutput", {})
    context = output.text if code == 0 and event.stdout_to == "model" else ""
    if event.passes_context_on:
        context = specific.get("additionalContext", context)
    if len(context) > _LONGEST:
        limit = f"over {_LONGEST:,} the model gets only the first {_PREVIEW:,}"
        yield Note("too-long", f"the context has {len(context):,} characters, and of any {limit}")
    blocks = code == 2 or _decision(event, fields, specific)[0] == "block"
    if blocks and fields.get("continue") is False and event.can_end_turn and event.reason_to == "model":
        yield Note("overruled", '"continue": false ends the turn, so the model never gets the reason')
    if event.name == "WorktreeCreate" and code == 0 and not specific.get("worktreePath"):
        yield Note(
            "no-worktree", "Claude Code makes no worktree itself, and fails unless a handler names one"
        )


def is_stronger(decision: Decision, other: Decision) -> bool:
    return _STRENGTH.index(decision) > _STRENGTH.index(other)


def combine(event: str, verdicts: Sequence[Verdict]) -> Verdict:
    """Claude Code's one answer to an event: block beats ask, and ask beats allow."""
    decision = max((verdict.decision for verdict in verdicts), key=_STRENGTH.index, default=_STRENGTH[0])
    verdict = Verdict(
        decision,
        decision,
        _joined(verdict.model_sees for verdict in verdicts),
        _joined(verdict.user_sees for verdict in verdicts),
        any(verdict.ends_turn for verdict in verdicts),
        {key: value for verdict in verdicts for key, value in verdict.specific.items()},
        tuple(note for verdict in verdicts for note in verdict.notes),
    )
    return _settled(event_named(event), verdict)


def _joined(texts: Iterable[str]) -> str:
    return "\n".join(filter(None, texts))


def _capped(text: str) -> str:
    return text if len(text) <= _LONGEST else text[:_PREVIEW]
