"""The one thing that a machine does: call a function of the executor."""

from collections.abc import Callable
from pathlib import Path
from typing import ParamSpec, Protocol, TypeVar

P = ParamSpec("P")
R = TypeVar("R")


class Machine(Protocol):
    def call(self, function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        """Run a module-level function of `hookproof.executor` there. Safe from many threads."""

    def path(self, shared: Path) -> str:
        """Where a path that was shared with the machine appears on it."""

    def keep(self, folder: str) -> str:
        """Make a folder outlast the machine, and say where the user finds it."""


class ThisMachine:
    def call(self, function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        return function(*args, **kwargs)

    def path(self, shared: Path) -> str:
        return str(shared)

    def keep(self, folder: str) -> str:
        return folder
