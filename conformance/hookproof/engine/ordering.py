"""The order in which cases are started, as pairs of a case and a cell."""

from collections import Counter

from hookproof.cases.content import size
from hookproof.engine.cell import OpenCell
from hookproof.engine.planned_case import PlannedCase

Order = list[tuple[PlannedCase, OpenCell]]

# How many rounds a case waits.
_WAIT_IF_DEAR = 10
_WAIT_IF_IT_ONLY_WARNS = 20
_WAIT_FOR_EACH_EARLIER_CELL = 8
_LARGE = 100_000  # characters


def dear_first(cases: list[PlannedCase], cells: list[OpenCell]) -> Order:
    """So that no worker is left alone with a long case. The first case stays, to expose a hook that hangs."""
    ordered = cases[:1] + sorted(cases[1:], key=_is_dear, reverse=True)
    return [(planned, cell) for planned in ordered for cell in cells]


def cheap_first(cases: list[PlannedCase], cells: list[OpenCell]) -> Order:
    """So that a fault shows early: round after round of one case for each clause, later cells lagging."""
    rounds: Counter[object] = Counter()
    ranked = []
    for planned in cases:
        clause = planned.clauses[:1]
        rounds[clause] += 1
        turn = rounds[clause]
        if _is_dear(planned):
            turn += _WAIT_IF_DEAR
        if planned.only_warns:
            turn += _WAIT_IF_IT_ONLY_WARNS
        for earlier, cell in enumerate(cells):
            ranked.append((turn + earlier * _WAIT_FOR_EACH_EARLIER_CELL, planned, cell))
    ranked.sort(key=lambda entry: entry[0])
    return [(planned, cell) for _, planned, cell in ranked]


def _is_dear(planned: PlannedCase) -> bool:
    return any(
        step.copies > 1 or step.timeout or step.pad_to or size([step.files, step.stdin, step.input]) > _LARGE
        for step in planned.case.steps
    )
