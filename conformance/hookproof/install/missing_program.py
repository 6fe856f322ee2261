"""Find a program that the Stop gate's COMMAND needs and this machine lacks, without running anything."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from itertools import dropwhile, groupby
from pathlib import Path

_SEPARATORS = ("&&", ";", "|")
_ASSIGNMENT = re.compile(r"\w+=")
_SHELL_SYNTAX = re.compile(r"^[-~!]|[$`*?<>(){}\[]")
_HARMLESS_BUILTINS = (":", "echo", "exit", "false", "printf", "set", "test", "true", "umask", "ulimit")
# After one of these, only a run can tell where programs are looked for, or whether they are needed.
_UNFORESEEABLE = (
    *(".", "alias", "cd", "eval", "export", "pushd", "source", "trap", "unset"),
    *("case", "command", "exec", "for", "hash", "if", "time", "type", "until", "while"),
)


def why_unstartable(words: Sequence[str], root: Path) -> str | None:
    """Nothing if it can be started, or if that cannot be told."""
    is_a_line = len(words) == 1 and not os.path.exists(root / words[0])
    commands = _commands_in(words[0]) if is_a_line else [list(words)]
    for position, program in enumerate(_programs_of(commands)):
        may_be_built_first = position > 0 and "/" in program
        if not may_be_built_first and (lack := _lack(program, root)):
            return lack
    return None


def _commands_in(line: str) -> list[list[str]]:
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        groups = groupby(list(lexer), key=_SEPARATORS.__contains__)
    except ValueError:  # an open quote
        return []
    return [list(words) for is_separator, words in groups if not is_separator]


def _programs_of(commands: list[list[str]]) -> Iterator[str]:
    for words in commands:
        if "||" in words or any(word.startswith("PATH=") for word in words):
            return
        program = next(dropwhile(_only_sets_a_variable, words), ":")
        if program in _HARMLESS_BUILTINS:
            continue
        if program in _UNFORESEEABLE or _SHELL_SYNTAX.search(program):
            return
        yield program


def _only_sets_a_variable(word: str) -> bool:
    return word == "env" or bool(_ASSIGNMENT.match(word))


def _lack(program: str, root: Path) -> str | None:
    if "/" not in program:
        folders = [os.path.join(root, folder) for folder in os.get_exec_path()]
        is_found = shutil.which(program, path=os.pathsep.join(folders))
        return None if is_found else f"`{program}` is not on the PATH"
    if not os.path.exists(root / program):
        return f"`{program}` does not exist"
    return None if shutil.which(os.path.abspath(root / program)) else f"`{program}` is not executable"
