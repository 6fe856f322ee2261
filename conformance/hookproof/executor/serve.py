"""The first process of a container: run the executor's functions for whoever holds stdin.

A request is a line of JSON, `[id, module, function, args, kwargs]`. Its answer, `[id, outcome, value]`, comes
when it is ready. When stdin closes this process ends, and the container with it.
"""

from __future__ import annotations

import contextlib
import importlib
import json
import os
import resource
import signal
import sys
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from hookproof.executor.messages import ExecutorError

PACKAGE = "hookproof.executor"
ANSWER_LIMIT = 256 << 20
_OPEN_FILES = 16384
_PR_SET_DUMPABLE = 4
_WNOTHREAD = 0x20000000

_answering = threading.Lock()


def main() -> None:
    _shield()
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(_OPEN_FILES, hard), hard))
    threading.Thread(target=_listen).start()
    _reap()


def _shield() -> None:
    """Hooks run as the same user. Keep them from our streams and memory, and from stopping us."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # process 1 only gets the signals that it handles
    with contextlib.suppress(ImportError):
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)


def _reap() -> None:
    """Orphans become children of the main thread. Launched processes belong to the thread that waits."""
    while True:
        try:
            os.waitpid(-1, _WNOTHREAD)
        except ChildProcessError:
            time.sleep(0.02)


def _listen() -> None:
    try:
        pool = ThreadPoolExecutor(512)
        for line in sys.stdin.buffer:
            with contextlib.suppress(RuntimeError):  # hooks used up the process limit; the call stays queued
                pool.submit(_answer, *json.loads(line))
    finally:
        os._exit(0)


def _answer(number: int, module: str, name: str, args: list[Any], kwargs: dict[str, Any]) -> None:
    try:
        line = json.dumps([number, "returned", _function(module, name)(*args, **kwargs)])
        if len(line) > ANSWER_LIMIT:
            raise ExecutorError(f"the answer is larger than the limit of {ANSWER_LIMIT >> 20} MiB")
    except ExecutorError as error:
        line = json.dumps([number, "refused", str(error)])
    except BaseException:
        line = json.dumps([number, "crashed", traceback.format_exc()])
    with _answering:
        sys.stdout.buffer.write(line.encode() + b"\n")
        sys.stdout.buffer.flush()


def _function(module: str, name: str) -> Any:
    if module.startswith(f"{PACKAGE}.") and not name.startswith("_"):
        function = getattr(importlib.import_module(module), name, None)
        if getattr(function, "__module__", None) == module:
            return function
    raise ExecutorError(f"{module}.{name} is no function of the executor")
