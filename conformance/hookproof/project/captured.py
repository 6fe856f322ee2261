"""Turn an event that was captured in a session into a step."""

import json
from typing import Any

import msgspec

from hookproof.cases.case import Step
from hookproof.claude.protocol.payloads import build_payload
from hookproof.claude.protocol.schema import Object, parse_json
from hookproof.executor.places import is_within_any
from hookproof.project.project import Project
from hookproof.util.errors import HookproofError

# They belong to the session that is over, and Claude Code fills them in afresh.
_OF_THE_SESSION = (
    *("session_id", "transcript_path", "agent_transcript_path", "prompt_id", "tool_use_id", "duration_ms"),
    *("model", "effort", "context_window"),
)
_STEP_KEYS = {
    "hook_event_name": "event",
    "tool_name": "tool",
    "tool_input": "input",
    "prompt": "prompt",
    "last_assistant_message": "message",
    "cwd": "cwd",
}


def read_object(text: str, origin: str) -> Object:
    try:
        value = parse_json(text)
    except ValueError as error:
        line = f":{error.lineno}" if isinstance(error, json.JSONDecodeError) and origin[0] != "-" else ""
        raise HookproofError(f"{origin}{line}: not valid JSON: {error}") from None
    if not isinstance(value, dict):
        raise HookproofError(f"{origin}: expected a JSON object")
    return value


def captured_step(project: Project, text: str, origin: str) -> Step:
    payload = read_object(text, origin)
    if "hook_event_name" not in payload:
        raise HookproofError(f"{origin}: not a hook event: it has no `hook_event_name`")
    cwd = str(payload.get("cwd") or project.folder)
    is_here = is_within_any(cwd, project.spellings)
    # An event from another checkout, or from a plugin's user, is taken to come from its root.
    payload = _moved(payload, project.spellings if is_here else [cwd.rstrip("/") or cwd])
    keys = {key: payload[field] for field, key in _STEP_KEYS.items() if payload.get(field) is not None}
    usual = build_payload(str(keys.get("event")), cwd="", home="")
    fields = {
        name: value
        for name, value in payload.items()
        if name not in (*_STEP_KEYS, *_OF_THE_SESSION) and value != usual.get(name)
    }
    try:
        return msgspec.convert({**keys, "fields": fields}, Step)
    except msgspec.ValidationError as error:
        raise HookproofError(f"{origin}: not a hook event: {error}") from None


def _moved(value: Any, roots: list[str]) -> Any:
    if isinstance(value, dict):
        return {key: _moved(member, roots) for key, member in value.items()}
    if isinstance(value, list):
        return [_moved(item, roots) for item in value]
    if isinstance(value, str):
        for root in roots:
            value = "<root>" if value == root else value.replace(f"{root}/", "<root>/")
    return value
