"""Build, read and remove file trees."""

from __future__ import annotations

import contextlib
import os
import shutil
import stat
from collections.abc import Collection, Iterator

from hookproof.executor import places
from hookproof.executor.messages import Entry, ExecutorError
from hookproof.executor.writing import chunks, writing

TEXT_LIMIT = 8 << 20
_LONG_AGO = 1_600_000_000  # a fixture's mtime, so that any write shows however coarse the clock is


def write(base: str, entries: dict[str, Entry]) -> None:
    """Make these absolute paths, none of which may lead out of the workspace."""
    folders: set[str] = set()
    for path, entry in entries.items():
        try:
            top = places.holding(base, os.path.dirname(path))
            if top is None or os.path.basename(path) in ("", ".", ".."):
                raise ExecutorError(f"{path} names no file in the throw-away folder")
            _make_folder(base, top, os.path.dirname(path), folders)
            if top != base:
                places.touch(base, path)
            if os.path.lexists(path) and not (entry.get("kind") == "folder" and _is_folder(path)):
                remove(path)
                folders.clear()
            _make(base, path, entry)
        except (OSError, ValueError) as error:
            raise ExecutorError(f"cannot make {path}: {getattr(error, 'strerror', error)}") from None


def _make_folder(base: str, top: str, path: str, known: set[str]) -> None:
    if path in known:
        return
    if path != top:
        _make_folder(base, top, os.path.dirname(path), known)
    try:
        os.mkdir(path, 0o755)
        if top != base:
            places.touch(base, path)
    except FileExistsError:
        if os.path.islink(path) or path.endswith("/.."):
            _require_inside(base, path)
            return
    known.add(path)


def _is_folder(path: str) -> bool:
    return stat.S_ISDIR(os.lstat(path).st_mode)


def is_throw_away(base: str, path: str) -> bool:
    """Whether a file tool that is given this path stays in the throw-away folder, and will not wait."""
    real = os.path.realpath(path)
    return (
        os.path.isabs(path)
        and places.holding(base, real) is not None
        and (os.path.isfile(real) or not os.path.exists(real))
    )


def _require_inside(base: str, path: str) -> None:
    if places.holding(base, os.path.realpath(path)) is None:
        raise ExecutorError(f"{path} is outside the throw-away folder")


def _make(base: str, path: str, entry: Entry) -> None:
    kind = entry.get("kind", "file")
    if kind == "link":
        os.symlink(entry["target"], path)
    elif kind == "hardlink":
        _require_inside(base, entry["target"])
        places.touch(base, entry["target"])
        os.link(entry["target"], path)
    elif kind != "absent":
        mode = entry.get("mode", 0o755 if kind == "folder" else 0o644)
        if kind == "folder":
            with contextlib.suppress(FileExistsError):
                os.mkdir(path)
        elif kind == "fifo":
            os.mkfifo(path)
        else:
            with writing(mode):
                _fill(path, entry)
        if entry.get("foreign_owner"):
            _give_away(path)
        os.chmod(path, mode)
        os.utime(path, (_LONG_AGO, _LONG_AGO))


def _fill(path: str, entry: Entry) -> None:
    if "target" in entry:
        shutil.copyfile(entry["target"], path)
    else:
        with open(path, "xb") as stream:
            stream.writelines(chunks(entry.get("content", [])))


def append(base: str, path: str, text: str) -> None:
    """To a file in the workspace, which is made if it is not there."""
    if not os.path.lexists(path):
        write(base, {path: Entry()})
    if not is_throw_away(base, path):
        raise ExecutorError(f"{path} names no file in the throw-away folder")
    try:
        with open(path, "ab") as stream:
            stream.writelines(chunks([(text, 1)]))
    except OSError as error:
        raise ExecutorError(f"cannot write {path}: {error.strerror}") from None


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


def names_in(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def read_all(folder: str) -> str:
    """The texts of a folder's files, one after the other in the order of their names."""
    return "".join(read(path) or "" for path in sorted(path for path, _ in scan(folder)))


def sha256(path: str) -> str | None:
    import hashlib  # it loads OpenSSL, which most runs do not need

    if not os.path.isfile(path):
        return None
    with open(path, "rb") as stream:
        return hashlib.sha256(stream.read()).hexdigest()


def scan(top: str, skipped: Collection[str] = ()) -> Iterator[tuple[str, os.stat_result]]:
    """Everything below a folder, but for caches and what lies at a skipped path."""
    folders = [top]
    while folders:
        with contextlib.suppress(OSError), os.scandir(folders.pop()) as listing:
            for entry in listing:
                if not places.is_cache(entry.name) and entry.path not in skipped:
                    status = entry.stat(follow_symlinks=False)
                    yield entry.path, status
                    if stat.S_ISDIR(status.st_mode):
                        folders.append(entry.path)


def exists(path: str) -> bool:
    return os.path.exists(path)


def status_of(path: str) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except (OSError, ValueError):
        return None
