"""Write a case as TOML in the style of the suites, with dotted keys."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from hookproof.cases.spelling import toml_key, toml_string

_BYTES = re.compile("([\udc80-\udcff]+)")


def case_file(case: Mapping[str, Any]) -> str:
    return "\n".join(["[[case]]", *_lines("", case), ""])


def _lines(prefix: str, table: Mapping[str, Any]) -> Iterator[str]:
    for key, value in table.items():
        name = prefix + toml_key(key)
        if isinstance(value, Mapping):
            yield from _lines(f"{name}.", value)
        else:
            yield f"{name} = {str(value).lower() if isinstance(value, bool) else _content(value)}"


def _content(text: str) -> str:
    pieces = [(_hex if index % 2 else toml_string)(piece) for index, piece in enumerate(_BYTES.split(text))]
    return pieces[0] if len(pieces) == 1 else f"[{', '.join(pieces)}]"


def _hex(text: str) -> str:
    return '{ hex = "' + text.encode(errors="surrogateescape").hex() + '" }'
