"""Tell what changed in a workspace."""

from __future__ import annotations

import os
import stat
from collections.abc import Sequence
from typing import Literal

from hookproof.executor import places, tree
from hookproof.executor.messages import Change

_TEXT_BUDGET = 32 << 20  # for all changed files together
_KINDS: dict[int, Literal["file", "folder", "link", "other"]] = {
    stat.S_IFREG: "file",
    stat.S_IFDIR: "folder",
    stat.S_IFLNK: "link",
}


def mark(base: str) -> None:
    place = places.of(base)
    place.snapshot = _snapshot(place)


def mark_after_adding(base: str, paths: Sequence[str]) -> None:
    """Only these were made since the last mark. Unless one is among the user's folders, spare their walk."""
    place = places.of(base)
    if place.view and not any(
        places.is_within_any(os.path.realpath(path), place.view.folders) for path in paths
    ):
        place.snapshot.update(tree.scan(place.base, place.view.folders))
    else:
        mark(base)


def excuse(base: str, prefixes: Sequence[str], paths: Sequence[str] = ()) -> None:
    """Bring the last mark up to date for these paths, and for all that start with a prefix."""
    place = places.of(base)
    now = _snapshot(place)
    for path in place.snapshot.keys() | now.keys():
        if path in paths or path.startswith(tuple(prefixes)):
            place.snapshot[path] = now.get(path)


def since_mark(base: str, also: Sequence[str] = (), most_text: int = tree.TEXT_LIMIT) -> dict[str, Change]:
    """What differs from the last mark, and the paths in `also` even if they do not. This is a new mark."""
    place = places.of(base)
    before, after = place.snapshot, _snapshot(place)
    place.snapshot = after
    found: dict[str, Change] = {}
    budget = _TEXT_BUDGET
    for path in sorted({*before, *after, *also}):
        at_first = place.view.status_at_first(path) if place.view else None
        old, new = before.get(path, at_first), after.get(path, at_first)
        how = _difference(old, new, was_as_at_first=path not in before)
        status = new or old
        if status is None or (how == "unchanged" and path not in also):
            continue
        kind = _KINDS.get(stat.S_IFMT(status.st_mode), "other")
        limit = tree.TEXT_LIMIT if path in also else min(budget, most_text)
        text = (tree.read(path, limit) or "") if kind == "file" else ""
        budget = max(0, budget - len(text))
        owner_kept = old is None or (old.st_uid, old.st_gid) == (status.st_uid, status.st_gid)
        mode = stat.S_IMODE(status.st_mode)
        found[path] = Change(how=how, kind=kind, mode=mode, owner_kept=owner_kept, text=text)
    return found


def _snapshot(place: places.Place) -> dict[str, os.stat_result | None]:
    if place.view is None:
        return dict(tree.scan(place.base))
    return {**dict(tree.scan(place.base, place.view.folders)), **dict(place.view.scan())}


def _difference(
    old: os.stat_result | None, new: os.stat_result | None, was_as_at_first: bool
) -> Literal["created", "deleted", "modified", "replaced", "unchanged"]:
    if old is None:
        return "created"
    if new is None:
        return "deleted"
    if (old.st_mode, old.st_uid, old.st_gid) != (new.st_mode, new.st_uid, new.st_gid):
        how: Literal["modified", "unchanged"] = "modified"
    else:
        # An overlay gives a file a new ctime as soon as it is opened for writing.
        how = "modified" if _was_written(old, new, by_ctime=not was_as_at_first) else "unchanged"
    # It numbers folders in its own way, too.
    is_comparable = not (was_as_at_first and stat.S_ISDIR(new.st_mode))
    return "replaced" if is_comparable and old.st_ino != new.st_ino else how


def _was_written(old: os.stat_result, new: os.stat_result, by_ctime: bool) -> bool:
    """ctime gives away a write whose mtime was put back. Times of folders and FIFOs say nothing."""
    if not (stat.S_ISREG(new.st_mode) or stat.S_ISLNK(new.st_mode)):
        return False
    if (old.st_size, old.st_mtime_ns) != (new.st_size, new.st_mtime_ns):
        return True
    return by_ctime and old.st_ctime_ns != new.st_ctime_ns
