"""The limits that a session's variables and settings put on Stop and SessionEnd hooks."""

import re
from collections.abc import Mapping

from msgspec.structs import replace

from hookproof.claude.protocol.events import EVENTS, STOP_CAP
from hookproof.claude.protocol.handlers import Handler

STOP_CAP_VARIABLE = "CLAUDE_CODE_STOP_HOOK_BLOCK_CAP"
BUDGET_VARIABLE = "CLAUDE_CODE_SESSIONEND_HOOKS_TIMEOUT_MS"
_LONGEST_BUDGET = 60.0  # seconds, unless the variable says more


def stop_cap(env: Mapping[str, str]) -> int | None:
    """How many blocks in a row Claude Code obeys. None if there is no end to it."""
    cap = _leading_number(env.get(STOP_CAP_VARIABLE, ""))
    if cap is None:
        return STOP_CAP
    return cap if cap > 0 else None


def within_the_budget(handlers: list[Handler], env: Mapping[str, str]) -> list[Handler]:
    """All SessionEnd handlers share one budget. A `timeout` raises it, unless that is a plugin's."""
    ending = [one for one in handlers if one.event == "SessionEnd" and not one.dead]
    milliseconds = _leading_number(env.get(BUDGET_VARIABLE, "")) or 0
    if milliseconds > 0:
        default = budget = milliseconds / 1000
    else:
        default = EVENTS["SessionEnd"].timeout
        asked = [one.stated_timeout or 0 for one in ending if not one.plugin]
        budget = min(max([default, *asked]), _LONGEST_BUDGET)

    def limited(handler: Handler) -> Handler:
        if handler.event != "SessionEnd" or handler.is_async:
            return handler
        return replace(handler, allowed_time=min(handler.stated_timeout or default, budget))

    return list(map(limited, handlers))


def _leading_number(text: str) -> int | None:
    """As JavaScript's parseInt reads it."""
    found = re.match(r"\s*([-+]?[0-9]{1,15})", text)
    return int(found[1]) if found else None
