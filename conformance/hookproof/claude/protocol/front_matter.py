"""Find the front matter of a skill or an agent, and read it as Claude Code does."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from msgspec import Struct

from hookproof.claude.protocol.schema import Object
from hookproof.util.json_spans import JsonPath, Span
from hookproof.util.lazy_pattern import lazy_pattern

if TYPE_CHECKING:
    from hookproof.claude.protocol.yaml_reader import YamlDocument

_FENCE = "---"
_MOST_CHARACTERS = 65_536
_OPENING = lazy_pattern(r"\ufeff?---[ \t\r]*\n")
# What its author takes for front matter: it may follow blank lines or a comment, and ends at a line's start.
_MEANT_OPENING = lazy_pattern(r"\ufeff?\s*+(?:<!--.*?-->\s*+)?---[^\n]*\n", re.DOTALL)
_MEANT_CLOSING = lazy_pattern(r"^---", re.MULTILINE)
_HOOKS_BLOCK = lazy_pattern(r"^hooks:.*\n(?:(?:[ \t-].*|#.*|\r?)\n)*+", re.MULTILINE)

_TOP_LEVEL_PAIR = lazy_pattern(r"^([A-Za-z_-]+):[ \t]+(\S[^\r\n]*)$", re.MULTILINE)
_NEEDS_QUOTES = lazy_pattern(r"[{}\[\]*&#!|>%@`]|: ")
# Quoted text, an anchor, a tag or a block; an alias; a table; a list that goes on; a comment.
_MAY_BE_SYNTAX = lazy_pattern(r"""^["'&!|>#]|^\*[\w-]+$|^\{[^}]*\}?$|^\[.*[^\]]$|^\[$|[ \t]#""")
_WHOLE_BEFORE_A_COMMENT = lazy_pattern(r"""("[^"]*"|'[^']*'|\[[^\]]*\])[ \t]+#""")
_LEADING_TABS = lazy_pattern(r"^\t+", re.MULTILINE)


class Unread(Struct, frozen=True):
    """Why Claude Code does not get all the keys that the author wrote."""

    cause: str
    line: int


class FrontMatter(Struct, frozen=True):
    keys: Object = {}  # what Claude Code gets
    meant_hooks: object = None  # if something is unread, the `hooks` as the author sees them
    spans: dict[JsonPath, Span] = {}
    unread: Unread | None = None


@lru_cache(maxsize=256)
def front_matter(text: str) -> FrontMatter:
    """Empty for a file that cannot have hooks. The result is shared: leave it as it is."""
    opening = _MEANT_OPENING.match(text)
    if not opening:
        return FrontMatter()
    closing = _MEANT_CLOSING.search(text, opening.end())
    start, end = opening.end(), closing.start() if closing else len(text)
    if text.find("hooks", start, end) < 0:
        return FrontMatter()
    block = _HOOKS_BLOCK.search(text, start, min(end, start + 2 * _MOST_CHARACTERS))
    found = _as_read(text, start, block.end() if block else start)
    if not found.unread or not block:
        return found
    meant = _parsed(text, block.start(), block.end())
    return FrontMatter(found.keys, meant.keys.get("hooks", {}), found.spans | meant.spans, found.unread)


def _as_read(text: str, start: int, end_of_the_hooks: int) -> FrontMatter:
    """Claude Code ends the front matter at the next three hyphens, even in the middle of a line."""
    if not _OPENING.match(text):
        return FrontMatter(unread=Unread("the front matter counts only if the first line is `---`", 1))
    end = text.find(_FENCE, start)
    if end < 0:
        return FrontMatter(unread=Unread("the front matter has no closing `---`", 1))
    if end - start > _MOST_CHARACTERS:
        return FrontMatter(unread=Unread(f"the front matter has over {_MOST_CHARACTERS:,} characters", 1))
    found = _parsed(text, start, end)
    is_in_a_line = bool(text[text.rfind("\n", 0, end) : end].strip())
    cuts_hooks_off = bool(text[end + len(_FENCE) : end_of_the_hooks].strip())
    if cuts_hooks_off or (is_in_a_line and found.unread):
        unread = Unread("`---` ends the front matter, even inside a line", _line_at(text, end))
        return FrontMatter(found.keys, None, found.spans, unread)
    return found


def _parsed(text: str, start: int, end: int) -> FrontMatter:
    """What is not YAML is tried again, with some values quoted."""
    from hookproof.claude.protocol.yaml_reader import YamlDocument, YamlError

    written = text[start:end]
    errors = []
    for attempt in _attempts(written):
        try:
            document = YamlDocument(attempt)
        except YamlError as error:
            errors.append(error)
            continue
        keys = document.value if isinstance(document.value, dict) else {}
        return FrontMatter(keys, spans=_spans(document, written, start))
    # A later try shows what is left to mend, unless its own quotes did the harm.
    latest = max(errors, key=lambda error: error.line)
    line = _line_at(text, start) + latest.line
    return FrontMatter(unread=Unread(f"the front matter is not YAML: {latest}", line))


def _attempts(written: str) -> Iterator[str]:
    """The first repair misses lines in CRLF. The second is left out if it could change a meaning."""
    yield written
    yield _repaired(written)
    unix = written.replace("\r\n", "\n")
    values = [pair[2] for pair in _TOP_LEVEL_PAIR.finditer(unix) if _needs_quotes(pair[2])]
    if not any(map(_may_be_syntax, values)):
        yield _repaired(unix)


def _repaired(written: str) -> str:
    spaced = _LEADING_TABS.sub(lambda tabs: "  " * len(tabs[0]), written)
    return _TOP_LEVEL_PAIR.sub(_quoted, spaced)


def _needs_quotes(value: str) -> bool:
    is_quoted = value[0] == value[-1] and value[0] in "\"'"
    return not is_quoted and bool(_NEEDS_QUOTES.search(value))


def _may_be_syntax(value: str) -> bool:
    return bool(_MAY_BE_SYNTAX.search(value)) and not _WHOLE_BEFORE_A_COMMENT.match(value)


def _quoted(pair: re.Match[str]) -> str:
    key, value = pair.groups()
    return f"{key}: {json.dumps(value, ensure_ascii=False)}" if _needs_quotes(value) else pair[0]


def _spans(document: "YamlDocument", written: str, start: int) -> dict[JsonPath, Span]:
    """A repair keeps each value in its line, but not always in its column."""
    line_starts = [0, *(found.end() for found in re.finditer("\r\n?|\n", written)), len(written) + 1]

    def offset(line: int, column: int) -> int:
        line = min(line, len(line_starts) - 2)
        return start + min(line_starts[line] + column, line_starts[line + 1] - 1)

    spans = {}
    for path, (key, node) in document.nodes.items():
        marks = (key.start_mark, node.start_mark, node.end_mark)
        spans[path] = Span(*(offset(mark.line, mark.column) for mark in marks))
    return spans


def _line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1
