"""Where each value stands in a JSON text, which need not be valid."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from hookproof.util.lazy_pattern import lazy_pattern

JsonPath = tuple[str | int, ...]

_STRING = r'"(?:[^"\\]|\\.)*+"?'
_COMMENT = r"//[^\n]*+|/\*.*?(?:\*/|\Z)"
_TOKEN = lazy_pattern(rf'{_STRING}|[\[\]{{}}]|[^\s\ufeff,:\[\]{{}}"]+', re.DOTALL)
_STRING_OR_COMMENT = lazy_pattern(rf"{_STRING}|({_COMMENT})", re.DOTALL)
_STRING_OR_LAST_COMMA = lazy_pattern(rf"{_STRING}|(,)(?=\s*+[\]}}])", re.DOTALL)
_DEEPEST = 12  # no value that matters to hooks lies deeper


class Span(NamedTuple):
    """Offsets into the text. The value runs from start to end; its name, if any, starts at `key`."""

    key: int
    start: int
    end: int


def without_extras(text: str) -> str:
    """With comments and trailing commas blanked out. Offsets and lines stay as they are."""
    for pattern in (_STRING_OR_COMMENT, _STRING_OR_LAST_COMMA):
        text = pattern.sub(lambda found: re.sub("[^\n]", " ", found[0]) if found[1] else found[0], text)
    return text


class _Open(Struct):
    """An object or array whose end has not come yet."""

    path: JsonPath
    key: int
    start: int
    items: int | None  # None in an object


def json_spans(text: str) -> Iterator[tuple[JsonPath, Span]]:
    """Every value, also those that a repeated key replaces. Each comes after those inside it."""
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
