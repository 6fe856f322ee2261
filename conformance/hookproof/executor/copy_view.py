"""One workspace's use of a copy. Only what was touched is looked at, and put back."""

from __future__ import annotations

import contextlib
import os
import stat
from collections.abc import Iterator

from hookproof.executor import copies, places, tree
from hookproof.executor.messages import ExecutorError


def show(base: str, folders: list[str], top: str | None) -> tuple[str, list[str]]:
    """Lend the copy to a workspace, with its first folder at `top` if that is given.

    Gives its mirror, and where each folder is.
    """
    copy, place = copies.of(folders), places.of(base)
    place.view = view = _CopyView(copy, place, top or copy.tops[0])
    place.unwatched = [copy.mirror]
    return copy.mirror, view.folders


class _CopyView:
    def __init__(self, copy: copies.Copy, place: places.Place, top: str) -> None:
        self._copy, self._place = copy, place
        self.originals = copy.originals
        self.folders = [top, *copy.tops[1:]]
        if top != copy.tops[0]:
            os.makedirs(os.path.dirname(top), exist_ok=True)
            os.rename(copy.tops[0], top)
            os.symlink(top, copy.tops[0])  # for the files that were made to name the old place
            copy.link_neighbours(top)

    def scan(self) -> Iterator[tuple[str, os.stat_result | None]]:
        for start, usual in self._touched():
            if places.lies_in_a_cache(start[len(self._shown_top(start)) :]):
                continue
            found: dict[str, os.stat_result | None] = {
                start + path[len(usual) :]: None for path in self._copy.clean_below(usual, with_caches=False)
            }
            status = found[start] = tree.status_of(start)
            if status and stat.S_ISDIR(status.st_mode):
                found.update(tree.scan(start))
            yield from found.items()

    def status_at_first(self, path: str) -> os.stat_result | None:
        return self._copy.clean.get(self._usual_path(path) or "")

    def before_renaming(self, path: str) -> None:
        pass

    def close(self) -> None:
        copy, touched = self._copy, self._touched()
        try:
            if self.folders[0] != copy.tops[0]:
                tree.remove(copy.tops[0])
                with contextlib.suppress(OSError):
                    os.rename(self.folders[0], copy.tops[0])
            copy.restore([usual for _, usual in touched])
        except OSError as error:
            raise ExecutorError(f"cannot restore the copy: {error.filename}: {error.strerror}") from None

    def _touched(self) -> list[tuple[str, str]]:
        """The outermost paths that may differ: as hooks find each, and where it usually is in the copy."""
        starts: set[str] = set()
        for path in list(self._place.touched):
            starts.update(folder for folder in self.folders if places.is_within(folder, path))
            if self._usual_path(path) is not None:
                starts.add(self._first_new(path))
        outermost = [path for path in starts if not any(above in starts for above in _folders_above(path))]
        return [(path, self._usual_path(path) or "") for path in sorted(outermost)]

    def _first_new(self, path: str) -> str:
        """The folders on the way to a new file may be new as well."""
        while path not in self.folders and self.status_at_first(os.path.dirname(path)) is None:
            path = os.path.dirname(path)
        return path

    def _shown_top(self, path: str) -> str:
        return next((folder for folder in self.folders if places.is_within(path, folder)), "")

    def _usual_path(self, path: str) -> str | None:
        top = self._shown_top(path)
        return self._copy.tops[self.folders.index(top)] + path[len(top) :] if top else None


def _folders_above(path: str) -> Iterator[str]:
    while (path := os.path.dirname(path)) != "/":
        yield path
