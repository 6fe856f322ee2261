"""File content and fixtures. Large content is described, not stored."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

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


def runs(content: Content) -> list[tuple[str, int]]:
    """The content as (text, times) pairs, which is how the executor takes it."""
    pieces = [content] if isinstance(content, str) else content
    return [
        (piece, 1)
        if isinstance(piece, str)
        else (piece.repeat + bytes.fromhex(piece.hex).decode(errors="surrogateescape"), piece.times)
        for piece in pieces
    ]


def spell_out(content: Content) -> str:
    return "".join(text * times for text, times in runs(content))
