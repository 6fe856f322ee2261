"""pytest takes one item at a time. The cases that it will come to next run on the workers meanwhile."""

from concurrent.futures import Future
from contextlib import ExitStack
from itertools import dropwhile
from typing import NamedTuple

import pytest

from hookproof.backends.backend import Cell
from hookproof.engine.cell import OpenCell
from hookproof.engine.plan import Plan
from hookproof.engine.planned_case import PlannedCase
from hookproof.engine.results import Result
from hookproof.engine.run_case import Records, run_case
from hookproof.engine.workers import Workers
from hookproof.testing.open_cells import OpenCells

_KEY = pytest.StashKey["RunningAhead"]()
_MAY_NOT_RUN = {"skip", "skipif", "xfail"}


class RunsACase(pytest.Item):
    planned: PlannedCase
    plan: Plan
    cell: Cell


class _Started(NamedTuple):
    result: Future[Result]
    records: Records  # its own, so that a case that pytest never comes to leaves none in the evidence


class RunningAhead:
    """It never passes a test of another kind, since that may change what the hooks will find."""

    def __init__(self, config: pytest.Config) -> None:
        self._open_cells = OpenCells.of(config)
        options = self._open_cells.options
        is_an_xdist_worker = hasattr(config, "workerinput")  # which is not told what it will get next
        self._is_on = options.workers > 1 and not is_an_xdist_worker and not options.loosens_the_sandbox
        self._stretch: set[pytest.Item] = set()
        self._started: dict[tuple[OpenCell, str], _Started] = {}  # by case id
        self._workers = ExitStack()
        config.pluginmanager.register(self)

    @classmethod
    def of(cls, config: pytest.Config) -> "RunningAhead":
        if _KEY not in config.stash:
            config.stash[_KEY] = cls(config)
        return config.stash[_KEY]

    def result_of(self, item: RunsACase) -> Result:
        cell, records = self._open_cells.opened(item.plan, item.cell)
        if self._is_on and item not in self._stretch:
            self._start_at(item)
        for planned in _launched_for(item, cell):
            if started := self._started.get((cell, planned.id)):
                started.result.result()
                records.update(started.records)
        if started := self._started.pop((cell, item.planned.id), None):
            return started.result.result()
        return run_case(cell, item.plan.subject, item.planned, records)

    def pytest_runtest_teardown(self, nextitem: pytest.Item | None) -> None:
        if nextitem not in self._stretch:
            self._stop()

    @pytest.hookimpl(tryfirst=True)  # before the evidence is written
    def pytest_sessionfinish(self) -> None:
        self._stop()

    def _start_at(self, first: RunsACase) -> None:
        stretch = _stretch_from(first)
        self._stretch = set(stretch)
        cells = {}
        for item in filter(_is_sure_to_run, stretch):
            if cell := self._open_cells.if_it_opens(item.plan, item.cell):
                cells[item] = cell
        if not cells:
            return
        workers = self._workers.enter_context(Workers(list(set(cells.values()))))
        for item, cell in cells.items():
            for planned in _launched_for(item, cell):
                if (cell, planned.id) not in self._started:
                    records: Records = {}
                    result = workers.submit(run_case, cell, item.plan.subject, planned, records)
                    self._started[cell, planned.id] = _Started(result, records)

    def _stop(self) -> None:
        self._stretch.clear()
        self._started.clear()
        self._workers.close()


def _stretch_from(first: RunsACase) -> list[RunsACase]:
    stretch = []
    for item in dropwhile(lambda item: item is not first, first.session.items):
        if not isinstance(item, RunsACase):
            break
        stretch.append(item)
    return stretch


def _is_sure_to_run(item: RunsACase) -> bool:
    return _MAY_NOT_RUN.isdisjoint(mark.name for mark in item.iter_markers())


def _launched_for(item: RunsACase, cell: OpenCell) -> list[PlannedCase]:
    """A review only reads the records of other cases, and through the real Claude Code it is skipped."""
    if item.planned.review is None:
        return [item.planned]
    return [] if cell.host else item.planned.review.cases
