"""Whether the exit codes that a result records are those of a case that held."""

from hookproof.cases.content import listed
from hookproof.cases.expect import Expect

Exits = list[int | None]


def could_have_held(steps: list[list[Expect]], exits: Exits) -> bool:
    """`steps` has the alternatives of each step.

    A result does not say which step an exit code is of, and a project may have any number of handlers.
    So it is enough that the codes can be dealt out to the steps, in order, in some way that suits each.
    """
    dealt = {0}  # how many of the codes the steps so far can have taken
    for alternatives in steps:
        dealt = {end for expect in alternatives for end in _ends(expect, exits, dealt)}
    return len(exits) in dealt


def _ends(expect: Expect, exits: Exits, starts: set[int]) -> set[int]:
    """Where the codes of this step can end, if they begin at one of `starts`."""
    ends = set(starts) if expect.exit is None else set()
    is_within = False
    for index, code in enumerate(exits):
        is_within = (is_within or index in starts) and _allows(expect, code)
        if is_within:
            ends.add(index + 1)
    return ends


def _allows(expect: Expect, code: int | None) -> bool:
    if expect.exit is None:
        return True
    if expect.exit == "nonzero":
        return bool(code)
    return code in listed(expect.exit)
