"""Whether a launch used what tells two cells apart: the shell that is /bin/sh, or the Python."""

import os
import re
import shlex
from itertools import zip_longest
from pathlib import Path

from hookproof.engine.proof import Proof
from hookproof.executor import tree
from hookproof.trials.reaction import Reaction
from hookproof.util.shebang import read_shebang

_ONLY_WORDS = re.compile(r"""(?:[\w./ "'=:,@+-]|\$\w|\$\{\w+\})+""")  # which every shell reads alike
_PYTHON = re.compile(r"python|uvx?$|pytest$")
_FIRST_LINE = 300  # bytes


def may_differ(seen: Reaction, there: Proof, here: Proof) -> bool:
    if any(may_differ(earlier, there, here) for earlier in seen.earlier):
        return True
    programs = _programs(seen)
    if programs is None:
        return True
    if there.shell != here.shell and "sh" in programs:
        return True
    is_another_python = (there.python, there.mode) != (here.python, here.mode)
    return is_another_python and any(map(_PYTHON.match, programs))


def _programs(seen: Reaction) -> set[str] | None:
    """All that had a part in it, and their interpreters. None if we cannot tell."""
    if seen.run.trace is None or seen.run.trouble:
        return None
    handler = seen.target.handler
    own_shell = [["/bin/sh", "-c", handler.command]] if handler.args is None else []
    started = [*own_shell, *seen.started]
    names: set[str] = set()
    for argv, following in zip_longest(started, started[1:]):
        if _only_starts(argv, following):
            continue
        if not _is_installed(argv[0], names):
            interpreter = _interpreter_of(seen.target.real_path(argv[0]))
            if interpreter is None:
                return None
            names.add(interpreter)
        names.add(os.path.basename(argv[0]))
    return names


def _is_installed(program: str, started_before: set[str]) -> bool:
    """Node and Python start themselves again by their full path."""
    is_the_same_again = program.startswith(("/", "<cell>")) and os.path.basename(program) in started_before
    return "/" not in program or program.startswith(("/bin/", "/usr/bin/")) or is_the_same_again


def _interpreter_of(file: Path | None) -> str | None:
    start = file and tree.read(str(file), _FIRST_LINE)
    if not start:
        return None
    interpreter, *_ = read_shebang(start.encode(errors="surrogateescape")) or ["sh"]
    return os.path.basename(interpreter)


def _only_starts(argv: list[str], following: list[str] | None) -> bool:
    """For `sh -c 'node "$CLAUDE_PROJECT_DIR"/guard.js'`, where the shell has no part but that."""
    if following is None or len(argv) != 3 or argv[:2] != ["/bin/sh", "-c"]:
        return False
    if not _ONLY_WORDS.fullmatch(argv[2]):
        return False
    try:
        first_word = shlex.split(argv[2])[0]
    except (ValueError, IndexError):
        return False
    return os.path.basename(first_word) == os.path.basename(following[0])
