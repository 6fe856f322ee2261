"""Describe a tree in full, so that it can be rebuilt where the user can look at it."""

from __future__ import annotations

import os
import stat

from hookproof.executor import tree

_TEXT_BUDGET = 32 << 20


def describe(base: str) -> list[tuple[str, int, str]]:
    """Each path's relative name, `st_mode`, and text or link target. The newest files are cut off last."""
    described = []
    budget = _TEXT_BUDGET
    for path, status in sorted(tree.scan(base), key=lambda found: -found[1].st_ctime_ns):
        if stat.S_ISLNK(status.st_mode):
            text = os.readlink(path)
        else:
            text = tree.read(path, budget) or ""
            budget -= len(text.encode(errors="surrogateescape"))
        described.append((os.path.relpath(path, base), status.st_mode, text))
    return described
