"""Give a workspace a throw-away version of the user's folders: an overlay, or else a copy."""

import os
import time
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from pathlib import Path

from hookproof.backends.backend import Provides
from hookproof.engine.workspace import Workspace
from hookproof.executor import copies, copy_view, overlays
from hookproof.executor.places import is_within, is_within_any
from hookproof.project.extent import Extent
from hookproof.project.turns import Turns
from hookproof.util.text import announce, count


class TrueTree:
    def __init__(self, folders: list[str], caches: list[str], spellings: dict[str, str]) -> None:
        """Caches are never copied, and what changes in them does not count."""
        self._folders = _outermost(folders)
        self._caches = [cache for cache in caches if not is_within_any(cache, self._folders)]
        self._spellings = spellings
        self._turns = Turns()

    def turn(self, provides: Provides) -> AbstractContextManager[object]:
        """A large tree is copied once, and the workers take turns with it."""
        if self._has_overlay(provides) or not self._extent.is_large:
            return nullcontext()
        return self._turns.take(self._extent.spare_copies)

    def show(self, workspace: Workspace, place: str | None, provides: Provides) -> dict[str, str]:
        """Where hooks find each real folder. The first is at `place`, if that is given."""
        executor, folders = workspace.executor, self._folders
        if self._has_overlay(provides):
            caches = self._caches_to_overlay
            executor.call(overlays.show, workspace.base, folders, place or folders[0], caches)
            return {folder: folder for folder in (*folders, *caches)} | {folders[0]: place or folders[0]}
        sources = [executor.path(Path(folder)) for folder in folders]
        started = time.monotonic()
        while (done := executor.call(copies.make, folders, sources, self._spellings)) is not None:
            announce(f"copying {folders[0]}: {done:,} of {count(self._extent.files, 'file')}")
        self._turns.note_a_copy(time.monotonic() - started)
        mirror, shown = executor.call(copy_view.show, workspace.base, folders, place)
        workspace.names[""] = mirror  # a path beside the copy then reads as the one that it stands for
        return dict(zip(folders, shown, strict=True))

    def _has_overlay(self, provides: Provides) -> bool:
        return provides.overlays and self._can_overlay

    @cached_property
    def _can_overlay(self) -> bool:
        return all(map(overlays.can_show, self._folders))

    @cached_property
    def _caches_to_overlay(self) -> list[str]:
        return list(filter(overlays.can_show, self._caches))

    @cached_property
    def _extent(self) -> Extent:
        return Extent.of(self._folders)


def shown_at(path: str, shown: dict[str, str]) -> str | None:
    """Where hooks find the throw-away version of a real path, if there is one."""
    real = os.path.realpath(path)
    folder = next((folder for folder in shown if is_within(real, folder)), None)
    return folder and shown[folder] + real.removeprefix(folder)


def _outermost(folders: list[str]) -> list[str]:
    """Less those that lie in an earlier one, or hold one."""
    kept: list[str] = []
    for folder in folders:
        if not (is_within_any(folder, kept) or any(is_within(one, folder) for one in kept)):
            kept.append(folder)
    return kept
