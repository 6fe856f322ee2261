"""A copy of the user's folders. It is made once, and put back as it was after each case."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
import shutil
import stat
import time
from collections.abc import Iterator

from hookproof.executor import gitfiles, places, tree
from hookproof.executor.messages import RUN_FOLDER, ExecutorError
from hookproof.executor.neighbours import link_neighbours
from hookproof.executor.writing import writing

_LARGEST_SCRIPT = 1 << 20
_READ_AT_ONCE = 1 << 16
_SLICE = 1.0  # seconds of copying between two reports of progress
SCRIPT_SUFFIX = r"\.(sh|bash|py|js|mjs|cjs|ts|pl|rb)$"
# The files through which a hook finds the project: settings, scripts, a virtual environment's, and git's.
_LEADS_A_HOOK = re.compile(
    r"/\.?(claude|claude-plugin|hooks)/|/settings(\.local)?\.json$"
    r"|/(\.git|gitdir|\.env|pyvenv\.cfg|activate|__editable__[^/]*)$"
    rf"|\.(pth|egg-link)$|{SCRIPT_SUFFIX}"
)

_numbers = itertools.count(1)
_copies: dict[tuple[str, ...], Copy] = {}


def make(folders: list[str], sources: list[str], spellings: dict[str, str]) -> int | None:
    """Copy for a while. Gives the number of files so far, or None when the copy is whole.

    `sources` are where the executor finds the folders. `spellings` has other paths for them, or for parts.
    """
    key = tuple(folders)
    if key not in _copies:
        _copies[key] = Copy(folders, sources, spellings)
    try:
        return _copies[key].grow()
    except OSError as error:
        tree.remove(_copies.pop(key).mirror)
        raise ExecutorError(f"cannot copy {folders[0]}: {error.strerror}") from None


def of(folders: list[str]) -> Copy:
    return _copies[tuple(folders)]


class Copy:
    """Each folder stands at its own path below a mirror, so that relative paths between them hold."""

    def __init__(self, folders: list[str], sources: list[str], spellings: dict[str, str]) -> None:
        self.mirror = f"{places.terms['folder']}/c{next(_numbers):05}"  # hooks name files after their paths
        self.originals = folders
        self.tops = [self.mirror + folder for folder in folders]
        self._sources = dict(zip(folders, sources))
        self._spellings = {folder: folder for folder in folders} | spellings
        paths = (re.escape(os.fsencode(path)) for path in sorted(self._spellings, key=len, reverse=True))
        self._mention = re.compile(rb"(?<![\w.}])(?:%s)(?![\w.-])" % b"|".join(paths))
        self.clean: dict[str, os.stat_result] = {}  # each path, as it was copied
        self._children: dict[str, list[str]] = {}
        self._rest = self._copy_all()

    def grow(self) -> int | None:
        until = time.monotonic() + _SLICE
        for _ in self._rest:
            if time.monotonic() > until:
                return len(self.clean)
        return None

    def _copy_all(self) -> Iterator[None]:
        for folder, source in self._sources.items():
            os.listdir(source)  # for its error
            os.makedirs(os.path.dirname(self.mirror + folder), exist_ok=True)
            pending = [folder]
            while pending:
                path = pending.pop()
                if self._put(path) and not os.path.basename(path).startswith(RUN_FOLDER):
                    with contextlib.suppress(FileNotFoundError, PermissionError):
                        children = [f"{path}/{name}" for name in os.listdir(self._source(path))]
                        self._children[self.mirror + path] = [self.mirror + child for child in children]
                        pending += children
                yield
        self.link_neighbours(self.tops[0])

    def link_neighbours(self, place: str) -> None:
        if self._sources[self.originals[0]] == self.originals[0]:  # a container has none of them
            link_neighbours(self.originals[0], place)

    def _source(self, path: str) -> str:
        for folder, source in self._sources.items():
            if places.is_within(path, folder):
                return source + path[len(folder) :]
        raise ExecutorError(f"{path} is in none of the copied folders")

    def _put(self, path: str) -> bool:
        """Copy one of the user's paths, and say whether it is a folder."""
        source, copy = self._source(path), self.mirror + path
        try:
            status = os.lstat(source)
            if stat.S_ISDIR(status.st_mode):
                os.mkdir(copy)
                os.chmod(copy, stat.S_IMODE(status.st_mode) | 0o700)
            elif stat.S_ISLNK(status.st_mode):
                os.symlink(self._link_text(path, os.readlink(source)), copy)
            elif stat.S_ISREG(status.st_mode):
                self.clean[copy] = self._copy_file(path, source, status)
                return False
            else:
                return False
        except (FileNotFoundError, PermissionError):  # gone meanwhile, or closed to a hook as well
            self.clean.pop(copy, None)
            return False
        self.clean[copy] = os.lstat(copy)
        return stat.S_ISDIR(status.st_mode)

    def _link_text(self, path: str, text: str) -> str:
        """A link into the folders leads into the copy, and any other to where it led."""
        target = os.path.normpath(os.path.join(os.path.dirname(path), text))
        stays = any(places.is_within(path, one) and places.is_within(target, one) for one in self.originals)
        if stays and not os.path.isabs(text):
            return text
        return os.fsdecode(self._relocated(os.fsencode(target)))

    def _copy_file(self, path: str, source: str, status: os.stat_result) -> os.stat_result:
        copy = self.mirror + path
        with writing(status.st_mode):
            if status.st_size > _LARGEST_SCRIPT:
                shutil.copyfile(source, copy)
                return _made_like(status, copy)
            data = _read(source)
            if status.st_mode & 0o100 or _LEADS_A_HOOK.search(path):
                pointer = gitfiles.absolute_pointer(path) if path.endswith("/.git") else None
                data = self._relocated(pointer or data)
            return _write_new(copy, data, like=status)

    def _relocated(self, data: bytes) -> bytes:
        """Text that names the user's folders by an absolute path names the copy."""
        if b"\0" in data or not any(os.fsencode(path) in data for path in self._spellings):
            return data
        return self._mention.sub(
            lambda found: os.fsencode(self.mirror + self._spellings[os.fsdecode(found[0])]), data
        )

    def clean_below(self, start: str, with_caches: bool = True) -> Iterator[str]:
        """This path and all below it, as far as they were copied. Parents come first."""
        pending = [start]
        while pending:
            path = pending.pop()
            if path in self.clean and (with_caches or not places.is_cache(os.path.basename(path))):
                yield path
                pending += self._children.get(path, [])

    def restore(self, starts: list[str]) -> None:
        """Put back these paths, with all below them."""
        self._clear_around()
        for start in starts:
            intact = set(self._remove_changed(start))
            for path in self.clean_below(start):
                if path not in intact:
                    self._put(path[len(self.mirror) :])

    def _remove_changed(self, start: str) -> Iterator[str]:
        """Yields the paths that stay."""
        pending = [start]
        while pending:
            path = pending.pop()
            status = tree.status_of(path)
            if status is None or path not in self.clean or _traits(status) != _traits(self.clean[path]):
                tree.remove(path)
                continue
            yield path
            if stat.S_ISDIR(status.st_mode):
                pending += [f"{path}/{name}" for name in os.listdir(path)]

    def _clear_around(self) -> None:
        """Remove what a hook put beside or above the folders."""
        tops = self.tops
        pending = [self.mirror]
        while pending:
            for entry in list(os.scandir(pending.pop())):
                if entry.path in tops:
                    continue
                if entry.is_dir(follow_symlinks=False) and any(
                    places.is_within(top, entry.path) for top in tops
                ):
                    pending.append(entry.path)
                elif not (entry.is_symlink() and os.readlink(entry.path) == entry.path[len(self.mirror) :]):
                    tree.remove(entry.path)


def _read(path: str) -> bytes:
    """For small files, `open` and `shutil` make twice the system calls that the copying needs."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        data = b""
        while more := os.read(descriptor, _READ_AT_ONCE):
            data += more
        return data
    finally:
        os.close(descriptor)


def _write_new(path: str, data: bytes, like: os.stat_result) -> os.stat_result:
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    try:
        while data:
            data = data[os.write(descriptor, data) :]
        return _made_like(like, descriptor)
    finally:
        os.close(descriptor)


def _made_like(status: os.stat_result, copy: str | int) -> os.stat_result:
    """A descriptor spares three walks along the path."""
    os.chmod(copy, status.st_mode & 0o777)
    os.utime(copy, ns=(status.st_atime_ns, status.st_mtime_ns))
    return os.stat(copy)


def _traits(status: os.stat_result) -> tuple[int, ...]:
    if stat.S_ISDIR(status.st_mode):
        return (status.st_mode,)
    return status.st_mode, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
