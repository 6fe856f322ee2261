"""Write a case as TOML in the style of the suites: dotted keys, and nothing that a terminal would hide."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

_BYTES = re.compile("([\udc80-\udcff]+)")
_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}


def case_file(case: Mapping[str, Any]) -> str:
    return "\n".join(["[[case]]", *_lines("", case), ""])


def _lines(prefix: str, table: Mapping[str, Any]) -> Iterator[str]:
    for key, value in table.items():
        name = prefix + (key if re.fullmatch(r"\w+", key, re.ASCII) else _string(key))
        if isinstance(value, Mapping):
            yield from _lines(f"{name}.", value)
        else:
            yield f"{name} = {str(value).lower() if isinstance(value, bool) else _content(value)}"


def _content(text: str) -> str:
    pieces = [(_hex if index % 2 else _string)(piece) for index, piece in enumerate(_BYTES.split(text))]
    return pieces[0] if len(pieces) == 1 else f"[{', '.join(pieces)}]"


def _hex(text: str) -> str:
    return '{ hex = "' + text.encode(errors="surrogateescape").hex() + '" }'


def _string(text: str) -> str:
    if text.isprintable() and "'" not in text and ('"' in text or "\\" in text):
        return f"'{text}'"
    return '"' + "".join(map(_character, text)) + '"'


def _character(character: str) -> str:
    if character in _ESCAPES or character.isprintable():
        return _ESCAPES.get(character, character)
    return f"\\u{ord(character):04x}" if character <= "\uffff" else f"\\U{ord(character):08x}"
