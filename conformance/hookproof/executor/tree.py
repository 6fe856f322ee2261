"""Build a file tree, and tell what changed in it."""

from __future__ import annotations

import contextlib
import hashlib
import os
import shutil
import stat
from collections.abc import Iterator, Sequence
from typing import Literal

from hookproof.executor import process
from hookproof.executor.messages import Change, Entry, ExecutorError

TEXT_LIMIT = 8 << 20
_LONG_AGO = 1_600_000_000  # a fixture's mtime, so that any write shows however coarse the clock is
_TEXT_BUDGET = 32 << 20  # for all changed files together
# What runtimes keep for themselves is not the hook's doing.
_CACHES = frozenset({"__pycache__", ".cache", "node-compile-cache"})

_snapshots: dict[str, dict[str, os.stat_result]] = {}


def write(base: str, entries: dict[str, Entry]) -> None:
    """Make these absolute paths, none of which may lead out of the base folder."""
    folders: set[str] = set()
    for path, entry in entries.items():
        try:
            if not path.startswith(f"{base}/") or os.path.basename(path) in ("", ".", ".."):
                raise ExecutorError(f"{path} names no file in the throw-away folder")
            _make_folder(base, os.path.dirname(path), folders)
            if os.path.lexists(path) and not (entry.get("kind") == "folder" and _is_folder(path)):
                remove(path)
                folders.clear()
            _make(base, path, entry)
        except (OSError, ValueError) as error:
            raise ExecutorError(f"cannot make {path}: {getattr(error, 'strerror', error)}") from None


def _make_folder(base: str, path: str, known: set[str]) -> None:
    if path in known:
        return
    if path != base:
        _make_folder(base, os.path.dirname(path), known)
    try:
        os.mkdir(path, 0o755)
    except FileExistsError:
        if os.path.islink(path) or path.endswith("/.."):
            _require_inside(base, path)
            return
    known.add(path)


def _is_folder(path: str) -> bool:
    return stat.S_ISDIR(os.lstat(path).st_mode)


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder}/")


def _require_inside(base: str, path: str) -> None:
    if not is_within(os.path.realpath(path), base):
        raise ExecutorError(f"{path} is outside the throw-away folder")


def _make(base: str, path: str, entry: Entry) -> None:
    kind = entry.get("kind", "file")
    if kind == "link":
        os.symlink(entry["target"], path)
    elif kind == "hardlink":
        _require_inside(base, entry["target"])
        os.link(entry["target"], path)
    elif kind != "absent":
        mode = entry.get("mode", 0o755 if kind == "folder" else 0o644)
        if kind == "folder":
            with contextlib.suppress(FileExistsError):
                os.mkdir(path)
        elif kind == "fifo":
            os.mkfifo(path)
        else:
            with process.writing(mode):
                _fill(path, entry)
        if entry.get("foreign_owner"):
            _give_away(path)
        os.chmod(path, mode)
        os.utime(path, (_LONG_AGO, _LONG_AGO))


def is_as_written(path: str) -> bool:
    """Whether `write` made this, and nothing has written to it since."""
    with contextlib.suppress(OSError):
        return os.lstat(path).st_mtime == _LONG_AGO
    return False


def _fill(path: str, entry: Entry) -> None:
    if "target" in entry:
        shutil.copyfile(entry["target"], path)
    else:
        with open(path, "xb") as stream:
            stream.writelines(process.chunks(entry.get("content", [])))


def _give_away(path: str) -> None:
    other_groups = sorted(set(os.getgroups()) - {os.getegid()})
    with contextlib.suppress(OSError):
        if os.geteuid() == 0:
            os.chown(path, 4242, 4343)
        elif other_groups:
            os.chown(path, -1, other_groups[0])


def remove(path: str) -> None:
    """Delete a file or a tree, whatever a hook did to its permissions."""
    with contextlib.suppress(FileNotFoundError, NotADirectoryError):
        (_remove_folder if _is_folder(path) else os.unlink)(path)


