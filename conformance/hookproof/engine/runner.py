"""Run a plan in every cell, on a pool of threads."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager

from msgspec import Struct
from msgspec.structs import replace

from hookproof.backends.backend import Cell
from hookproof.engine.cell import OpenCell, open_cells_for
from hookproof.engine.options import Options
from hookproof.engine.ordering import cheap_first, dear_first
from hookproof.engine.plan import Plan
from hookproof.engine.proof import Host, Proof, System
from hookproof.engine.records import Record
from hookproof.engine.results import Result
from hookproof.engine.run_case import Records, run_case
from hookproof.engine.workers import Workers


class Run(Struct, kw_only=True):
    plan: Plan
    options: Options
    cells: list[Proof]
    results: list[Result]  # cell by cell, in the plan's order
    records: dict[Proof, list[Record]]
    claude: Host | None = None
    systems: dict[Proof, System] = {}  # evidence of format 1 has none

    def by_cell(self) -> dict[Proof, list[Result]]:
        found: dict[Proof, list[Result]] = {cell: [] for cell in self.cells}
        for result in self.results:
            found.get(result.cell, []).append(result)
        return found


def open_cells(plan: Plan, cells: Sequence[Cell], options: Options) -> AbstractContextManager[list[OpenCell]]:
    needs = plan.subject.needs(options)
    if not all(planned.is_shipped for planned in plan.cases):
        needs = replace(needs, may_run_unconfined=False)
    return open_cells_for(needs, plan.subject.host(options), cells, options)


def run_plan(plan: Plan, cells: Sequence[Cell], options: Options, on_result: Callable[[Result], None]) -> Run:
    with open_cells(plan, cells, options) as opened:
        return run_in(opened, plan, on_result)


def run_in(cells: list[OpenCell], plan: Plan, on_result: Callable[[Result], None]) -> Run:
    options = cells[0].options
    records: dict[OpenCell, Records] = {cell: {} for cell in cells}
    results = []
    with Workers(cells) as workers:
        for result in _results(plan, records, workers):
            results.append(result)
            on_result(result)
            if options.exit_first and result.status == "fail":
                break
    return Run(
        plan=plan,
        options=options,
        cells=sorted(cell.proof for cell in cells),
        results=in_order(results, plan),
        records={cell.proof: _relied_on(records[cell], plan, results, cell.proof) for cell in cells},
        claude=cells[0].host,
        systems={cell.proof: cell.system for cell in cells},
    )


def in_order(results: list[Result], plan: Plan) -> list[Result]:
    position = {planned.id: index for index, planned in enumerate(plan.cases)}
    return sorted(results, key=lambda result: (result.cell, position[result.id]))


def _results(plan: Plan, records: dict[OpenCell, Records], workers: Workers) -> Iterator[Result]:
    cells, reported = list(records), {planned.id for planned in plan.cases}
    launched = [planned for planned in plan.cases if not planned.review]
    if cells[0].host is None:  # through the real Claude Code, reviews are skipped
        launched += [planned for planned in plan.reviewed if planned.id not in reported]
    order = cheap_first if cells[0].options.exit_first else dear_first
    pending = [
        workers.submit(run_case, cell, plan.subject, planned, records[cell])
        for planned, cell in order(launched, cells)
    ]
    for future in pending:
        if (result := future.result()).id in reported:
            yield result
    for planned in plan.cases:
        if planned.review:
            yield from (run_case(cell, plan.subject, planned, records[cell]) for cell in cells)


def _relied_on(records: Records, plan: Plan, results: list[Result], cell: Proof) -> list[Record]:
    """After -x there may be others, which depend on the number of workers."""
    reported = {result.id for result in results if result.cell == cell}
    was_reviewed = any(planned.review and planned.id in reported for planned in plan.cases)
    return [record for name, record in sorted(records.items()) if was_reviewed or name in reported]
