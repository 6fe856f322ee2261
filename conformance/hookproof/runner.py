"""Run a plan in every cell, on a pool of threads."""

import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

from msgspec import Struct

from hookproof.backends.backend import Backend, Cell, Request
from hookproof.backends.local.sandbox import open_sandbox, open_unconfined
from hookproof.cells import Host, Options, Proof
from hookproof.errors import HookproofError
from hookproof.examiner import Examiner
from hookproof.executor.messages import ExecutorError
from hookproof.matrix.rows import Record
from hookproof.ordering import cheap_first, dear_first
from hookproof.plan import Plan
from hookproof.results import Result
from hookproof.station import Station
from hookproof.text import announce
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
    shared = {path for job in plan.jobs if job.project for path in job.project.shared}
    request = Request(
        cells=list(cells),
        workers=options.workers,
        shared=sorted(shared | ({claude.path} if claude else set())),
        alone=bool(shared),
        # Suites default to the running Python. A user's hooks get the one on the PATH, as from the host.
        default_python=sys.executable if plan.implementation else None,
        allow_network=options.allow_network,
        allow_write=list(options.allow_write),
    )
    try:
        with closing(_open_backend(request, options, plan.is_all_ours)) as backend:
            with ThreadPoolExecutor(max(2, options.workers)) as pool:
                opened = list(pool.map(lambda cell: Station(cell, plan, options, backend, claude), cells))
            _announce_sandbox(backend, opened)
            # Two ways to ask for one cell, such as 3.12 and 3.12.1, make one cell.
            yield list({station.proof: station for station in opened}.values())
    except ExecutorError as error:
        raise HookproofError(str(error)) from None


def _open_backend(request: Request, options: Options, may_be_unconfined: bool) -> Backend:
    if options.containers:
        from hookproof.backends.docker.backend import DockerBackend

        return DockerBackend(request, options.image)
    if options.no_sandbox:
        return open_unconfined(request)
    return open_sandbox(request, may_be_unconfined)


def _announce_sandbox(backend: Backend, stations: list[Station]) -> None:
    if backend.description:
        announce(f"sandbox: {backend.description}")
    if shells := sorted({one.proof.shell for one in stations if not one.is_bin_sh}):
        announce(f"a `#!/bin/sh` script gets this machine's own sh, not {' or '.join(shells)}")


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
