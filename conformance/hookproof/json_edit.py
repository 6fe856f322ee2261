"""Change one value in a valid JSON text. Every other byte stays, and new text follows the file's layout."""

import json
import re
from collections.abc import Sequence
from difflib import unified_diff as _unified_diff
from typing import Any, NamedTuple

from hookproof.text import printable

Path = Sequence[str | int]

_BETWEEN = re.compile(r"[\ufeff \t\r\n,:]*")
_INDENT = re.compile(r"[ \t]*")
_FIRST_INDENT = re.compile(r"\n([ \t]+)\S")
_SKIPPER = json.JSONDecoder(parse_int=str)


class _Node(NamedTuple):
    key: str | int
    start: int  # of the key, in an object
    value: int
    end: int


def insert(text: str, path: Path, value: Any) -> str:
    """Add a last member to an object, or a last item to an array, where the index is ignored."""
    holder = _find(text, path[:-1])
    siblings = _children(text, holder)
    key = path[-1] if text[holder.value] == "{" else None
    if siblings:
        last = siblings[-1]
        lead = text[len(text[: last.start].rstrip()) : last.start]
        lead = lead[lead.rfind("\n") + 1 :]
        if text.endswith(f"\n{lead}", 0, last.start):
            new = _newline(text) + lead + _render(text, key, value, lead)
        else:
            new = lead + _render(text, key, value, None)
        return f"{text[: last.end]},{new}{text[last.end :]}"
    return replace(text, path[:-1], [value] if key is None else {key: value})


def replace(text: str, path: Path, value: Any) -> str:
    node = _find(text, path)
    on_one_line = bool(path) and "\n" not in text.strip()
    indent = None if on_one_line else _match(_INDENT, text, text.rfind("\n", 0, node.start) + 1)
    return text[: node.value] + _render(text, None, value, indent) + text[node.end :]


def delete(text: str, path: Path) -> str:
    holder, node = _find(text, path[:-1]), _find(text, path)
    siblings = _children(text, holder)
    if len(siblings) == 1:
        return text[: holder.value + 1] + text[holder.end - 1 :]
    if index := siblings.index(node):
        return text[: siblings[index - 1].end] + text[node.end :]
    return text[: node.start] + text[siblings[1].start :]


def unified_diff(name: str, old: str | None, new: str | None) -> str:
    """A diff that is safe to print. None is a file that does not exist."""
    before, after = (re.findall(r"(?!\Z)(.*?)(?:\r?\n|\Z)", text or "") for text in (old, new))
    names = ("/dev/null" if old is None else f"a/{name}", "/dev/null" if new is None else f"b/{name}")
    return printable("\n".join(_unified_diff(before, after, *names, lineterm="")))


def _find(text: str, path: Path) -> _Node:
    start = len(_match(_BETWEEN, text, 0))
    node = _Node(0, start, start, len(text.rstrip()))
    for step in path:
        node = {child.key: child for child in _children(text, node)}[step]  # of equal keys the last counts
    return node


def _children(text: str, holder: _Node) -> list[_Node]:
    children: list[_Node] = []
    end = holder.value + 1
    while (start := end + len(_match(_BETWEEN, text, end))) < holder.end - 1:
        key, value = len(children), start
        if text[holder.value] == "{":
            key, end = _SKIPPER.raw_decode(text, start)
            value = end + len(_match(_BETWEEN, text, end))
        end = _SKIPPER.raw_decode(text, value)[1]
        children.append(_Node(key, start, value, end))
    return children


def _render(text: str, key: str | int | None, value: Any, indent: str | None) -> str:
    """On one line, or with `indent` before each line but the first."""
    step = found[1] if (found := _FIRST_INDENT.search(text)) else "  "
    lines = json.dumps(value, ensure_ascii=False, indent=None if indent is None else step)
    label = "" if key is None else f"{json.dumps(key, ensure_ascii=False)}: "
    return label + lines.replace("\n", f"{_newline(text)}{indent}")


def _newline(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def _match(pattern: re.Pattern[str], text: str, start: int) -> str:
    found = pattern.match(text, start)
    return found[0] if found else ""
