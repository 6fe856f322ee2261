"""The secrets that this process knows of, and where they stand in a text.

There is one list for the whole process, so that no output has to be handed it: `text.printable`
masks whatever passes through it, and `text.clip` never cuts a secret in two. JSON takes `masked_data`.
"""

import os
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from hookproof.util.lazy_pattern import lazy_pattern

MASK = "***"
Span = tuple[int, int]

_ALPHANUMERIC = lazy_pattern("[A-Za-z0-9]+")
_AFTER_AN_ESCAPE_OR_FLAG = lazy_pattern(r"(?:\\[nrt]|%[0-9A-F]{2}| -[A-Za-z])([A-Za-z0-9]+)")
_LONG_RUN = lazy_pattern("[A-Za-z0-9]{16,}")
_ELLIPSIS = lazy_pattern(r"\.{3,}|…")
_SHORTEST_END = 4  # of a secret, beside an ellipsis
_SHORTEST_PIECE = 12  # of a token, anywhere
_LONGEST_ESCAPE = 16
_NAME = lazy_pattern("[A-Za-z_-]+")
_NAMING_KEYS = ("event", "type", "layer", "state", "decision")


def tokens_in(text: str) -> list[str]:
    """The runs of letters and digits that look random."""
    return [run for run in _LONG_RUN.findall(text) if re.search(r"[0-9][A-Za-z]|[A-Za-z][0-9]{6}", run)]


class Secret:
    def __init__(self, value: str) -> None:
        self.value = value
        self._tokens = tokens_in(value)
        self.never_escaped = max(_ALPHANUMERIC.findall(value), key=len, default="")

    def spans(self, text: str, cuts: list[Span]) -> Iterator[Span]:
        if self.never_escaped in text:  # most secrets are never seen, and need no pattern
            yield from (found.span() for found in self._pattern.finditer(text))
        for token in self._tokens:
            yield from _pieces(token, text)
        for cut in cuts:
            yield from self._ends_beside(cut, text)

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        pattern = "".join(map(_spellings, re.findall(r"\s+|.", self.value)))
        if len(self.value) < 8 and self.value.isalpha():  # `pass` is not in `passed`
            pattern = rf"(?:(?<![A-Za-z])|(?<=\\[nrt])){pattern}(?![A-Za-z])"
        return re.compile(pattern)

    def _ends_beside(self, cut: Span, text: str) -> Iterator[Span]:
        """What is left of it where somebody else, such as pytest, has shortened a text."""
        start, end = cut
        before = text[max(0, start - len(self.value)) : start]
        after = text[end : end + len(self.value)]
        if self.value[:_SHORTEST_END] not in before and self.value[-_SHORTEST_END:] not in after:
            return
        for length in range(_SHORTEST_END, len(self.value)):
            if before.endswith(self.value[:length]):
                yield start - length, start
            if after.startswith(self.value[-length:]):
                yield end, end + length


def _spellings(part: str) -> str:
    """A pattern for one character or one run of blanks, as JSON, Python, a shell, a URL or HTML writes it."""
    if _ALPHANUMERIC.match(part):
        return part
    if part.isspace():
        return rf"(?:\s|\\{{1,4}}[nrt ]|%20|%0[9AD]|\+){{1,{2 * len(part)}}}"
    import html

    data = part.encode(errors="replace")
    units = part.encode("utf-16-be", "replace").hex(" ", 2).split()
    escapes = [
        "".join(rf"\\{{1,4}}u{unit}" for unit in units),
        "".join(rf"(?:%{byte:02x}|\\x{byte:02x}|\\{byte:03o})" for byte in data),
        re.escape(html.escape(part)),
    ]
    if part == "'":
        escapes += [r"'\\{1,4}''", r"""'\\?"'\\?"'"""]
    return rf"(?:(?i:{'|'.join(escapes)})|\\{{0,7}}{re.escape(part)})"


def _pieces(token: str, text: str) -> Iterator[Span]:
    """Every piece that is long enough holds one whole block of the token, and is grown from that."""
    block = _SHORTEST_PIECE // 2
    for offset in range(0, len(token) - block + 1, block):
        for at in _places(token[offset : offset + block], text):
            start = at - _in_common(token[:offset][::-1], text[max(0, at - offset) : at][::-1])
            end = at + _in_common(token[offset:], text[at : at + len(token)])
            if end - start >= _SHORTEST_PIECE:
                yield start, end


def _in_common(one: str, other: str) -> int:
    return len(os.path.commonprefix([one, other]))  # noqa: RUF071 (texts, not paths)


def _places(part: str, text: str) -> Iterator[int]:
    at = text.find(part)
    while at >= 0:
        yield at
        at = text.find(part, at + len(part))


# Both are replaced and never changed, since other threads may be reading them.
_secrets: dict[str, Secret] = {}
_spared = frozenset({"hookproof test", "hook-tests", "<root>", "<home>", "<plugin>"})


_indexed: dict[str, dict[str, Secret]] = {}  # by their longest run of letters and digits
_longest_indexed = 0


def hide(values: Iterable[str]) -> None:
    global _secrets
    _secrets = {value: Secret(value) for value in values} | _secrets


def hide_among_thousands(value: str) -> None:
    """It costs other texts no time. In return it is found only whole, and where no letter touches it."""
    global _longest_indexed
    secret = Secret(value)
    _indexed.setdefault(secret.never_escaped, {}).setdefault(value, secret)
    _longest_indexed = max(_longest_indexed, len(value))


def spare(ids: Iterable[str]) -> None:
    """Leave these whole, even where a secret is part of one."""
    global _spared
    _spared |= {name for name in ids if _spans(name)}


def _spans(text: str) -> list[Span]:
    """In order, with those that overlap joined."""
    secrets = [*_secrets.values(), *_indexed_in(text)]
    if not secrets:
        return []
    cuts = [found.span() for found in _ELLIPSIS.finditer(text)]
    spans = {span for secret in secrets for span in secret.spans(text, cuts)}
    spared = [(at, at + len(name)) for name in _spared for at in _places(name, text)]
    joined: list[Span] = []
    for start, end in sorted(spans):
        if any(first <= start and end <= last for first, last in spared):
            continue
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined


def _indexed_in(text: str) -> list[Secret]:
    if not _indexed:
        return []
    runs = {*_ALPHANUMERIC.findall(text), *_AFTER_AN_ESCAPE_OR_FLAG.findall(text)}
    return [secret for run in runs & _indexed.keys() for secret in list(_indexed[run].values())]


def masked(text: str) -> str:
    kept, position = [], 0
    for start, end in _spans(text):
        kept.append(text[position:start])
        position = end
    return MASK.join([*kept, text[position:]])


def masked_data(value: Any) -> Any:
    """A JSON value with its texts masked. A password such as `user` leaves the format's own names alone."""
    if isinstance(value, dict):
        return dict(_masked_member(key, member) for key, member in value.items())
    if isinstance(value, list | tuple):
        return [masked_data(item) for item in value]
    return masked(value) if isinstance(value, str) else value


def _masked_member(key: str, member: Any) -> tuple[str, Any]:
    if key in _NAMING_KEYS and _NAME.fullmatch(str(member)):
        return key, member
    return key if _NAME.fullmatch(key) else masked(key), masked_data(member)


def safe_cut(text: str, limit: int) -> int:
    """The limit, or the start of the secret that a cut there would split."""
    reach = _LONGEST_ESCAPE * max([_longest_indexed, *map(len, _secrets)])
    offset = max(0, limit - reach)
    for start, end in _spans(text[offset : limit + reach]):
        if start < limit - offset < end:
            return offset + start
    return limit
