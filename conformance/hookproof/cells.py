"""A cell is a shell, a mode and a Python, and the way that cases are driven there."""

from typing import Literal

from msgspec import Struct

Mode = Literal["normal", "optimized"]
DriverName = Literal["local", "container", "claude"]


class Cell(Struct, frozen=True):
    """What was asked for. None means this machine's own, or the image's."""

    shell: str | None = None
    mode: Mode = "normal"
    python: str | None = None


class Proof(Struct, frozen=True, order=True):
    """What a process that was launched in the cell really saw."""

    shell: str
    mode: Mode
    python: str
    driver: DriverName

    def __str__(self) -> str:
        return f"{self.shell} {self.mode} {self.python}"


class Options(Struct, frozen=True, kw_only=True):
    """How the cells of one run are opened and used."""

    containers: bool = False
    image: str | None = None
    claude: str | None = None
    execute: bool = False
    workers: int = 1
    timeout: float | None = None
    strict: bool = False
    exit_first: bool = False
    keep: bool = False
