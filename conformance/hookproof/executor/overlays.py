"""Show the user's folders through overlays, at their own paths. What a hook changes stays in memory."""

from __future__ import annotations

import contextlib
import os
import shutil
import stat
from collections.abc import Iterator

from hookproof.executor import gitfiles, places, tree
from hookproof.executor.messages import ExecutorError
from hookproof.executor.neighbours import link_neighbours
from hookproof.executor.sandbox import mounts


def can_show(folder: str) -> bool:
    """An overlay hides what is mounted below it, and copies up only the files of owners that it knows."""
    if mounts.has_mounts_below(folder):
        return False
    found = filter(None, map(tree.status_of, (folder, f"{folder}/.git", f"{folder}/.claude")))
    owners = {(status.st_uid, status.st_gid) for status in found}
    return os.geteuid() == 0 or owners == {(os.geteuid(), os.getegid())}


def show(base: str, folders: list[str], top: str, caches: list[str]) -> None:
    """Hooks find the first of the folders at `top` as well."""
    try:
        places.of(base).view = _Overlays(folders, top, caches)
        places.of(base).unwatched = caches
    except OSError as error:
        raise ExecutorError(f"cannot lay an overlay on {folders[0]}: {error.strerror}") from None


class _Overlays:
    def __init__(self, folders: list[str], top: str, caches: list[str]) -> None:
        self.originals: list[str] = []  # each is covered
        self.folders = list(dict.fromkeys([top, *folders]))
        layers = mounts.arrange([*folders, *caches])
        self._layers = dict(zip([top, *folders[1:]], layers))
        self._uppers = [one.upper for one in layers]
        self._is_shown_twice = top != folders[0]
        if self._is_shown_twice:
            _show_also(folders[0], top)

    def scan(self) -> Iterator[tuple[str, os.stat_result | None]]:
        for folder, layers in self._layers.items():
            for name in _touched(layers):
                yield folder + name, tree.status_of(folder + name)

    def status_at_first(self, path: str) -> os.stat_result | None:
        for folder, layers in self._layers.items():
            if places.is_within(path, folder):
                return tree.status_of(layers.lower + path[len(folder) :])
        return None

    def before_renaming(self, path: str) -> None:
        """An overlay cannot rename a folder of its lower layer, so `git mv` would fail. Make it anew."""
        at_first = self.status_at_first(path)
        if at_first and stat.S_ISDIR(at_first.st_mode) and not os.path.islink(path):
            with contextlib.suppress(OSError):
                draft = f"{path}.{os.urandom(4).hex()}"
                shutil.move(path, draft)
                os.rename(draft, path)

    def close(self) -> None:
        """Untouched overlays show what is really there, and the next workspace's replace them anyway."""
        if self._is_shown_twice or any(map(os.listdir, self._uppers)):
            mounts.arrange([])


def _touched(layers: mounts.Layers) -> Iterator[str]:
    """The names in the upper layer, and those of the lower one that they hide. Each starts with `/`."""
    for path, status in tree.scan(layers.upper):
        name = path[len(layers.upper) :]
        yield name
        hidden = tree.status_of(layers.lower + name)
        if hidden and stat.S_ISDIR(hidden.st_mode) and _hides_a_folder(path, status):
            yield from (below[len(layers.lower) :] for below, _ in tree.scan(layers.lower + name))


def _hides_a_folder(path: str, status: os.stat_result) -> bool:
    return not stat.S_ISDIR(status.st_mode) or "user.overlay.opaque" in os.listxattr(path)


def _show_also(folder: str, place: str) -> None:
    os.makedirs(place)
    mounts.bind(folder, place)
    if pointer := gitfiles.absolute_pointer(f"{folder}/.git"):
        with open(f"{place}/.git", "wb") as stream:
            stream.write(pointer)
    link_neighbours(folder, place)
