"""The languages that can be broken, and how to tell them apart."""

import os
import re
from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import Literal

from hookproof.conform.mutation.breaks import Break
from hookproof.conform.mutation.givens import Givens
from hookproof.util.shebang import read_shebang

LanguageName = Literal["shell", "python", "javascript"]

_PROGRAMS: dict[LanguageName, str] = {
    "shell": r"(ba|da|z|a)?sh",
    "python": r"python[\d.]*|uv",
    "javascript": r"node|bun|deno",
}
_SUFFIXES: dict[LanguageName, tuple[str, ...]] = {
    "shell": (".sh", ".bash", ".zsh"),
    "python": (".py",),
    "javascript": (".js", ".mjs", ".cjs"),
}
_GIVES_CODE = re.compile(r"-[a-zA-Z]*c|-e|-p|--eval")


def of_program(program: str) -> LanguageName | None:
    name = os.path.basename(program)
    return next((language for language in _PROGRAMS if re.fullmatch(_PROGRAMS[language], name)), None)


def of_file(name: str, data: bytes, starters: Sequence[str] = ()) -> LanguageName | None:
    """By its `#!` line, its suffix or, if it has neither, the programs that start it."""
    if name.endswith((".ts", ".mts", ".tsx")):  # node runs these, but our parser cannot read them
        return None
    if words := read_shebang(data):
        return of_program(words[0])
    if suffix := os.path.splitext(name)[1]:
        return next((language for language in _SUFFIXES if suffix in _SUFFIXES[language]), None)
    return next(filter(None, map(of_program, starters)), None)


def inline_argument(arguments: Sequence[str]) -> int | None:
    """Which of an interpreter's arguments is code."""
    for index, word in enumerate(arguments[:-1]):
        if not word.startswith("-"):
            break
        if _GIVES_CODE.fullmatch(word) and not arguments[index + 1].startswith("-"):
            return index + 1
    return None


def breaks_in(code: bytes, language: LanguageName, sent: frozenset[str] | None) -> Iterator[Break]:
    """In the order of the text. Each gives other code than the rest do, and code that still parses."""
    reader = import_module(f"{__package__}.{language}_breaks")
    seen, errors = {code}, reader.errors(code)
    found: list[Break] = list(reader.breaks(code, Givens(sent)))
    for one in sorted(found, key=lambda one: one.at):
        broken = one.applied(code)
        if broken not in seen and reader.errors(broken) <= errors:
            seen.add(broken)
            yield one
