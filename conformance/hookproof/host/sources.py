"""A file that declares hooks, and where in its text each value stands."""

import bisect
import json
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from hookproof.host.schema import JsonPath

Layer = Literal["managed", "user", "project", "local", "plugin", "skill", "agent"]

_STRING = r'"(?:[^"\\]|\\.)*+"?'
_COMMENT = r"//[^\n]*+|/\*.*?(?:\*/|\Z)"
_TOKEN = re.compile(rf'{_STRING}|[\[\]{{}}]|[^\s\ufeff,:\[\]{{}}"]+', re.DOTALL)
_STRING_OR_COMMENT = re.compile(rf"{_STRING}|({_COMMENT})", re.DOTALL)
_STRING_OR_LAST_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*+[\]}}])", re.DOTALL)
_FRONT_MATTER = re.compile(r"(\ufeff?---[ \t]*\r?\n.*?\n)---", re.DOTALL)
_HOOKS_BLOCK = re.compile(r"^hooks:.*\n(?:(?:[ \t#-].*|\r?)\n)*+", re.MULTILINE)
_DEEPEST = 12  # no value that matters to hooks lies deeper


class Span(NamedTuple):
    """Offsets into the text. The value runs from start to end; its name, if any, starts at `key`."""

    key: int
    start: int
    end: int


class Plugin(Struct, frozen=True):
    root: str
    name: str
    options: tuple[tuple[str, str | None], ...] = ()  # its userConfig, with the values that the user has set


class Source(Struct, frozen=True, dict=True):
    layer: Layer
    file: str
    text: str
    plugin: Plugin | None = None

    def __repr__(self) -> str:
        return f"Source({self.layer!r}, {self.file!r})"

    @cached_property
    def spans(self) -> dict[JsonPath, Span]:
        if self.layer in ("skill", "agent"):
            return _yaml_spans(front_matter_hooks(self.text))
        return dict(self.json_values)

    @cached_property
    def json_values(self) -> list[tuple[JsonPath, Span]]:
        """Every value, also those that a repeated key replaces. Each comes after those inside it."""
        return list(_json_spans(without_extras(self.text)))

    def line(self, path: JsonPath) -> int:
        """The line of this value, or of the nearest value around it."""
        while path and path not in self.spans:
            path = path[:-1]
        return bisect.bisect(self._line_starts, self.spans[path].key) if path else 1

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer("\n", self.text))]


def without_extras(text: str) -> str:
    """With comments and trailing commas blanked out. Offsets and lines stay as they are."""
    for pattern in (_STRING_OR_COMMENT, _STRING_OR_LAST_COMMA):
        text = pattern.sub(lambda found: re.sub("[^\n]", " ", found[0]) if found[1] else found[0], text)
    return text


def front_matter_hooks(text: str) -> str:
    """The `hooks` of a Markdown file's front matter, at its own offsets. The rest is often not YAML."""
    head = _FRONT_MATTER.match(text)
    block = head and _HOOKS_BLOCK.search(head[1])
    return re.sub("[^\n]", " ", text[: block.start()]) + block[0] if block else ""


class _Open(Struct):
    """An object or array whose end has not come yet."""

    path: JsonPath
    key: int
    start: int
    items: int | None  # None in an object


def _json_spans(text: str) -> Iterator[tuple[JsonPath, Span]]:
    stack: list[_Open] = []
    name: re.Match[str] | None = None
    for token in _TOKEN.finditer(text):
        if token[0] in "]}":
            if stack:
                closed = stack.pop()
                yield closed.path, Span(closed.key, closed.start, token.end())
            continue
        path: JsonPath = ()
        if stack and stack[-1].items is not None:
            path = (*stack[-1].path[:_DEEPEST], stack[-1].items)
            stack[-1].items += 1
        elif stack and name is None:
            name = token
            continue
        elif stack and name:
            path = (*stack[-1].path[:_DEEPEST], _unquoted(name[0]))
        key, name = (name or token).start(), None
        if token[0] in "[{":
            stack.append(_Open(path, key, token.start(), 0 if token[0] == "[" else None))
        else:
            yield path, Span(key, *token.span())


def _unquoted(token: str) -> str:
    try:
        return str(json.loads(token))
    except ValueError:
        return token


def _yaml_spans(text: str) -> dict[JsonPath, Span]:
    import yaml

    try:
        root = yaml.compose(text, yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError):
        return {}
    spans: dict[JsonPath, Span] = {}
    seen: set[int] = set()  # an alias repeats a node
    pending: list[tuple[JsonPath, Any, Any]] = [((), root, root)] if root else []
    while pending:
        path, key, node = pending.pop()
        spans[path] = Span(key.start_mark.index, node.start_mark.index, node.end_mark.index)
        if id(node) not in seen and isinstance(node, yaml.MappingNode):
            pending += [((*path, str(name.value)), name, value) for name, value in node.value]
        elif id(node) not in seen and isinstance(node, yaml.SequenceNode):
            pending += [((*path, index), item, item) for index, item in enumerate(node.value)]
        seen.add(id(node))
    return spans
