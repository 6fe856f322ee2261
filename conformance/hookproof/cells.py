"""A cell is a shell, a mode and a Python, and the way that cases are driven there."""

from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct

from hookproof.backends.backend import Cell, Mode

Version = Annotated[str, Meta(pattern=r"^\d+\.\d+\.\d+\Z")]
DriverName = Literal["local", "container", "claude"]


class Proof(Struct, frozen=True, order=True):
    """What a process that was launched in the cell really saw."""

    shell: Annotated[str, Meta(pattern=r"^[\w.+-]+\Z")]
    mode: Mode
    python: Version
    driver: DriverName

    @property
    def minor_python(self) -> str:
        return self.python.rpartition(".")[0]

    def __str__(self) -> str:
        return f"{self.shell} {self.mode} {self.python}"


class Host(Struct, frozen=True):
    """The Claude Code that a run went through."""

    version: Version
    sha256: str


class Options(Struct, frozen=True, kw_only=True):
    """How the cells of one run are opened and used."""

    containers: bool = False
    image: str | None = None
    no_sandbox: bool = False
    allow_network: bool = False
    allow_write: tuple[str, ...] = ()
    claude: str | None = None
    execute: bool = False
    workers: int = 1
    timeout: float | None = None
    strict: bool = False
    exit_first: bool = False
    keep: bool = False


def cells_for(
    shells: Sequence[str], modes: Sequence[Mode], pythons: Sequence[str], containers: bool
) -> list[Cell]:
    """Every combination. With no shell named, containers get both and this machine its own."""
    usual = ["dash", "bash"] if containers else [""]
    return [
        Cell(shell or None, mode, python or None)
        for python in pythons or [""]
        for shell in shells or usual
        for mode in modes
    ]
