"""Run a job, and turn what goes wrong into a message and an exit code."""

import gc
import io
import os
import signal
import sys
from collections.abc import Callable
from typing import NoReturn

from hookproof.executor.messages import ExecutorError
from hookproof.util.errors import HookproofError
from hookproof.util.text import announce


def exit_with(job: Callable[[], int]) -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    for number in (signal.SIGTERM, signal.SIGHUP):  # these clean up as Ctrl-C does
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    try:
        code = job()
        sys.stdout.flush()
    except KeyboardInterrupt:
        announce("interrupted")
        code = 130
    except (HookproofError, ExecutorError, OSError) as error:
        announce(str(error))
        if isinstance(error, OSError):  # stdout itself may be what failed; do not try it again on exit
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        code = 2
    gc.freeze()  # spares the collection on exit
    sys.exit(code)
