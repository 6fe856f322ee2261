"""Run the cases on the hook as it is. Those that pass are the witnesses against its mutants."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from msgspec import Struct

from hookproof.cases.case import Case, Step
from hookproof.conform.mutation.stand_in import StandIn
from hookproof.engine.cell import OpenCell
from hookproof.engine.driver import Driver
from hookproof.engine.observation import HandlerRun, Observation
from hookproof.engine.plan import Plan
from hookproof.engine.planned_case import PlannedCase
from hookproof.engine.results import Result
from hookproof.engine.run_case import run_case
from hookproof.engine.subject import Subject
from hookproof.engine.workers import Workers
from hookproof.engine.workspace import Workspace
from hookproof.executor.messages import Access
from hookproof.util.errors import HookproofError
from hookproof.util.text import announce, count


class Witness(Struct, frozen=True, eq=False, dict=True):
    """A case in a cell, and what the unbroken hook did in it."""

    cell: OpenCell
    planned: PlannedCase
    result: Result
    runs: list[HandlerRun]

    @property
    def seconds(self) -> float:
        return sum(run.seconds for run in self.runs)

    @cached_property
    def opened(self) -> set[str]:
        """The files that its hooks were seen to read."""
        accesses = [access for run in self.runs if run.trace for access in run.trace["files"]]
        return {access["path"] for access in accesses if _is_a_read(access)}

    def may_open(self, place: str) -> bool:
        return place in self.opened or any(run.trace is None for run in self.runs)


def _is_a_read(access: Access) -> bool:
    """Python only looks at a module whose byte code it has."""
    return access["how"] == "read" or (access["how"] == "found" and access["path"].endswith(".py"))


class _Recorder:
    def __init__(self, driver: Driver, runs: list[HandlerRun]) -> None:
        self._driver, self._runs = driver, runs

    def skip_reason(self, case: Case) -> str | None:
        return self._driver.skip_reason(case)

    def observe(self, workspace: Workspace, step: Step) -> Observation:
        seen = self._driver.observe(workspace, step)
        self._runs += seen.handlers
        return seen


class _Watched(StandIn):
    """For one case."""

    def __init__(self, subject: Subject) -> None:
        super().__init__(subject)
        self.runs: list[HandlerRun] = []

    @contextmanager
    def workspace(self, cell: OpenCell, planned: PlannedCase) -> Iterator[Workspace]:
        with self.subject.workspace(cell, planned) as workspace:
            workspace.is_traced = True
            yield workspace

    def driver(self, cell: OpenCell, planned: PlannedCase) -> Driver:
        return _Recorder(self.subject.driver(cell, planned), self.runs)


def find_witnesses(cells: list[OpenCell], plan: Plan) -> list[Witness]:
    witnesses = []
    with Workers(cells) as workers:
        pending = [workers.submit(_watch, cell, plan.subject, one) for one in plan.cases for cell in cells]
        for future in pending:
            witness = future.result()
            _require_a_verdict(witness.result)
            if witness.result.status == "pass":
                witnesses.append(witness)
    if not witnesses:
        raise HookproofError("no case passes on the unbroken hook, so none can notice a break")
    if others := len(pending) - len(witnesses):
        announce(f"left out, as skipped, known to fail or only warning: {count(others, 'case')}")
    return witnesses


def _watch(cell: OpenCell, subject: Subject, planned: PlannedCase) -> Witness:
    watched = _Watched(subject)
    return Witness(cell, planned, run_case(cell, watched, planned, {}), watched.runs)


def _require_a_verdict(result: Result) -> None:
    if result.status == "fail":
        raise HookproofError(
            f"the cases must pass on the unbroken hook, but {result.id} fails: {result.mismatches[0]}"
        )
    if result.is_unjudged:
        raise HookproofError(f"the cases must pass on the unbroken hook, but {result.id} is {result.reason}")
