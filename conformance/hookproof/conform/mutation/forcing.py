"""Break a condition: a branch is never taken, or always, or one of its tests is dropped."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from hookproof.conform.mutation.breaks import Break, Stretch, changed, replaced

Operator = Literal["and", "or", "not"]
OPERATORS: dict[str, Operator] = {"&&": "and", "||": "or", "!": "not"}
_PAIRS = [("<", "<="), (">", ">="), ("-lt", "-le"), ("-gt", "-ge")]
_OFF_BY_ONE = dict(_PAIRS) | {inclusive: strict for strict, inclusive in _PAIRS}


class Condition(Struct, frozen=True):
    code: Stretch
    words: tuple[str, str]  # for false and for true, in its place
    operator: Operator | None = None
    operands: list["Condition"] = []
    given: bool | None = None  # how this single test comes out for every event that Claude Code sends
    is_fixed: bool = False  # no case decides how this single test comes out

    @property
    def is_about_the_machine(self) -> bool:
        if self.operator is None:
            return self.is_fixed
        return all(operand.is_about_the_machine for operand in self.operands)

    @property
    def usual(self) -> bool | None:
        if self.operator is None:
            return self.given
        values = {operand.usual for operand in self.operands}
        if self.operator == "not":
            return negated(values.pop())
        deciding = self.operator == "or"
        if deciding in values:
            return deciding
        return None if None in values else not deciding


def negated(value: bool | None) -> bool | None:
    return None if value is None else not value


def forced(condition: Condition) -> Iterator[Break]:
    yield from _forced_to(condition, False)
    yield from _forced_to(condition, True)


def _forced_to(condition: Condition, value: bool) -> Iterator[Break]:
    """Where one operand can be dropped, that is the finer break, and the whole is left alone."""
    if condition.usual is value or condition.is_about_the_machine:
        return
    if condition.operator == "not" and condition.operands[0].operator:
        yield from _forced_to(condition.operands[0], not value)
    elif condition.operator == ("and" if value else "or"):
        for operand in condition.operands:
            yield from _forced_to(operand, value)
    else:
        change = f"{condition.code.quoted} is {'always' if value else 'never'} true"
        yield replaced(condition.code, condition.words[value], change)
        for operand in condition.operands:
            if operand.operator not in (None, "not", condition.operator):  # the b and c of `a and (b or c)`
                yield from _forced_to(operand, value)


def moved_limit(operator: Stretch, other_side: str) -> Iterator[Break]:
    """Off by one, at a limit. Comparisons with 0 and 1 ask whether there is any, and are forced instead."""
    is_a_limit = other_side.strip('"${}').isupper() or (other_side.isdigit() and int(other_side) > 1)
    if is_a_limit and (new := _OFF_BY_ONE.get(operator.text)):
        yield changed(operator, new)
