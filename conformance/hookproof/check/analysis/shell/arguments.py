"""The words that a utility is given."""

import re

from hookproof.check.analysis import disk
from hookproof.check.analysis.flow import Flow
from hookproof.check.facts import values
from hookproof.check.facts.values import Unknown, Value

_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\\": "\\"}


def is_flag(word: Value) -> bool:
    return isinstance(word, str) and word.startswith("-") and word != "-"


def flag_letters(words: list[Value]) -> str:
    """Of the short flags."""
    flags = [str(word) for word in words if is_flag(word)]
    return "".join(flag[1:] for flag in flags if not flag.startswith("--"))


def operands(words: list[Value]) -> list[Value]:
    return [word for word in words if not is_flag(word)]


def unescape(value: Value) -> Value:
    """As printf and `echo -e` do."""
    return values.concat(*map(_unescape_part, values.parts(value)))


def _unescape_part(part: Value) -> Value:
    return re.sub(r"\\([ntr\\])", lambda found: _ESCAPES[found[1]], part) if isinstance(part, str) else part


def read_input(flow: Flow, files: list[Value]) -> Value:
    """The content of these files, or of stdin."""
    contents: list[Value] = []
    for file in files or ["-"]:
        if file == "-" or disk.descriptor(flow, file) == 0:
            contents.append(flow.read())
        else:
            disk.read_data(flow, file)
            contents.append(Unknown(values.fields(file), lines=True))
    return contents[0] if len(contents) == 1 else values.made_from(*contents)
