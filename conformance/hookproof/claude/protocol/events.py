"""Every hook event: what it sends, what its matcher sees, and what Claude Code does with the answer."""

from typing import Any, Literal

from msgspec import Struct

from hookproof.claude.protocol.schema import Object, Schema

Audience = Literal["model", "user", "nobody"]
HANDLER_TYPES = ("command", "http", "mcp_tool", "prompt", "agent")


class Event(Struct, frozen=True):
    name: str
    fields: Object  # its own payload fields, with typical values
    sometimes: tuple[str, ...] = ()  # fields that only some of its payloads have
    # How many of prompt_id, permission_mode and the model's details come along: none, the first, ... all.
    context: Literal[0, 1, 2, 3] = 1
    matches: str | None = None  # the field that the matcher is tested against
    values: tuple[str, ...] = ()  # all that this field can hold, where that is known
    blocking: str | None = None  # what exit 2 or "decision": "block" does; None if nothing
    reason_to: Audience = "nobody"  # who reads the reason for a block
    stdout_to: Audience = "nobody"  # who reads plain stdout after exit 0
    output: Schema | None = None  # the fields of hookSpecificOutput; None if it may not be given
    drops_context: bool = False  # additionalContext is documented, and did not reach the model
    can_end_turn: bool = False  # "continue": false is obeyed
    shows_messages: bool = False  # the user sees systemMessage and errors
    fails_closed: bool = False  # onFailure: "block" is obeyed
    guards: bool = False  # a malformed entry under it voids the whole file
    types: tuple[str, ...] = HANDLER_TYPES[:3]
    timeout: float = 600
    # Measured: the protocol suite holds it to the real CLI. Named: the CLI accepts it, and we know no more.
    known: Literal["measured", "documented", "named"] = "measured"

    @property
    def is_about_a_tool(self) -> bool:
        return self.matches == "tool_name"

    @property
    def passes_context_on(self) -> bool:
        return "additionalContext" in (self.output or ()) and not self.drops_context

    @property
    def can_block(self) -> bool:
        return self.blocking is not None or self.name == "PermissionRequest"

    @property
    def input_fields(self) -> frozenset[str]:
        """Every top-level field that a payload may have."""
        return frozenset((*COMMON_FIELDS, *self.fields, *self.sometimes))


COMMON_FIELDS = (
    *("session_id", "transcript_path", "cwd", "hook_event_name", "prompt_id", "permission_mode"),
    *("effort", "model", "context_window", "agent_id", "agent_type"),
)
COMMON_OUTPUT: Schema = {
    "continue": bool,
    "suppressOutput": bool,
    "stopReason": str,
    "decision": Literal["approve", "block"],
    "reason": str,
    "systemMessage": str,
    "terminalSequence": str,
    "hookSpecificOutput": {"hookEventName!": str},
}
GUARD_EVENTS = ("PreToolUse", "PermissionRequest", "UserPromptSubmit")
STOPS = ("Stop", "SubagentStop")
AFTER_A_TOOL = ("PostToolUse", "PostToolUseFailure", "PostToolBatch")
IN_THE_AGENTS_LOOP = 3  # the `context` of such an event
STOP_CAP = 8  # blocks in a row that Claude Code obeys, unless a variable says otherwise
PINNED = "2.1.358"  # the version of Claude Code that the simulator describes
AGENT_ID = "a0000000000000001"
MODEL = "claude-opus-5-6"
TOOL_USE_ID = "toolu_01"

_ID = "00000000-0000-4000-8000-000000000003"
_CONTEXT: Schema = {"additionalContext": str}
_WATCH: Schema = {"watchPaths": list[str]}
_ANSWER: Schema = {"action": Literal["accept", "decline", "cancel"], "content": Object}
_CALL: Object = {"tool_name": "Bash", "tool_input": {}, "tool_use_id": TOOL_USE_ID}
_AGENT: Object = {"agent_id": AGENT_ID, "agent_type": "general-purpose"}
_STOP: Object = {
    "stop_hook_active": False,
    "last_assistant_message": "Done.",
    "background_tasks": [],
    "session_crons": [],
}
_TASK: Object = {"task_id": "1", "task_subject": "Add tests", "task_description": "Cover the parser"}
_SWITCH: Object = {
    "from_model": MODEL,
    "to_model": "claude-sonnet-5-6",
    "requested_model": "sonnet",
    "source": "command",
    "context_tokens": 0,
    "prompt_cache_warm": False,
    "cache_ttl": "5m",
    "estimated_cache_write_usd": 0,
    "pricing": "catalog",
}
# What the events of the agent's own loop have in common.
_IN_THE_LOOP: dict[str, Any] = {"shows_messages": True, "types": HANDLER_TYPES}
_PROMPT: dict[str, Any] = {
    **_IN_THE_LOOP,
    "context": 2,
    "reason_to": "user",
    "stdout_to": "model",
    "can_end_turn": True,
    "fails_closed": True,
}
_TOOL: dict[str, Any] = {"context": 3, "matches": "tool_name", "reason_to": "model", "fails_closed": True}
_STOPPING: dict[str, Any] = {
    **_IN_THE_LOOP,
    "context": 3,
    "reason_to": "model",
    "output": _CONTEXT,
    "can_end_turn": True,
}

