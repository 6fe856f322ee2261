"""What a workspace's hooks may change."""

from __future__ import annotations

from hookproof.executor import places
from hookproof.executor.sandbox import mounts

_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/random", "/dev/urandom")


class Bounds:
    def __init__(self, base: str) -> None:
        terms = places.terms
        self.place = places.of(base)
        self.has_own_system = terms["mechanism"] in ("namespaces", "container")
        self._own = [
            *self.place.folders,
            *self.place.unwatched,
            *_DEVICES,
            *filter(None, [terms["second_disk"]]),
        ]
        self._allowed = terms["allow_write"]
        self._temporary = mounts.own_temporary_folders() if self.has_own_system else []
        self._prefixes = tuple(f"{path}/" for path in (*self._own, *self._temporary))

    @property
    def writable(self) -> list[str]:
        return [*self._own, *self._temporary, *self._allowed]

    @property
    def protected(self) -> list[str]:
        """The real project stays as it is, also if it lies in a folder that hooks may write to."""
        return self.place.view.originals if self.place.view else []

    def is_throw_away(self, path: str) -> bool:
        return f"{path}/".startswith(self._prefixes)

    def may_write(self, path: str) -> bool:
        if self.is_throw_away(path):
            return True
        allowed = self._allowed
        if places.is_within_any(path, self.protected):
            allowed = [folder for folder in allowed if places.is_within_any(folder, self.protected)]
        return places.is_within_any(path, allowed)
