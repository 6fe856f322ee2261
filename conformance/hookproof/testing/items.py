"""Cases as pytest items: one for each case and cell."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytest

from hookproof.backends.backend import Cell
from hookproof.errors import HookproofError
from hookproof.executor.messages import ExecutorError
from hookproof.files import read_bytes
from hookproof.implementation import load_implementation
from hookproof.masking import spare
from hookproof.plan import Job, Plan, plan_suites
from hookproof.project.cases import jobs_in
from hookproof.reports.failures import explain, rerun_command
from hookproof.runner import Run
from hookproof.suite import shipped_suite
from hookproof.testing.bench import Bench, Refused, as_pytest_options, label
from hookproof.text import printable


class MissedShould(pytest.PytestWarning):
    """A case whose clauses are all SHOULD did not hold."""


class CaseItem(pytest.Item):
    def __init__(self, *, job: Job, plan: Plan, cell: Cell, command: list[str], **node: Any) -> None:
        super().__init__(**node)
        self.job, self.plan, self.cell, self.command = job, plan, cell, command

    def runtest(self) -> None:
        examiner = Bench.of(self.config).examiner(self.plan, self.cell)
        try:
            result = examiner.run(self.job)
        except (HookproofError, ExecutorError) as error:
            raise pytest.fail.Exception(f"hookproof: {printable(str(error))}", pytrace=False) from None
        if result.is_unjudged:
            pytest.fail(f"hookproof: {as_pytest_options(result.reason)}", pytrace=False)
        if result.refused:
            warnings.warn(as_pytest_options(result.refused), Refused, stacklevel=1)
        if result.status == "skip":
            pytest.skip(result.reason)
        if result.status == "xfail":
            pytest.xfail(result.reason)
        if result.status != "pass":
            run = Run(plan=self.plan, options=examiner.station.options, cells=[], results=[], records={})
            explanation = explain(result, self.job, rerun_command(run, self.command, result))
            if result.status == "fail":
                pytest.fail(explanation, pytrace=False)
            warnings.warn(explanation, MissedShould, stacklevel=1)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


class _Cases(pytest.Collector):
    def items(self, plan: Plan, jobs: list[Job], cells: list[Cell], command: list[str]) -> list[CaseItem]:
        spare(job.case.id for job in jobs)
        return [
            CaseItem.from_parent(
                self,
                name=printable(f"{job.case.id}[{label(cell)}]"),
                job=job,
                plan=plan,
                cell=cell,
                command=command,
            )
            for cell in cells
            for job in jobs
        ]

    @contextmanager
    def plain_errors(self) -> Iterator[None]:
        try:
            yield
        except HookproofError as error:
            raise self.CollectError(printable(str(error))) from None


class CaseFile(_Cases, pytest.File):
    def collect(self) -> list[CaseItem]:
        bench, folder = Bench.of(self.config), self.path.parents[1]
        with self.plain_errors():
            project, plan = bench.project(folder)
            jobs = jobs_in(project, self.path, read_bytes(self.path))
        return self.items(plan, jobs, bench.cells(["normal"]), ["hookproof", "test", str(folder)])


class Suites(_Cases):
    def collect(self) -> list[CaseItem]:
        names, sets, impl = (self.config.getoption(f"hookproof_{name}") for name in ("suite", "set", "impl"))
        names = ["formatter"] if sets else [name for name in names or [] if name != "all"]
        with self.plain_errors():
            implementation = load_implementation(Path(impl) if impl else None, names)
            suites = [shipped_suite(name) for name in sorted({*names, *implementation.hooks})]
            plan = plan_suites(implementation, suites, sorted(set(sets or [])))
        cells = Bench.of(self.config).cells(["normal", "optimized"])
        return self.items(plan, plan.jobs, cells, ["hookproof", "conform", *([impl] if impl else [])])
