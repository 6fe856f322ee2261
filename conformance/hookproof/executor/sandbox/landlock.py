"""Landlock: the calling thread, and all that it starts, can change only the given paths."""

from __future__ import annotations

import contextlib
import os
import struct
from collections.abc import Iterable

from hookproof.executor.sandbox import kernel

OLDEST_ABI = 2  # before it, no file can be moved to another folder
TRUNCATION_ABI = 3
_SCOPES_ABI = 6
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_FOR_THE_VERSION = 1
_PATH_BENEATH = 1
_WRITE = 1 << 1
_CHANGE_FOLDERS = sum(1 << bit for bit in range(4, 14))  # remove, make and move entries of every kind
_TRUNCATE = 1 << 14
_SCOPE_SIGNALS = 1 << 1


def abi(at_most: int | None) -> int:
    """The version that this kernel speaks, or 0."""
    try:
        version = kernel.syscall(_CREATE_RULESET, None, 0, _ASK_FOR_THE_VERSION)
    except OSError:
        return 0
    return version if at_most is None else min(version, at_most)


def restrict(version: int, writable: Iterable[str], keep_signals_in: bool) -> None:
    on_files = _WRITE | (_TRUNCATE if version >= TRUNCATION_ABI else 0)
    scopes = _SCOPE_SIGNALS if keep_signals_in and version >= _SCOPES_ABI else 0
    handled = struct.pack("QQQ", on_files | _CHANGE_FOLDERS, 0, scopes)
    with contextlib.ExitStack() as cleanup:
        ruleset = kernel.syscall(_CREATE_RULESET, handled, len(handled), 0)
        cleanup.callback(os.close, ruleset)
        for path in filter(os.path.exists, writable):
            opened = os.open(path, os.O_PATH)
            cleanup.callback(os.close, opened)
            rights = on_files | (_CHANGE_FOLDERS if os.path.isdir(path) else 0)
            kernel.syscall(_ADD_RULE, ruleset, _PATH_BENEATH, struct.pack("=Qi", rights, opened), 0)
        kernel.syscall(_RESTRICT_SELF, ruleset, 0)
