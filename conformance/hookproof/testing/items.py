"""Cases as pytest items: one for each case and cell."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytest

from hookproof.backends.backend import Cell
from hookproof.conform.planning import choose_suites, plan_suites
from hookproof.engine.plan import Plan
from hookproof.engine.planned_case import PlannedCase
from hookproof.engine.results import Result
from hookproof.engine.runner import Run
from hookproof.executor.messages import ExecutorError
from hookproof.project.own_cases import cases_in
from hookproof.reports.failures import explain, rerun_command
from hookproof.testing.open_cells import OpenCells, Refused, as_pytest_options, label
from hookproof.testing.running_ahead import RunningAhead, RunsACase
from hookproof.util.errors import HookproofError
from hookproof.util.files import read_bytes
from hookproof.util.masking import spare
from hookproof.util.text import printable


class MissedShould(pytest.PytestWarning):
    """A case whose clauses are all SHOULD did not hold."""


class CaseItem(RunsACase):
    def __init__(
        self, *, planned: PlannedCase, plan: Plan, cell: Cell, command: list[str], **node: Any
    ) -> None:
        super().__init__(**node)
        self.planned, self.plan, self.cell, self.command = planned, plan, cell, command
        self.result: Result | None = None

    def runtest(self) -> None:
        try:
            result = RunningAhead.of(self.config).result_of(self)
        except (HookproofError, ExecutorError) as error:
            raise pytest.fail.Exception(f"hookproof: {printable(str(error))}", pytrace=False) from None
        self.result = result
        if result.is_unjudged:
            pytest.fail(f"hookproof: {as_pytest_options(result.reason)}", pytrace=False)
        if result.refused:
            warnings.warn(as_pytest_options(result.refused), Refused, stacklevel=1)
        if result.status == "skip":
            pytest.skip(result.reason)
        if result.status == "xfail":
            pytest.xfail(result.reason)
        if result.status != "pass":
            options = OpenCells.of(self.config).options
            run = Run(plan=self.plan, options=options, cells=[], results=[], records={})
            explanation = explain(result, self.planned, rerun_command(run, self.command, result))
            if result.status == "fail":
                pytest.fail(explanation, pytrace=False)
            warnings.warn(explanation, MissedShould, stacklevel=1)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


class _Cases(pytest.Collector):
    def items(
        self, plan: Plan, cases: list[PlannedCase], cells: list[Cell], command: list[str]
    ) -> list[CaseItem]:
        spare(planned.id for planned in cases)
        return [
            CaseItem.from_parent(
                self,
                name=printable(f"{planned.id}[{label(cell)}]"),
                planned=planned,
                plan=plan,
                cell=cell,
                command=command,
            )
            for cell in cells
            for planned in cases
        ]

    @contextmanager
    def plain_errors(self) -> Iterator[None]:
        try:
            yield
        except HookproofError as error:
            raise self.CollectError(printable(str(error))) from None


class CaseFileNode(_Cases, pytest.File):
    def collect(self) -> list[CaseItem]:
        open_cells, folder = OpenCells.of(self.config), self.path.parents[1]
        with self.plain_errors():
            project, plan = open_cells.project(folder)
            cases = cases_in(project, self.path, read_bytes(self.path))
        return self.items(plan, cases, open_cells.cells(["normal"]), ["hookproof", "test", str(folder)])


class Suites(_Cases):
    def collect(self) -> list[CaseItem]:
        names, sets, impl = (self.config.getoption(f"hookproof_{name}") for name in ("suite", "set", "impl"))
        names, sets = [name for name in names or [] if name != "all"], sorted(set(sets or []))
        with self.plain_errors():
            implementation, suites = choose_suites(Path(impl) if impl else None, names, sets)
            plan = plan_suites(implementation, suites, sets)
        cells = OpenCells.of(self.config).cells(["normal", "optimized"])
        return self.items(plan, plan.cases, cells, ["hookproof", "conform", *([impl] if impl else [])])
