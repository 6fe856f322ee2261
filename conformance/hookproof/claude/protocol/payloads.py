"""The events that Claude Code sends."""

from hookproof.claude.protocol.events import MODEL, Event, event_named
from hookproof.claude.protocol.events import TOOL_USE_ID as TOOL_USE_ID
from hookproof.claude.protocol.schema import Object
from hookproof.claude.protocol.tools import absolute, response

SESSION_ID = "00000000-0000-4000-8000-000000000001"
PROMPT_ID = "00000000-0000-4000-8000-000000000002"
_PATHS = ("file_path", "directory", "worktree_path", "old_cwd", "new_cwd")


def build_payload(
    event: str,
    *,
    cwd: str,
    home: str,
    tool: str | None = None,
    tool_input: Object | None = None,
    output: str = "",
    prompt: str | None = None,
    message: str | None = None,
) -> Object:
    """A payload as Claude Code sends it. The same arguments always give the same payload."""
    known = event_named(event)
    transcript = f"{home}/.claude/projects/project/{SESSION_ID}.jsonl"
    payload: Object = {"session_id": SESSION_ID, "transcript_path": transcript, "cwd": cwd}
    payload |= _context(known)
    payload["hook_event_name"] = event
    payload |= known.fields
    given: Object = {
        "prompt": prompt,
        "last_assistant_message": message,
        "delta": message,
        "agent_transcript_path": transcript,
        **{name: absolute(known.fields[name], cwd, home) for name in _PATHS if name in known.fields},
    }
    if prompt and prompt.startswith("/"):
        given["command_name"], _, given["command_args"] = prompt[1:].partition(" ")
    if tool is not None:
        call: Object = {"tool_name": tool, "tool_input": tool_input or {}}
        given |= call
        if tool.startswith("mcp__") and "mcp_server" in known.sometimes:
            payload["mcp_server"] = {"name": tool.split("__")[1], "source": "dynamic"}
        given["tool_response"] = response(tool, call["tool_input"], output=output)
        given["tool_calls"] = [call | {"tool_use_id": TOOL_USE_ID, "tool_response": output}]
        given["error"] = output if output and event == "PostToolUseFailure" else None
    return payload | {name: given[name] for name in known.fields if given.get(name) is not None}


def _context(event: Event) -> Object:
    context: Object = {}
    if event.context >= 1:
        context["prompt_id"] = PROMPT_ID
    if event.context >= 2:
        context["permission_mode"] = "default"
    if event.context >= 3 or event.name == "StopFailure":
        context |= {"effort": {"level": "medium"}, "model": MODEL}
        context["context_window"] = {"context_window_size": 1_000_000}
    return context
