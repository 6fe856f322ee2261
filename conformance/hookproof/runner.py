"""Run a plan in every cell, on a pool of threads."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

from msgspec import Struct

from hookproof.cells import Cell, Host, Options, Proof
from hookproof.errors import HookproofError
from hookproof.examiner import Examiner
from hookproof.executor.messages import ExecutorError
from hookproof.matrix.rows import Record
from hookproof.ordering import cheap_first, dear_first
from hookproof.plan import Plan
from hookproof.results import Result
from hookproof.station import Station
from hookproof.workers import Workers


class Run(Struct, kw_only=True):
    plan: Plan
    options: Options
    cells: list[Proof]
    results: list[Result]  # cell by cell, in the plan's order
    records: dict[Proof, list[Record]]
    claude: Host | None = None

    def by_cell(self) -> dict[Proof, list[Result]]:
        found: dict[Proof, list[Result]] = {cell: [] for cell in self.cells}
        for result in self.results:
            found.get(result.cell, []).append(result)
        return found


@contextmanager
def open_stations(plan: Plan, cells: Sequence[Cell], options: Options) -> Iterator[list[Station]]:
    """Open every cell before anything runs, so that a missing shell or Python stops the run at once."""
    claude = None
    if options.claude is not None:
        from hookproof.drivers.claude_binary import find_claude

        claude = find_claude(options.claude)
    if options.containers:
        from hookproof.machines.images import cell_image

        for cell in cells:  # images are built in this thread, which Ctrl-C reaches
            cell_image(cell, options.image)
    opening: list[Future[Station]] = []
    with ThreadPoolExecutor(max(2, options.workers)) as pool:
        try:
            opening += [pool.submit(Station, cell, plan, options, claude) for cell in cells]
            # Two ways to ask for one cell, such as 3.12 and 3.12.1, make one cell.
            yield list({station.proof: station for station in (one.result() for one in opening)}.values())
        except ExecutorError as error:
            raise HookproofError(str(error)) from None
        finally:
            started = [one for one in opening if not one.cancel()]
            list(pool.map(Station.close, [one.result() for one in started if one.exception() is None]))


def run_plan(plan: Plan, cells: Sequence[Cell], options: Options, on_result: Callable[[Result], None]) -> Run:
    with open_stations(plan, cells, options) as stations:
        return run_in(stations, plan, on_result)


def run_in(stations: list[Station], plan: Plan, on_result: Callable[[Result], None]) -> Run:
    options, examiners = stations[0].options, [Examiner(station) for station in stations]
    results = []
    with Workers(stations) as workers:
        for result in _results(plan, examiners, workers):
            results.append(result)
            on_result(result)
            if options.exit_first and result.status == "fail":
                break
    cells = sorted(station.proof for station in stations)
    claude = stations[0].claude
    return Run(
        plan=plan,
        options=options,
        cells=cells,
        results=in_order(results, plan),
        records={one.station.proof: _records(one, results) for one in examiners},
        claude=Host(claude.version, claude.sha256) if claude else None,
    )


def in_order(results: list[Result], plan: Plan) -> list[Result]:
    position = {job.case.id: index for index, job in enumerate(plan.jobs)}
    return sorted(results, key=lambda result: (result.cell, position[result.id]))


def _records(examiner: Examiner, results: list[Result]) -> list[Record]:
    """Those that a result rests on. After -x there may be others, which depend on the number of workers."""
    plan, reported = examiner.station.plan, {one.id for one in results if one.cell == examiner.station.proof}
    reviewed = any(job.case.review and job.case.id in reported for job in plan.jobs)
    return [record for name, record in sorted(examiner.records.items()) if reviewed or name in reported]


def _results(plan: Plan, examiners: list[Examiner], workers: Workers) -> Iterator[Result]:
    reported = {job.case.id for job in plan.jobs}
    launched = [job for job in plan.jobs if not job.case.review]
    if not examiners[0].station.claude:
        launched += [row for row in plan.launch_rows if row.case.id not in reported]
    order = cheap_first if examiners[0].station.options.exit_first else dear_first
    for pending in [
        workers.submit(examiners[cell].run, job) for job, cell in order(launched, len(examiners))
    ]:
        if (result := pending.result()).id in reported:
            yield result
    yield from (examiner.run(job) for job in plan.jobs if job.case.review for examiner in examiners)
