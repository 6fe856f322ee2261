"""Linux's system calls that Python has no function for."""

from __future__ import annotations

import contextlib
import errno
import functools
import os
from typing import Any

PR_SET_DUMPABLE = 4
PR_SET_CHILD_SUBREAPER = 36
PR_SET_NO_NEW_PRIVS = 38
_PR_CAPBSET_DROP = 24
# CAP_CHOWN, CAP_DAC_OVERRIDE, CAP_FOWNER and CAP_FSETID: root's hooks go on treating files as root's.
_KEPT_CAPABILITIES = (0, 1, 3, 4)


def call(function: str, *arguments: int | bytes | None) -> int:
    """Call a function of the C library, and raise OSError if it fails."""
    ctypes, library = _c()
    words = [ctypes.c_long(one) if isinstance(one, int) else one for one in arguments]
    result: int = getattr(library, function)(*words)
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number))
    return result


def syscall(number: int, *arguments: int | bytes | None) -> int:
    return call("syscall", number, *arguments)


def prctl(option: int, value: int) -> None:
    call("prctl", option, value, 0, 0, 0)


def address_of(data: bytes) -> int:
    """Good for as long as the caller holds on to the data."""
    ctypes, _ = _c()
    return int(ctypes.cast(data, ctypes.c_void_p).value)


def drop_capabilities() -> None:
    """From all that this process starts. Only root has any, and only root may drop them."""
    for capability in range(64):
        if capability not in _KEPT_CAPABILITIES:
            with contextlib.suppress(OSError):
                prctl(_PR_CAPBSET_DROP, capability)


@functools.cache
def _c() -> tuple[Any, Any]:
    try:
        import ctypes
    except ImportError:  # the smallest Pythons, which only an image would have
        raise OSError(errno.ENOSYS, "this Python has no ctypes") from None
    return ctypes, ctypes.CDLL(None, use_errno=True)
