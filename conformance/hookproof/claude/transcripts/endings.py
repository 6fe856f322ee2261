"""Tell from a tool's result how far the call got, and who stopped it."""

import re
from typing import Literal

from hookproof.claude.transcripts.lines import Block, Line

CallEnding = Literal[
    "succeeded",
    "failed",
    "blocked",  # by a PreToolUse hook
    "probably-blocked",
    "refused",  # by the user, a permission rule or a mode
    "not-hooked",  # it was invalid or cancelled, and no hook heard of it
]

HOOK_ERROR = re.compile(
    r"PreToolUse:\S+ hook error: |Hook PreToolUse:\S+ denied|\S+ operation blocked by hook:"
)
_REFUSAL = re.compile(
    r"Permission (to|for) |The user doesn't want to proceed|\[Request interrupted by user"
    r"|Claude requested permissions|This command requires approval"
)
_NOT_HOOKED = ("<tool_use_error>", "The user doesn't want to take this action right now")


def ending_of(line: Line, result: Block) -> CallEnding:
    if not result.is_error:
        return "succeeded"
    text, permission = result.result, line.permission_decision
    if permission and permission.decision == "accept":
        return "failed"
    if HOOK_ERROR.match(text):
        return "blocked"
    if permission:
        is_a_hooks = permission.source == "hook" and permission.reason_code in (None, "hook:PreToolUse")
        return "blocked" if is_a_hooks else "refused"
    if text.startswith(_NOT_HOOKED):
        return "not-hooked"
    if _REFUSAL.match(text):
        return "refused"
    # Before `permissionDecision`, a hook's `deny` left nothing but its reason.
    if line.tool_denial_kind == "permission-rule":
        return "probably-blocked"
    return "refused" if line.tool_denial_kind else "failed"
