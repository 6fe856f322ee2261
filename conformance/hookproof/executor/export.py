"""Describe a workspace in full, so that it can be rebuilt where the user can look at it."""

from __future__ import annotations

import os
import stat

from hookproof.executor import places, tree

_TEXT_BUDGET = 32 << 20


def describe(base: str) -> list[tuple[str, int, str]]:
    """Each path with its `st_mode`, and its text or link target. The newest files are cut off last."""
    found = dict(entry for folder in places.of(base).folders for entry in tree.scan(folder))
    described = []
    budget = _TEXT_BUDGET
    for path, status in sorted(found.items(), key=lambda entry: -entry[1].st_ctime_ns):
        if stat.S_ISLNK(status.st_mode):
            text = os.readlink(path)
        else:
            text = tree.read(path, budget) or ""
            budget -= len(text.encode(errors="surrogateescape"))
        described.append((path, status.st_mode, text))
    return described
