"""Write a case as TOML in the style of the suites, with nothing that a terminal would hide."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
_BYTES = re.compile("([\udc80-\udcff]+)")


def case_lines(case: Mapping[str, Any]) -> list[str]:
    """With dotted keys. TOML has no null, so one is left out."""
    return ["[[case]]", *_dotted("", case)]


def _dotted(prefix: str, table: Mapping[str, Any]) -> Iterator[str]:
    for key, value in table.items():
        name = prefix + _key(key)
        if isinstance(value, Mapping) and any(member is not None for member in value.values()):
            yield from _dotted(f"{name}.", value)
        elif value is not None:
            yield f"{name} = {_inline(value)}"


def _inline(value: Any) -> str:
    if isinstance(value, Mapping):
        members = [f"{_key(key)} = {_inline(member)}" for key, member in value.items() if member is not None]
        return f"{{ {', '.join(members)} }}" if members else "{}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(_inline(item) for item in value if item is not None)}]"
    return _string(value) if isinstance(value, str) else json.dumps(value)


def as_content(text: str) -> str | list[str | dict[str, str]]:
    """A file's content, with its bytes that are not UTF-8 in hex."""
    pieces: list[str | dict[str, str]] = []
    for index, piece in enumerate(_BYTES.split(text)):
        pieces.append({"hex": piece.encode(errors="surrogateescape").hex()} if index % 2 else piece)
    return pieces if len(pieces) > 1 else text


def _key(name: str) -> str:
    return name if re.fullmatch(r"[\w-]+", name, re.ASCII) else _string(name)


def _string(text: str) -> str:
    text.encode()  # raises for bytes that are not UTF-8, which no TOML string can hold
    if text.isprintable() and "'" not in text and ('"' in text or "\\" in text):
        return f"'{text}'"
    return '"' + "".join(map(_character, text)) + '"'


def _character(character: str) -> str:
    if character in _ESCAPES or character.isprintable():
        return _ESCAPES.get(character, character)
    return f"\\u{ord(character):04x}" if character <= "\uffff" else f"\\U{ord(character):08x}"
