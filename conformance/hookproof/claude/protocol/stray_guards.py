"""Find what Claude Code takes for a guard in the wrong place. It would rather drop a file than miss one."""

from collections.abc import Iterator
from typing import Any

from hookproof.claude.protocol.events import EVENTS, event_named
from hookproof.util.json_spans import JsonPath

_DEEPEST = 4  # levels below the top


def stray_guards(value: Any, path: JsonPath, depth: int = 1, in_an_event: bool = False) -> Iterator[JsonPath]:
    """The events that guard, and the matcher groups outside any event, in this value."""
    if depth > _DEEPEST:
        return
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from stray_guards(item, (*path, index), depth + 1, in_an_event)
    elif isinstance(value, dict):
        if not in_an_event and is_like_a_group(value):
            yield (*path, "hooks")
        for key, member in value.items():
            yield from stray_guards_at(key, member, path, depth + 1, in_an_event)


def stray_guards_at(
    key: str, member: Any, path: JsonPath, depth: int = 1, in_an_event: bool = False
) -> Iterator[JsonPath]:
    """The same for one member of the object at this path."""
    if event_named(key).guards and member not in (None, []):
        yield (*path, key)
    else:
        yield from stray_guards(member, (*path, key), depth, in_an_event or key in EVENTS)


def is_like_a_group(value: dict[str, Any]) -> bool:
    handlers = value.get("hooks")
    if isinstance(handlers, dict):
        return "type" in handlers
    return isinstance(handlers, list) and bool(handlers)
