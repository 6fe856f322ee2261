"""Check a text against a match, and describe how it differs."""

import json
import os
from collections.abc import Iterator
from typing import Any

from hookproof.cases.content import listed, spell_out
from hookproof.cases.expect import Match, Text
from hookproof.engine.results import Mismatch
from hookproof.util.masking import masked
from hookproof.util.patterns import search
from hookproof.util.text import clip, count, printable

_SHORT = 120


def mismatch(what: str, expected: str, observed: str, diff: str = "") -> Mismatch:
    what, expected, observed, diff = (printable(clip(text)) for text in (what, expected, observed, diff))
    return Mismatch(what, expected, observed, diff)


def sha256(text: str) -> str:
    import hashlib

    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()


def holds(wanted: Any, value: Any) -> bool:
    """Whether a JSON value has at least the wanted members, at every depth."""
    if isinstance(wanted, dict):
        return isinstance(value, dict) and all(
            key in value and holds(wanted[key], value[key]) for key in wanted
        )
    if isinstance(wanted, list):
        return isinstance(value, list) and len(wanted) == len(value) and all(map(holds, wanted, value))
    return bool(wanted == value) and isinstance(wanted, bool) == isinstance(value, bool)


def text_mismatches(what: str, wanted: Text | None, text: str) -> Iterator[Mismatch]:
    if wanted is None:
        return
    match = wanted if isinstance(wanted, Match) else Match(text=wanted)
    if match.text is not None and (exact := spell_out(match.text)) != text:
        long = "\n" in exact.rstrip("\n") or len(exact) > _SHORT
        yield mismatch(what, _quote(exact), _quote(text), _diff(masked(exact), masked(text)) if long else "")
    for condition in _unmet(what, match, text):
        yield mismatch(what, condition, _quote(text))


def _unmet(what: str, match: Match, text: str) -> Iterator[str]:
    yield from (f"to hold {_quote(part)}" for part in listed(match.has) if part not in text)
    yield from (f"not to hold {_quote(part)}" for part in listed(match.lacks) if part in text)
    for pattern in listed(match.matches):
        if not search(pattern, text, "python", f"a case's pattern for {what}"):
            yield f"to match /{pattern}/"
    if match.lines is not None and len(_lines(text)) != match.lines:
        yield count(match.lines, "line")
    if match.sha256 is not None and sha256(text) != match.sha256:
        yield f"SHA-256 {match.sha256}"
    if match.json is not None and not holds(match.json, _parsed(text)):
        yield f"JSON with {json.dumps(match.json, default=str)}"
    if match.json_lines is not None and not all(
        holds(match.json_lines, _parsed(one)) for one in _lines(text) or [""]
    ):
        yield f"lines of JSON with {json.dumps(match.json_lines, default=str)}"


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _quote(text: str) -> str:
    if not text:
        return "nothing"
    text = masked(text)
    quoted = json.dumps(text[:_SHORT], ensure_ascii=False)
    return quoted if len(text) <= _SHORT else f"{quoted}… ({len(text.encode(errors='replace')):,} bytes)"


def _diff(expected: str, observed: str) -> str:
    """A diff of the lines around the first difference; a whole one could take minutes."""
    import difflib

    same = len(os.path.commonprefix([expected, observed]))  # noqa: RUF071 (texts, not paths)
    first = max(0, expected.count("\n", 0, same) - 2)
    column = max(0, same - expected.rfind("\n", 0, same) - 60)

    def window(text: str) -> list[str]:
        lines = text.split("\n", first + 20)[first : first + 20]
        shown = [("…" if column else "") + clip(line[column:], _SHORT) for line in lines]
        if text.count("\n") >= first + 20:
            return shown
        return shown[:-1] if text.endswith("\n") else [*shown, "\\ no newline at the end"]

    if expected == observed:  # they differ only in a secret
        return ""
    body = list(difflib.unified_diff(window(expected), window(observed), lineterm=""))
    return "\n".join([f"--- expected, from line {first + 1}", "+++ observed", *body[3:]])
