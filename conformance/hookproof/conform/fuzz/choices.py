"""Generators draw numbers, and shrinking edits those numbers: whatever it tries is the generator's own work.

So a shrunk case never strays from what the MUSTs fix. Generators put the plainest option at 0.
"""

from collections.abc import Callable, Iterator, Sequence
from random import Random
from typing import TypeVar

T = TypeVar("T")


class Choices:
    """Draws at random, or replays numbers and then zeros."""

    def __init__(self, source: Random | Sequence[int]) -> None:
        self._source = source
        self.made: list[int] = []
        self._items: list[tuple[int, int]] = []  # where in `made` each item of a list starts and ends

    def below(self, bound: int) -> int:
        if isinstance(self._source, Random):
            return self._record(self._source.randrange(bound))
        at = len(self.made)
        return self._record(min(self._source[at], bound - 1) if at < len(self._source) else 0)

    def chance(self, probability: float) -> bool:
        if isinstance(self._source, Random):
            return bool(self._record(int(self._source.random() < probability)))
        return bool(self.below(2))

    def pick(self, options: Sequence[T]) -> T:
        return options[self.below(len(options))]

    def many(self, item: Callable[[], T], more: float) -> list[T]:
        items = []
        while self.chance(more):
            start = len(self.made) - 1
            items.append(item())
            self._items.append((start, len(self.made)))
        return items

    def _record(self, number: int) -> int:
        self.made.append(number)
        return number

    def simpler(self) -> Iterator[list[int]]:
        """Numbers to replay for a plainer result, the boldest cuts first."""
        made, items = self.made, sorted(self._items, key=lambda item: item[0] - item[1])
        for start, end in items:
            yield made[:start] + made[end:]
        for start, end in items:  # an item takes the place of the list that it is in
            yield made[: max(0, start - 1)] + made[start + 1 : end]
            yield from (made[:start] + made[a:b] + made[end:] for a, b in items if start < a and b <= end)
        for at, number in enumerate(made):
            if not number:
                continue
            for lower in sorted({0, number // 2, number - 1}):
                yield [*made[:at], lower, *made[at + 1 :]]
            yield from ([*made[:at], 0, *made[at + gap :]] for gap in (2, 3, 4))

    def is_simpler_than(self, other: "Choices") -> bool:
        return (len(self.made), self.made) < (len(other.made), other.made)
