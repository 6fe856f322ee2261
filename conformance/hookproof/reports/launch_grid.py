"""Lay out the launch matrix, with a mark for each of its rows."""

from msgspec import Struct

from hookproof.engine.records import Record
from hookproof.engine.runner import Run


class Mark(Struct, frozen=True):
    """One row of the matrix, over all the cells of one shell."""

    id: str
    arrived: bool
    as_expected: bool


class LaunchTable(Struct):
    """Marks by the way that the handler is written, and by the root's name."""

    shell: str
    roots: list[str] = []
    marks: dict[str, dict[str, list[Mark]]] = {}
    size: int = 0


def launch_tables(run: Run) -> list[LaunchTable]:
    by_shell: dict[str, dict[str, list[Record]]] = {}
    for cell in run.cells:
        for record in run.records.get(cell, []):
            by_shell.setdefault(cell.shell, {}).setdefault(record.id, []).append(record)
    order = {planned.id: index for index, planned in enumerate(run.plan.reviewed or run.plan.cases)}

    tables = []
    for shell, rows in by_shell.items():
        table = LaunchTable(shell, size=len(rows))
        for name in sorted(rows, key=lambda name: order.get(name, len(order))):
            _add(table, rows[name])
        tables.append(table)
    return tables


def _add(table: LaunchTable, records: list[Record]) -> None:
    first = records[0]
    mark = Mark(
        id=first.id,
        arrived=all(record.reached for record in records),
        as_expected=all(record.as_expected for record in records),
    )
    if first.root not in table.roots:
        table.roots.append(first.root)
    table.marks.setdefault(_spelling(first.id), {}).setdefault(first.root, []).append(mark)


def _spelling(case_id: str) -> str:
    match case_id.split("/")[2:]:
        case ["grid" | "negative", _target, spelling, *_]:
            return spelling
        case ["documented", *_]:
            return "documented"
        case _:
            return case_id
