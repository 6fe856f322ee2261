"""What it takes to get to a place in a hook.

Routes are told from the view of an *ordinary* event: one that is well formed, and matches none of the hook's
patterns. Its route is empty.
"""

from itertools import count
from typing import Literal

from msgspec import Struct

FieldPath = tuple[str, ...]
How = Literal["equal", "prefix", "suffix", "contains", "regex", "glob"]
Cause = Literal[
    "match",  # the event matches one of the hook's patterns
    "failure",  # something went wrong, such as parsing the event
    "unsure",  # it depends on what we cannot see, such as a file's content
    "label",  # nothing: it only tells the options of a value apart
]
serials = count(1)


class Pattern(Struct, frozen=True):
    """A literal that a hook compares the event with."""

    field: FieldPath
    how: How
    text: str
    direct: bool = True  # with the field itself, not with something made from it


class Branch(Struct, frozen=True):
    """A turn that an ordinary event does not take, or may not take."""

    cause: Cause
    serial: int  # the two sides of one test differ in sign
    patterns: frozenset[Pattern] = frozenset()


Route = tuple[Branch, ...]


def has(route: Route, cause: Cause) -> bool:
    return any(branch.cause == cause for branch in route)


def is_rare(route: Route) -> bool:
    """Whether an ordinary event is sure not to go this way."""
    return any(branch.cause in ("match", "failure") for branch in route)


def label() -> Branch:
    return Branch("label", next(serials))


def without_labels(route: Route) -> Route:
    return tuple(branch for branch in route if branch.cause != "label")


def shared_length(one: Route, other: Route) -> int:
    for index, (ours, theirs) in enumerate(zip(one, other, strict=False)):
        if ours is not theirs:
            return index
    return min(len(one), len(other))


def merged(one: Route, other: Route) -> Route:
    """The route of two paths that have met: the more ordinary of the two."""
    shared = shared_length(one, other)
    ours, theirs = one[shared:], other[shared:]
    if not ours or not theirs:
        return one[:shared]
    for cause in ("failure", "match"):
        if has(ours, cause) != has(theirs, cause):
            return other if has(ours, cause) else one
    taken = {branch.serial: branch for branch in ours + theirs}
    one_sided = (branch for serial, branch in taken.items() if -serial not in taken)
    return (*one[:shared], *one_sided)
