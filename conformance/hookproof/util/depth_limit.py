"""A limit on the depth of data from outside, so that code which walks it may recurse."""

from typing import Any

MOST_LEVELS = 64


def is_too_deep(table: dict[str, Any]) -> bool:
    level: list[Any] = [table]
    for _ in range(MOST_LEVELS):
        members = (member for value in level for member in (value.values() if type(value) is dict else value))
        level = [member for member in members if type(member) in (dict, list)]
        if not level:
            return False
    return True
