"""Reading a handler's stdout: JSON that counts, JSON that is an error, or plain text."""

import contextlib
import json
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from hookproof.claude.protocol.events import COMMON_OUTPUT, EVENTS, Event
from hookproof.claude.protocol.schema import Object, Schema, faults, parse_json, spell

NoteKind = Literal[
    "invalid-json",  # an error: nothing in the output counts
    "invalid-output",  # likewise, for JSON of the wrong shape
    "text-around-json",  # silently taken for plain text
    "json-on-stderr",
    "misplaced-field",
    "unread-field",
    "unseen-stdout",
    "reason-on-stdout",
    "cannot-block",
    "exit-code",  # neither 0 nor 2
    "async",
    "too-long",
    "overruled",  # a block, by "continue": false
    "no-worktree",
]
_SPACE = " \t\n\r\v\f\xa0\ufeff"
_TELLING = ('"hookSpecificOutput"', '"decision"', '"permissionDecision"', '"continue"', '"systemMessage"')
_ASYNC: Schema = {"async": bool, "asyncTimeout": float}


class Note(Struct, frozen=True):
    """Why Claude Code rejects or ignores something that a handler said."""

    kind: NoteKind
    text: str


class Output(Struct, frozen=True):
    fields: Object | None = None  # JSON that counts
    text: str = ""  # plain text
    error: Note | None = None
    notes: tuple[Note, ...] = ()
    is_async: bool = False  # the handler sent itself to the background


def read_output(event: Event, stdout: str) -> Output:
    text = stdout.strip(_SPACE)
    if not text:
        return Output()
    if text.startswith("{") and '"async"' in text and _announces_async(text):
        return Output({}, is_async=True)
    if not (text.startswith("{") and text.endswith("}")) or _is_a_json_log(text):
        cause = "stdout must be one JSON object and nothing else; this is taken for plain text"
        return Output(text=text, notes=(Note("text-around-json", cause),) if is_an_answer(text) else ())
    try:
        fields = parse_json(text)
    except ValueError as error:
        return Output(error=Note("invalid-json", f"stdout is not valid JSON: {error}"))
    return check_fields(event, fields)


def check_fields(event: Event, fields: Object) -> Output:
    """What Claude Code makes of this JSON object."""
    wrong = next(_faults(event, fields), None)
    if wrong is None:
        return Output(fields, notes=tuple(_unread(event, fields)))
    note = Note("invalid-output", wrong)
    specific = fields.get("hookSpecificOutput")
    named = EVENTS.get(str(specific.get("hookEventName"))) if isinstance(specific, dict) else None
    # A block survives an otherwise valid answer to another event.
    if named and fields.get("decision") == "block" and not any(_faults(named, fields)):
        return Output({key: fields[key] for key in ("decision", "reason") if key in fields}, notes=(note,))
    return Output(error=note)


def is_an_answer(text: str) -> bool:
    """Whether the text looks as if it was meant to be read as JSON output."""
    return "{" in text and any(key in text for key in _TELLING)


def _announces_async(text: str) -> bool:
    with contextlib.suppress(ValueError, RecursionError):
        return json.loads(text.partition("\n")[0]).get("async") is True
    return False


def _is_a_json_log(text: str) -> bool:
    """Several lines that each are JSON, and none of which speaks to Claude Code."""
    lines = [line for line in text.split("\n") if line.strip()]
    with contextlib.suppress(ValueError):
        values = map(parse_json, lines if len(lines) > 1 else [""])
        return not any(isinstance(one, dict) and one.keys() & COMMON_OUTPUT.keys() for one in values)
    return False


def _faults(event: Event, fields: Object) -> Iterator[str]:
    for path, cause in faults(fields, COMMON_OUTPUT):
        yield f"{spell(path)}: {cause}"
    specific = fields.get("hookSpecificOutput")
    if not isinstance(specific, dict):
        return
    if specific.get("hookEventName") != event.name:
        yield f'hookSpecificOutput.hookEventName: expected "{event.name}"'
    elif event.output is None:
        yield f"{event.name} takes no hookSpecificOutput"
    for path, cause in faults(specific, event.output or {}, ("hookSpecificOutput",)):
        yield f"{spell(path)}: {cause}"


def _unread(event: Event, fields: Object) -> Iterator[Note]:
    own = {key.removesuffix("!") for key in event.output or ()}
    for key in fields:
        if key in own and key not in COMMON_OUTPUT:
            yield Note("misplaced-field", f"`{key}` only counts inside hookSpecificOutput")
        elif key not in COMMON_OUTPUT and key not in _ASYNC:
            yield Note("unread-field", f"{event.name} does not read `{key}`")
    for key in fields.get("hookSpecificOutput", ()):
        if key in COMMON_OUTPUT and key not in own:
            yield Note("misplaced-field", f"`{key}` only counts at the top level")
        elif key not in own and key != "hookEventName":
            yield Note("unread-field", f"{event.name} does not read hookSpecificOutput.{key}")
