"""A break is one small mistake, as splices of some code."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec import Struct

from hookproof.util.text import clip

_QUOTED = 60  # characters of code in the words for a change


class Stretch(NamedTuple):
    """Some of the code, and where it starts."""

    start: int
    data: bytes

    @property
    def end(self) -> int:
        return self.start + len(self.data)

    @property
    def text(self) -> str:
        return self.data.decode(errors="replace")

    @property
    def quoted(self) -> str:
        return f"`{clip(' '.join(self.text.split()), _QUOTED)}`"

    def part(self, start: int, end: int) -> "Stretch":
        """The offsets count from the start of this stretch."""
        return Stretch(self.start + start, self.data[start:end])


class Splice(NamedTuple):
    start: int
    end: int
    new: bytes


class Break(Struct, frozen=True):
    change: str  # in words
    at: int  # the offset that is reported
    splices: tuple[Splice, ...]  # in the order of the text

    def applied(self, code: bytes) -> bytes:
        for start, end, new in reversed(self.splices):
            code = code[:start] + new + code[end:]
        return code


def replaced(stretch: Stretch, new: str, change: str) -> Break:
    return Break(change, stretch.start, (Splice(stretch.start, stretch.end, new.encode()),))


def changed(stretch: Stretch, new: str) -> Break:
    return replaced(stretch, new, f"{stretch.quoted} becomes `{new}`")


def dropped(stretch: Stretch, filler: str = "") -> Break:
    return replaced(stretch, filler, f"{stretch.quoted} is dropped")


def moved(breaks: Iterable[Break], offset: int) -> Iterator[Break]:
    """Those of code that stands inside other code, at this offset."""
    for one in breaks:
        splices = tuple(Splice(start + offset, end + offset, new) for start, end, new in one.splices)
        yield Break(one.change, one.at + offset, splices)
