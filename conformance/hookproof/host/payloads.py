"""The events that the host sends."""

from typing import Any


def build_payload(
    event: str,
    *,
    cwd: str,
    home: str,
    tool: str | None = None,
    tool_input: dict[str, Any] | None = None,
    prompt: str | None = None,
    message: str | None = None,
) -> dict[str, Any]:
    """A payload as the host sends it. The same arguments always give the same payload."""
    payload: dict[str, Any] = {
        "session_id": "00000000-0000-4000-8000-000000000001",
        "transcript_path": f"{home}/.claude/projects/project/session.jsonl",
        "cwd": cwd,
        "hook_event_name": event,
    }
    if tool is not None:
        payload |= {"tool_name": tool, "tool_input": tool_input or {}, "tool_use_id": "toolu_01"}
    if event == "UserPromptSubmit":
        payload["prompt"] = prompt or "go"
    if event == "Stop":
        payload |= {"stop_hook_active": False, "last_assistant_message": message or "Done."}
    return payload
