"""File content and fixtures. Large content is described, not stored."""

from typing import Annotated, Any, Literal, TypeVar

from msgspec import Meta, Struct
from msgspec.structs import astuple

T = TypeVar("T")
Mode = Annotated[str, Meta(pattern="^[0-7]{3,4}$")]


class Table(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A TOML table in which an unknown key is an error."""


class Piece(Table, frozen=True):
    """Text, or bytes in hex, repeated."""

    repeat: str = ""
    hex: Annotated[str, Meta(pattern="^([0-9a-fA-F]{2})*$")] = ""
    times: Annotated[int, Meta(ge=0)] = 1


Content = str | list[str | Piece]


class File(Table, frozen=True):
    """A fixture that is more than plain text."""

    text: Content = ""
    mode: Mode | None = None
    kind: Literal["file", "folder", "fifo", "absent"] = "file"
    link: str | None = None
    hardlink: str | None = None
    foreign_owner: bool = False


Fixture = str | list[str | Piece] | File


def listed(value: T | list[T]) -> list[T]:
    return value if isinstance(value, list) else [value]


def runs(content: Content) -> list[tuple[str, int]]:
    """The content as (text, times) pairs, which is how the executor takes it."""
    pieces: list[str | Piece] = listed(content)
    return [_run(piece) for piece in pieces]


def _run(piece: str | Piece) -> tuple[str, int]:
    if isinstance(piece, str):
        return piece, 1
    return piece.repeat + bytes.fromhex(piece.hex).decode(errors="surrogateescape"), piece.times


def spell_out(content: Content) -> str:
    return "".join(text * times for text, times in runs(content))


def as_piece(table: dict[str, Any]) -> Piece | None:
    """A `{repeat, times}` table inside a tool's input stands for a long string."""
    if len(table) == 2 and isinstance(table.get("repeat"), str) and isinstance(table.get("times"), int):
        return Piece(repeat=table["repeat"], times=max(0, table["times"]))
    return None


def size(value: object) -> int:
    """How much text the repeats anywhere in this value come to."""
    if isinstance(value, Piece):
        return (len(value.repeat) + len(value.hex) // 2) * value.times
    if isinstance(value, Struct):
        return size(astuple(value))
    if isinstance(value, dict):
        piece = as_piece(value)
        return size(piece or tuple(value.values()))
    return sum(size(item) for item in value if item) if isinstance(value, list | tuple) else 0