def _remove_folder(top: str) -> None:
    folders = [top]
    for folder in folders:
        os.chmod(folder, 0o700)
        for child in list(os.scandir(folder)):
            (folders.append if child.is_dir(follow_symlinks=False) else os.unlink)(child.path)
    for folder in reversed(folders):
        os.rmdir(folder)


def read(path: str, limit: int = TEXT_LIMIT) -> str | None:
    """A regular file's text, or None if there is none to read."""
    with contextlib.suppress(OSError):
        if os.path.isfile(path):
            with open(path, "rb") as stream:
                return stream.read(min(limit, os.path.getsize(path))).decode(errors="surrogateescape")
    return None


def sha256(path: str) -> str | None:
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as stream:
        return hashlib.sha256(stream.read()).hexdigest()


def scan(base: str) -> Iterator[tuple[str, os.stat_result]]:
    folders = [base]
    while folders:
        with contextlib.suppress(OSError), os.scandir(folders.pop()) as listing:
            for entry in listing:
                if entry.name not in _CACHES and not entry.name.startswith("hsperfdata_"):
                    status = entry.stat(follow_symlinks=False)
                    yield entry.path, status
                    if stat.S_ISDIR(status.st_mode):
                        folders.append(entry.path)


def mark(base: str) -> None:
    _snapshots[base] = dict(scan(base))


def excuse(base: str, prefixes: Sequence[str], paths: Sequence[str] = ()) -> None:
    """Bring the last mark up to date for these paths, and for all that start with a prefix."""

    def is_excused(path: str) -> bool:
        return path in paths or path.startswith(tuple(prefixes))

    kept = {path: status for path, status in _snapshots[base].items() if not is_excused(path)}
    _snapshots[base] = kept | {path: status for path, status in scan(base) if is_excused(path)}


def changes(base: str, also: Sequence[str] = ()) -> dict[str, Change]:
    """What differs from the last mark, and the paths in `also` even if they do not. This is a new mark."""
    before = _snapshots[base]
    after = _snapshots[base] = dict(scan(base))
    found: dict[str, Change] = {}
    budget = _TEXT_BUDGET
    for path in sorted(before.keys() | after.keys()):
        old, new = before.get(path), after.get(path)
        how = _difference(old, new)
        if how != "unchanged" or path in also:
            status = new or before[path]
            kind = _KINDS.get(stat.S_IFMT(status.st_mode), "other")
            limit = TEXT_LIMIT if path in also else min(budget, TEXT_LIMIT)
            text = (read(path, limit) or "") if kind == "file" else ""
            budget = max(0, budget - len(text))
            owner_kept = old is None or (old.st_uid, old.st_gid) == (status.st_uid, status.st_gid)
            mode = stat.S_IMODE(status.st_mode)
            found[path] = Change(how=how, kind=kind, mode=mode, owner_kept=owner_kept, text=text)
    return found


def discard(base: str) -> None:
    _snapshots.pop(base, None)
    with contextlib.suppress(OSError):  # a stray may still be writing; closing the cell gets the rest
        remove(base)


_KINDS: dict[int, Literal["file", "folder", "link", "other"]] = {
    stat.S_IFREG: "file",
    stat.S_IFDIR: "folder",
    stat.S_IFLNK: "link",
}


def _difference(
    old: os.stat_result | None, new: os.stat_result | None
) -> Literal["created", "deleted", "modified", "replaced", "unchanged"]:
    if old is None:
        return "created"
    if new is None:
        return "deleted"
    if old.st_ino != new.st_ino:
        return "replaced"
    return "unchanged" if _traits(old) == _traits(new) else "modified"


def _traits(status: os.stat_result) -> tuple[int, ...]:
    access = (status.st_mode, status.st_uid, status.st_gid)
    # ctime gives away a write whose mtime was put back. Times of folders and FIFOs say nothing.
    written = (status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return access + written if stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode) else access
