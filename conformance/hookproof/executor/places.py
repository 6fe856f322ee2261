"""What the executor knows of its open workspaces. Each is named by its base folder."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from typing import Protocol

from hookproof.executor.messages import Terms

# What runtimes keep for themselves is not the hook's doing.
_CACHES = frozenset({"__pycache__", ".cache", ".npm", "node-compile-cache"})

# Of this executor. They are set once, before it takes its first call.
terms = Terms(
    mechanism="none",
    folder="",
    second_disk=None,
    is_shared=True,
    allow_network=False,
    allow_write=[],
    landlock_abi=None,
)


class View(Protocol):
    """A throw-away version of the user's folders."""

    folders: list[str]  # where hooks find it
    originals: list[str]  # the real folders, if a hook can still reach them

    def scan(self) -> Iterator[tuple[str, os.stat_result | None]]:
        """Every path that may have changed, as it is now. None is a path that is gone."""

    def status_at_first(self, path: str) -> os.stat_result | None:
        """How a path was while `scan` did not name it."""

    def before_renaming(self, path: str) -> None:
        """A hook is about to rename this."""

    def close(self) -> None:
        """Undo all changes."""


class Journal:
    """The real paths that hooks have written since somebody last asked."""

    def __init__(self) -> None:
        self.made: set[str] = set()
        self.appended: set[str] = set()
        self.changed: set[str] = set()
        self.has_read_a_log = False


class Place:
    """One workspace."""

    def __init__(self, base: str) -> None:
        self.base = base
        self.view: View | None = None
        self.unwatched: list[str] = []  # throw-away too, but nobody looks at them
        self.touched: set[str] = set()  # real paths at and below which something may have changed
        self.journal = Journal()
        self.log_names: set[str] = set()  # of files at which a look is to be noted in the journal
        self.snapshot: dict[str, os.stat_result | None] = {}
        self.ports: set[int] = set()  # on loopback, of the servers that the run itself started
        self.sockets: set[str] = set()  # the names that its hooks have bound
        self.has_a_server = False  # a hook has listened on a port

    @property
    def folders(self) -> list[str]:
        return [*self.view.folders, self.base] if self.view else [self.base]


_places: dict[str, Place] = {}


def of(base: str) -> Place:
    return _places.get(base) or _places.setdefault(base, Place(base))


def touch(base: str, path: str = "/") -> None:
    """This path is about to be changed. With none, anything may be."""
    folder, name = os.path.split(path)
    of(base).touched.add(os.path.join(os.path.realpath(folder), name))


def forget(base: str) -> None:
    _places.pop(base, None)


def holding(base: str, path: str) -> str | None:
    """The workspace's throw-away folder in which this path lies."""
    return next((folder for folder in of(base).folders if is_within(path, folder)), None)


def is_within(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder.rstrip('/')}/")


def is_within_any(path: str, folders: Iterable[str]) -> bool:
    return any(is_within(path, folder) for folder in folders)


def is_cache(name: str) -> bool:
    return name in _CACHES or name.startswith("hsperfdata_")


def lies_in_a_cache(path: str) -> bool:
    return any(map(is_cache, path.split("/")))
