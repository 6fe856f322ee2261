"""Whether a launch used what tells two cells apart: the shell that is /bin/sh, or the Python."""

import os
import re
import shlex

from hookproof.engine.proof import Proof
from hookproof.executor import tree
from hookproof.trials.reaction import Reaction
from hookproof.util.shebang import read_shebang

_ONLY_WORDS = re.compile(r"""(?:[\w./ "'=:,@+-]|\$\w|\$\{\w+\})+""")  # which every shell reads alike
_PYTHON = re.compile(r"python|uvx?$|pytest$")
_FIRST_LINE = 300  # bytes


def may_differ(seen: Reaction, there: Proof, here: Proof) -> bool:
    programs = _programs(seen)
    if programs is None:
        return True
    if there.shell != here.shell and ("sh" in programs or not _only_starts_a_program(seen)):
        return True
    is_another_python = (there.python, there.mode) != (here.python, here.mode)
    return is_another_python and any(map(_PYTHON.match, programs))


def _programs(seen: Reaction) -> set[str] | None:
    """All that it started, less Claude Code's own shell, and their interpreters. None if we cannot tell."""
    if seen.run.trace is None or seen.earlier or seen.run.trouble:
        return None
    names = set()
    for program, *_ in seen.started:
        names.add(os.path.basename(program))
        if "/" not in program or program.startswith(("/bin/", "/usr/bin/")):
            continue
        file = seen.target.real_path(program)
        start = file and tree.read(str(file), _FIRST_LINE)
        if not start:
            return None
        interpreter = read_shebang(start.encode(errors="surrogateescape")) or ["sh"]
        names.add(os.path.basename(interpreter[0]))
    return names


def _only_starts_a_program(seen: Reaction) -> bool:
    """For `node "$CLAUDE_PROJECT_DIR"/guard.js`, where the shell has no part but that."""
    handler = seen.target.handler
    if handler.args is not None:
        return True
    if not (_ONLY_WORDS.fullmatch(handler.command) and seen.started):
        return False
    try:
        first_word = shlex.split(handler.command)[0]
    except (ValueError, IndexError):
        return False
    return os.path.basename(first_word) == os.path.basename(seen.started[0][0])
