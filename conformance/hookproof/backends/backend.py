"""What the engine asks of a backend."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Literal, ParamSpec, Protocol, TypeVar

from msgspec import Struct

from hookproof.executor.cell_setup import Setup

P = ParamSpec("P")
R = TypeVar("R")
Mode = Literal["normal", "optimized"]
SHELLS = ("dash", "bash", "ash")


class Cell(Struct, frozen=True):
    """A shell, a mode and a Python, as asked for. None means this machine's own, or the image's."""

    shell: str | None = None
    mode: Mode = "normal"
    python: str | None = None

    def __str__(self) -> str:
        return " ".join(filter(None, (self.shell, self.mode, self.python)))


class Flags(Struct, frozen=True, kw_only=True):
    """What the user said about the backend."""

    containers: bool = False
    image: str | None = None
    no_sandbox: bool = False
    allow_network: bool = False
    allow_write: tuple[str, ...] = ()
    workers: int = 1

    @property
    def loosens_the_sandbox(self) -> bool:
        return self.allow_network or bool(self.allow_write) or self.no_sandbox


class Needs(Struct, frozen=True, kw_only=True):
    """What a subject wants of the backend."""

    shared: list[Path]  # what executors have to see of this machine
    own_tmp: bool = False  # no two workspaces may have the same /tmp at once
    uses_our_python: bool = False  # if the cell names none; otherwise `python3` is the one on the PATH
    may_run_unconfined: bool = False  # if no sandbox holds


class Request(Struct, frozen=True):
    cells: list[Cell]
    flags: Flags
    needs: Needs


class Provides(Struct, frozen=True, kw_only=True):
    own_system: bool = False  # nothing of the user's is there, so a tool call may really run
    overlays: bool = False
    refuses_network: bool = False
    own_servers: bool = True  # a launch can reach a server that the run started
    process_list: bool
    second_disk: bool


class Executor(Protocol):
    """A process that runs the functions of `hookproof.executor`."""

    @property
    def is_alive(self) -> bool: ...

    def call(self, function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R: ...

    def path(self, shared: Path) -> str:
        """Where a path of `Needs.shared` appears there."""

    def interrupt(self) -> None:
        """Make the calls that are under way end soon."""

    def close(self) -> None: ...


class Backend(Protocol):
    provides: Provides
    recorded_as: Literal["local", "container"]
    description: str  # for the user; evidence is the same under each sandbox

    def lease(self, cell: Cell, other_owners: bool = False) -> AbstractContextManager[Executor]:
        """An executor for one workspace. With `other_owners`, one that can give a file to somebody else."""

    def set_up(self, executor: Executor, cell: Cell) -> Setup: ...

    def interrupt(self) -> None: ...

    def close(self) -> None: ...


def fits(wanted: str, version: str) -> bool:
    """Whether a Python's version is the wanted one, such as 3.12."""
    return f"{version}.".startswith(f"{wanted}.")
