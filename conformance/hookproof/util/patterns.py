"""Search with a regular expression that a user wrote, and that may backtrack for years.

Neither engine can be stopped from another thread. So a search that is not sure to be quick runs in a helper
process, which the kernel ends when the time is up.
"""

import atexit
import json
import re
import signal
import sys
import threading
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Literal

from hookproof.util.errors import HookproofError
from hookproof.util.lazy_pattern import lazy_pattern
from hookproof.util.text import clip

if TYPE_CHECKING:
    from subprocess import Popen

Dialect = Literal["python", "javascript"]

_MOST_STEPS = 10_000_000  # some hundredths of a second
_CHARACTERS_PER_SECOND = 1_000_000  # a long text gets more than the one second that all get
_ESCAPE = lazy_pattern(r"\\.", re.DOTALL)
_REPEATED_GROUP = lazy_pattern(r"\)[*+{]|\(\?[a-z]*x")  # in verbose mode, blanks could hide one
_turn = threading.Lock()


def search(pattern: str, text: str, dialect: Dialect, what: str) -> bool:
    """Whether the pattern matches somewhere. `what` names it in the error, if that takes too long to tell."""
    if _is_quick(pattern, len(text)):
        return _search(pattern, text, dialect)
    seconds = 1 + len(text) // _CHARACTERS_PER_SECOND
    with _turn:
        answer = _ask_the_helper(json.dumps([pattern, text, dialect, seconds]))
    if not answer:
        raise HookproofError(
            f"{what} `{clip(pattern, 200)}` backtracks too much: it was stopped after {seconds} s on "
            f"`{clip(text, 60)}`; write it so that no two repeats can match the same text"
        )
    return bool(json.loads(answer))


def _is_quick(pattern: str, length: int) -> bool:
    """By an upper bound on the ways to match, which counts too many where a sign stands in brackets."""
    signs = _ESCAPE.sub("_", pattern)
    if _REPEATED_GROUP.search(signs):
        return False
    repeats = sum(map(signs.count, "*+{"))
    choices = 2 ** signs.count("?") * (signs.count("|") + 1) ** max(1, signs.count("("))
    steps: int = (length + 1) ** (repeats + 1) * choices
    return steps <= _MOST_STEPS


def _search(pattern: str, text: str, dialect: Dialect) -> bool:
    if dialect == "python":
        return re.search(pattern, text) is not None
    from regress import Regex

    return Regex(pattern).find(text.encode(errors="replace").decode()) is not None


@lru_cache(maxsize=16)  # other workers often wait with the same hopeless question
def _ask_the_helper(question: str) -> str:
    """Nothing if its time ran out."""
    helper = _helper()
    assert helper.stdin is not None
    assert helper.stdout is not None
    print(question, file=helper.stdin, flush=True)
    answer = helper.stdout.readline()
    if not answer:
        _helper.cache_clear()
    return answer


@cache
def _helper() -> "Popen[str]":
    from subprocess import PIPE, Popen

    # With -P no file of the project can shadow a module. In its own session it is spared Ctrl-C.
    command = [sys.executable, "-P", "-m", __name__]
    helper = Popen(command, stdin=PIPE, stdout=PIPE, text=True, start_new_session=True)
    atexit.register(helper.communicate)
    atexit.register(helper.kill)  # the last to be registered runs first
    return helper


def _serve() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    for line in sys.stdin:
        pattern, text, dialect, seconds = json.loads(line)
        signal.setitimer(signal.ITIMER_PROF, seconds)  # processor time, so a busy machine changes nothing
        found = _search(pattern, text, dialect)
        signal.setitimer(signal.ITIMER_PROF, 0)
        print(json.dumps(found), flush=True)


if __name__ == "__main__":
    _serve()