_ALL = (
    Event(
        "SessionStart",
        {"source": "startup"},
        sometimes=("session_title",),
        context=0,
        matches="source",
        values=("startup", "resume", "clear", "compact", "fork"),
        stdout_to="model",
        output={**_CONTEXT, **_WATCH, "initialUserMessage": str, "sessionTitle": str, "reloadSkills": bool},
        shows_messages=True,
        types=("command", "mcp_tool"),
    ),
    Event(
        "Setup",
        {"trigger": "init"},
        context=0,
        matches="trigger",
        values=("init", "maintenance"),
        output={},
        types=("command", "mcp_tool"),
    ),
    Event(
        "InstructionsLoaded",
        {"file_path": "CLAUDE.md", "memory_type": "Project", "load_reason": "session_start"},
        sometimes=("globs", "trigger_file_path", "parent_file_path"),
        context=0,
        matches="load_reason",
        values=("session_start", "nested_traversal", "path_glob_match", "include", "compact"),
    ),
    Event(
        "UserPromptSubmit",
        {"prompt": "go"},
        sometimes=("session_title",),
        blocking="drops the prompt",
        output={**_CONTEXT, "sessionTitle": str, "suppressOriginalPrompt": bool},
        timeout=30,
        **_PROMPT,
    ),
    Event(
        "UserPromptExpansion",
        {
            "expansion_type": "slash_command",
            "command_name": "review",
            "command_args": "",
            "command_source": "projectSettings",
            "prompt": "/review",
        },
        matches="command_name",
        blocking="drops the command",
        output={**_CONTEXT, "suppressOriginalPrompt": bool},
        **_PROMPT,
    ),
    Event(
        "PreToolUse",
        _CALL,
        sometimes=("mcp_server",),
        blocking="refuses the call",
        output={
            **_CONTEXT,
            "permissionDecision": Literal["allow", "deny", "ask", "defer"],
            "permissionDecisionReason": str,
            "updatedInput": Object,
        },
        can_end_turn=True,
        guards=True,
        **_TOOL,
        **_IN_THE_LOOP,
    ),
    Event(
        "PermissionRequest",
        {"tool_name": "Bash", "tool_input": {}, "permission_suggestions": []},
        sometimes=("mcp_server",),
        output={
            "decision!": {
                "behavior!": Literal["allow", "deny"],
                "updatedInput": Object,
                "updatedPermissions": list,
                "message": str,
                "interrupt": bool,
            }
        },
        guards=True,
        types=HANDLER_TYPES,
        **_TOOL,
    ),
    Event(
        "PermissionDenied",
        {**_CALL, "reason": "Blocked by classifier"},
        context=3,
        matches="tool_name",
        output={"retry": bool},
        types=HANDLER_TYPES,
        known="documented",
    ),
    Event(
        "PostToolUse",
        {**_CALL, "tool_response": {}, "duration_ms": 5},
        sometimes=("mcp_server",),
        blocking="adds the reason to the result",
        output={**_CONTEXT, "classifierContext": str, "updatedToolOutput": Any, "updatedMCPToolOutput": Any},
        can_end_turn=True,
        **_TOOL,
        **_IN_THE_LOOP,
    ),
    Event(
        "PostToolUseFailure",
        {**_CALL, "error": "Exit code 1", "is_interrupt": False, "duration_ms": 5},
        sometimes=("mcp_server",),
        blocking="adds the reason to the error",
        output=_CONTEXT,
        **_TOOL,
        **_IN_THE_LOOP,
    ),
    Event(
        "PostToolBatch",
        {"tool_calls": []},
        context=3,
        blocking="ends the turn",
        reason_to="user",
        output=_CONTEXT,
        can_end_turn=True,
        fails_closed=True,
        **_IN_THE_LOOP,
    ),
    Event(
        "MessageDisplay",
        {"turn_id": _ID, "message_id": _ID, "index": 0, "final": True, "delta": "Done."},
        output={"displayContent": str},
        timeout=10,
    ),
    Event("Stop", _STOP, blocking="makes the model go on", **_STOPPING),
    Event(
        "StopFailure",
        {"error": "unknown", "last_assistant_message": "API Error"},
        sometimes=("error_details",),
        matches="error",
    ),
    Event("SubagentStart", _AGENT, matches="agent_type", output=_CONTEXT, shows_messages=True),
    Event(
        "SubagentStop",
        {**_AGENT, **_STOP, "agent_transcript_path": ""},
        matches="agent_type",
        blocking="makes the subagent go on",
        **_STOPPING,
    ),
    Event(
        "TaskCreated",
        _TASK,
        sometimes=("teammate_name", "team_name"),
        blocking="deletes the task",
        reason_to="model",
        fails_closed=True,
        types=HANDLER_TYPES,
    ),
    Event(
        "TaskCompleted",
        _TASK,
        sometimes=("teammate_name", "team_name"),
        blocking="keeps the task open",
        reason_to="model",
        types=HANDLER_TYPES,
    ),
    Event("CwdChanged", {"old_cwd": "", "new_cwd": ""}, output=_WATCH, shows_messages=True),
    Event(
        "PreCompact",
        {"trigger": "manual", "custom_instructions": None},
        matches="trigger",
        values=("manual", "auto"),
        blocking="skips the compaction",
        reason_to="user",
        stdout_to="model",
        fails_closed=True,
    ),
    Event(
        "PostCompact",
        {"trigger": "manual", "compact_summary": "Done."},
        matches="trigger",
        values=("manual", "auto"),
    ),
    Event(
        "PreModelSwitch",
        _SWITCH,
        matches="to_model",
        blocking="keeps the model",
        reason_to="user",
        output={"permissionDecision": str, "permissionDecisionReason": str},  # only `deny` was measured
        shows_messages=True,
        fails_closed=True,
    ),
    Event(
        "PostModelSwitch",
        _SWITCH,
        matches="to_model",
        stdout_to="model",
        output=_CONTEXT,
        shows_messages=True,
    ),
    Event(
        "Elicitation",
        {"mcp_server_name": "db", "message": "Who are you?", "mode": "form", "requested_schema": {}},
        sometimes=("url", "elicitation_id"),
        matches="mcp_server_name",
        blocking="declines the request",
        output=_ANSWER,
        fails_closed=True,
    ),
    Event(
        "ElicitationResult",
        {"mcp_server_name": "db", "mode": "form", "action": "cancel"},
        sometimes=("content", "elicitation_id"),
        matches="mcp_server_name",
        blocking="turns the answer into a decline",
        output=_ANSWER,
        fails_closed=True,
    ),
    Event(
        "SessionEnd",
        {"reason": "other"},
        matches="reason",
        values=("clear", "resume", "logout", "prompt_input_exit", "other"),
        timeout=1.5,
    ),
    Event(
        "Notification",
        {"message": "Claude needs your permission", "notification_type": "permission_prompt"},
        sometimes=("title",),
        matches="notification_type",
        output=_CONTEXT,
        drops_context=True,
    ),
    Event(
        "TeammateIdle",
        {"teammate_name": "researcher", "team_name": "team"},
        context=2,
        blocking="makes the teammate go on",
        reason_to="model",
        can_end_turn=True,
        known="documented",
        **_IN_THE_LOOP,
    ),
    Event(
        "ConfigChange",
        {"source": "project_settings", "file_path": ".claude/settings.json"},
        matches="source",
        values=("user_settings", "project_settings", "local_settings", "policy_settings", "skills"),
        blocking="keeps the old settings",
    ),
    Event(
        "FileChanged",
        {"file_path": ".env", "event": "change"},
        matches="file_path",
        output=_WATCH,
        shows_messages=True,
    ),
    Event(
        "DirectoryAdded",
        {"directory": ".", "source": "slash_command"},
        matches="source",
        values=("slash_command", "register_repo_root"),
        known="documented",
    ),
    Event(
        "WorktreeCreate",
        {"name": "feature"},
        blocking="makes no worktree",
        reason_to="user",
        output={"worktreePath": str},
    ),
    Event("WorktreeRemove", {"worktree_path": ".claude/worktrees/feature"}),
    Event("Interrupt", {}, output={}, known="named"),
    Event(
        "PreSkillShellCommand",
        {**_CALL, "command_name": "review", "command_source": "projectSettings", "invoked_by": "user"},
        context=3,
        matches="tool_name",
        blocking="refuses a command that a skill embeds",
        reason_to="model",
        output={},
        guards=True,
    ),
)
EVENTS = {event.name: event for event in _ALL}


def event_named(name: str) -> Event:
    """An unknown name gives an event that sends the common fields and obeys nothing."""
    return EVENTS.get(name) or Event(name, {}, known="named")
