"""The first process of a container: answer the calls on stdin, each as soon as it is done.

When stdin closes this process ends, and the container with it.
"""

from __future__ import annotations

import contextlib
import json
import os
import resource
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from hookproof.executor import calls, places, process
from hookproof.executor.sandbox import kernel

_OPEN_FILES = 16384

_answering = threading.Lock()


def main() -> None:
    places.terms.update(json.loads(sys.argv[1]))
    for folder in filter(None, (places.terms["folder"], places.terms["second_disk"])):
        os.mkdir(folder)
    _shield()
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(_OPEN_FILES, hard), hard))
    threading.Thread(target=_listen).start()
    while True:
        time.sleep(0.02)
        process.reap_orphans()


def _shield() -> None:
    """Hooks run as the same user. Keep them from our streams and memory, and from stopping us."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # process 1 only gets the signals that it handles
    with contextlib.suppress(OSError):
        kernel.prctl(kernel.PR_SET_DUMPABLE, 0)


def _listen() -> None:
    try:
        pool = ThreadPoolExecutor(512)
        for line in sys.stdin.buffer:
            with contextlib.suppress(RuntimeError):  # hooks used up the process limit; the call stays queued
                pool.submit(_answer, line)
    finally:
        os._exit(0)


def _answer(request: bytes) -> None:
    line = calls.answer(request)
    with _answering:
        sys.stdout.buffer.write(line)
        sys.stdout.buffer.flush()
