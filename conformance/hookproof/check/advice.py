"""Advice that depends on the event. The rules and the trials both give it."""

from hookproof.claude.protocol.events import AFTER_A_TOOL, STOPS, Event


def how_to_block(event: Event) -> str:
    if event.name == "PreToolUse":
        return "Exit 2 with the reason on stderr, or answer `deny` as the `permissionDecision`."
    if event.name == "PermissionRequest":
        return 'Answer `"decision": {"behavior": "deny"}` in `hookSpecificOutput`.'
    if event.name in STOPS:
        return 'To keep the agent working, exit 2, or answer `{"decision": "block", "reason": "..."}`.'
    if event.name in AFTER_A_TOOL:
        return "To prevent a call, guard it on PreToolUse. Here exit 2 can only react to it."
    if event.blocking:
        return f"Exit 2 with the reason on stderr: Claude Code then {event.blocking}."
    return f"Nothing can stop {event.name}. Exit 0, or move the check to an event that can be blocked."


def how_to_be_heard(event: Event) -> str:
    if event.stdout_to == "model":
        return "Print it on stdout and exit 0: the model then reads it."
    if event.name in STOPS:
        return "Answer `systemMessage` to tell the user. To tell the model, block with it as the reason."
    if "additionalContext" in (event.output or ()):
        return "Answer `additionalContext` in `hookSpecificOutput`, which the model reads."
    if event.shows_messages:
        return "Answer `systemMessage`, which the user sees."
    return f"Nobody reads what a {event.name} hook prints. Write it to a file."
