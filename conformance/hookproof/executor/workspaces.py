"""Open a workspace, and undo all that happened in it."""

from __future__ import annotations

import contextlib
import itertools
import os
from collections.abc import Sequence

from hookproof.executor import places, strays, tree
from hookproof.executor.sandbox import mounts

_numbers = itertools.count(1)


def begin(shell: str) -> str:
    """Gives the base folder."""
    if places.terms["mechanism"] == "namespaces":
        mounts.use_shell(shell)
    base = f"{places.terms['folder']}/w{next(_numbers):06}"
    os.mkdir(base, 0o755)
    return base


def make_folders(base: str, folders: Sequence[str]) -> None:
    """Those that lie in the workspace. If one cannot be made, the launch will say that it is no folder."""
    for folder in folders:
        with contextlib.suppress(OSError, ValueError):
            if not os.path.isdir(folder) and places.holding(base, real := os.path.realpath(folder)):
                places.of(base).touched.add(real)
                os.makedirs(folder, 0o755, exist_ok=True)


def end(base: str) -> None:
    terms, view = places.terms, places.of(base).view
    places.forget(base)
    if not terms["is_shared"]:
        strays.kill()  # first, or they would go on writing
    if view:
        view.close()
    with contextlib.suppress(OSError):  # a stray may still be writing; the rest goes with the executor
        tree.remove(base)
    if terms["mechanism"] == "namespaces":
        mounts.forget_temporary_files()
    elif terms["mechanism"] == "container" and not terms["is_shared"]:
        _empty_temporary_folders()


def _empty_temporary_folders() -> None:
    ours = (places.terms["folder"], places.terms["second_disk"])
    for folder in mounts.TEMPORARY:
        for entry in list(os.scandir(folder)):
            if entry.path not in ours:
                tree.remove(entry.path)
