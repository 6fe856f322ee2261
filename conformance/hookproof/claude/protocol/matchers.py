"""Which handlers an event reaches, and why it misses the others."""

import posixpath
import re
from collections.abc import Hashable, Iterable
from functools import lru_cache

from hookproof.claude.protocol.events import event_named
from hookproof.claude.protocol.handlers import Handler
from hookproof.claude.protocol.schema import Object
from hookproof.claude.protocol.sources import COMPONENT_LAYERS
from hookproof.claude.protocol.tools import tool_named
from hookproof.util.lazy_pattern import lazy_pattern
from hookproof.util.patterns import search

_NAMES = lazy_pattern(r"[A-Za-z0-9_|, -]+")
_STRICT_NAMES = lazy_pattern(r"[A-Za-z0-9_|]+")
_STRICT_EVENTS = ("FileChanged", "StopFailure")


def matches_all(matcher: str | None) -> bool:
    return matcher in (None, "", "*")


def exact_names(matcher: str, event: str = "PreToolUse") -> list[str] | None:
    """The names of a matcher that is a plain list. None if Claude Code takes it for a regular expression."""
    if (_STRICT_NAMES if event in _STRICT_EVENTS else _NAMES).fullmatch(matcher):
        return [name.strip() for name in re.split("[|,]", matcher) if name.strip()]
    return None


@lru_cache(maxsize=1024)
def _syntax_error(pattern: str) -> str | None:
    from regress import Regex, RegressError

    try:
        Regex(pattern)
    except (RegressError, UnicodeError) as error:
        return str(error)
    return None


def regex_error(matcher: str | None, event: str = "PreToolUse") -> str | None:
    """Why JavaScript rejects the matcher, which then matches nothing."""
    if not matcher or matches_all(matcher) or exact_names(matcher, event) is not None:
        return None
    return _syntax_error(matcher)


def matches(matcher: str | None, value: str, event: str = "PreToolUse") -> bool:
    known = event_named(event)
    if not matcher or matches_all(matcher) or known.matches is None:
        return True
    former = tool_named(value).former_name if known.is_about_a_tool else None
    values = [posixpath.basename(value) if event == "FileChanged" else value, *filter(None, [former])]
    if (names := exact_names(matcher, event)) is not None:
        return any(one in names for one in values)
    if _syntax_error(matcher):
        return False
    return any(search(matcher, one, "javascript", f"the {event} matcher") for one in values)


def why_not(handler: Handler, payload: Object, root: str, home: str) -> str | None:
    """Why this payload does not reach the handler, or None if it does."""
    event = event_named(payload["hook_event_name"])
    if handler.dead:
        return f"it is not loaded: {handler.dead}"
    if handler.event != event.name:
        return f"it is for {handler.event}"
    value = payload.get(event.matches or "")
    if isinstance(value, str) and value and not matches(handler.matcher, value, event.name):
        if error := regex_error(handler.matcher, event.name):
            return f"its matcher `{handler.matcher}` is no JavaScript regular expression: {error}"
        return f"its matcher `{handler.matcher}` does not match `{value}`"
    if handler.condition is None:
        return None
    if not event.is_about_a_tool:
        return f"a handler with an `if` never runs on {event.name}"
    from hookproof.claude.protocol.conditions import holds

    if holds(handler.condition, payload, root, home):
        return None
    return f"its `if`, `{handler.condition}`, does not match the call"


def select(
    handlers: Iterable[Handler], payload: Object, root: str, home: str
) -> tuple[list[Handler], list[tuple[Handler, str]]]:
    """The handlers that run, and the event's other handlers, each with the reason that it does not."""
    running: dict[Hashable, Handler] = {}
    missed = []
    for handler in handlers:
        if handler.event != payload["hook_event_name"]:
            continue
        if reason := why_not(handler, payload, root, home):
            missed.append((handler, reason))
            continue
        if twin := running.get(key := identity(handler)):
            missed.append((twin, "a later, identical handler runs in its place"))
        running[key] = handler
    return list(running.values()), missed


def identity(handler: Handler) -> Hashable:
    """Of matching handlers that share this, only the last runs, whatever their time-outs and flags."""
    owner = handler.file if handler.layer in COMPONENT_LAYERS else handler.plugin and handler.plugin.root
    what = (handler.command, str(handler.args)) if handler.type == "command" else handler.name
    return owner, handler.type, what, handler.condition, str(handler.keys.get("input"))
