"""Change one value in a valid JSON text. Every other byte stays, and new text follows the file's layout."""

import json
import re
from difflib import unified_diff as _unified_diff
from typing import Any

from hookproof.util.json_spans import JsonPath, Span, json_spans
from hookproof.util.text import printable

_INDENT = re.compile(r"[ \t]*")
_FIRST_INDENT = re.compile(r"\n([ \t]+)\S")


def insert(text: str, path: JsonPath, value: Any) -> str:
    """Add a last member to an object, or a last item to an array, where the index is ignored."""
    holder, siblings = _find(text, path[:-1]), _children(text, path[:-1])
    key = path[-1] if text[holder.start] == "{" else None
    if not siblings:
        return replace(text, path[:-1], [value] if key is None else {key: value})
    last = siblings[-1]
    lead = text[len(text[: last.key].rstrip()) : last.key]
    lead = lead[lead.rfind("\n") + 1 :]
    if text.endswith(f"\n{lead}", 0, last.key):
        new = _newline(text) + lead + _render(text, key, value, lead)
    else:
        new = lead + _render(text, key, value, None)
    return f"{text[: last.end]},{new}{text[last.end :]}"


def replace(text: str, path: JsonPath, value: Any) -> str:
    span = _find(text, path)
    on_one_line = bool(path) and "\n" not in text.strip()
    indent = None if on_one_line else _match(_INDENT, text, text.rfind("\n", 0, span.key) + 1)
    return text[: span.start] + _render(text, None, value, indent) + text[span.end :]


def delete(text: str, path: JsonPath) -> str:
    holder, siblings, span = _find(text, path[:-1]), _children(text, path[:-1]), _find(text, path)
    if len(siblings) == 1:
        return text[: holder.start + 1] + text[holder.end - 1 :]
    if index := siblings.index(span):
        return text[: siblings[index - 1].end] + text[span.end :]
    return text[: span.key] + text[siblings[1].key :]


def unified_diff(name: str, old: str | None, new: str | None) -> str:
    """A diff that is safe to print. None is a file that does not exist."""
    before, after = (re.findall(r"(?!\Z)(.*?)(?:\r?\n|\Z)", text or "") for text in (old, new))
    old_name = "/dev/null" if old is None else f"a/{name}"
    new_name = "/dev/null" if new is None else f"b/{name}"
    return printable("\n".join(_unified_diff(before, after, old_name, new_name, lineterm="")))


def _find(text: str, path: JsonPath) -> Span:
    """Of equal keys the last counts."""
    return dict(json_spans(text))[path]


def _children(text: str, path: JsonPath) -> list[Span]:
    holder = _find(text, path)
    return [span for child, span in json_spans(text) if child[:-1] == path and span.key > holder.start]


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
