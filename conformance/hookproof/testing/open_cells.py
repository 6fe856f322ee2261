"""The cells of one pytest process: each is opened when first used, and closed with the session."""

import re
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import pytest

from hookproof.backends.backend import Cell, Mode
from hookproof.cli.choices import MOST_WORKERS, ChoiceError, choose_cells, choose_options
from hookproof.engine.cell import OpenCell
from hookproof.engine.plan import Plan
from hookproof.engine.run_case import Records
from hookproof.engine.runner import open_cells
from hookproof.project.project import Project
from hookproof.project.secrets import hide_secrets
from hookproof.testing import masked_reports
from hookproof.util.errors import HookproofError

_PREFIX = "hookproof_"
_FLAG = re.compile(r"(?<![\w-])--(?=allow-|no-sandbox|shell|mode|python|timeout|containers|claude)")
_KEY = pytest.StashKey["OpenCells"]()


class Refused(pytest.PytestWarning):
    """The sandbox kept something from a hook."""


def as_pytest_options(text: str) -> str:
    return _FLAG.sub("--hookproof-", text)


def label(cell: Cell) -> str:
    return str(cell).replace(" ", "-")


class Opened(NamedTuple):
    cell: OpenCell
    records: Records


class OpenCells:
    def __init__(self, config: pytest.Config) -> None:
        values = vars(config.option)
        self._given = {
            name.removeprefix(_PREFIX): values[name] for name in values if name.startswith(_PREFIX)
        }
        jobs = self._given["jobs"]
        if jobs is not None and not 1 <= jobs <= MOST_WORKERS:
            raise pytest.UsageError(f"--hookproof-jobs must be from 1 to {MOST_WORKERS}")
        try:
            self.options = choose_options({**self._given, "workers": jobs})
            self.cells(["normal"])
        except ChoiceError as error:
            raise pytest.UsageError(as_pytest_options(str(error))) from None
        self._projects: dict[Path, tuple[Project, Plan]] = {}
        self._opened: dict[tuple[int, Cell], Opened | HookproofError] = {}
        self._cleanup = ExitStack()
        config.add_cleanup(self._cleanup.close)
        config.pluginmanager.register(masked_reports)

    @classmethod
    def of(cls, config: pytest.Config) -> "OpenCells":
        if _KEY not in config.stash:
            config.stash[_KEY] = cls(config)
        return config.stash[_KEY]

    def cells(self, default_modes: Sequence[Mode]) -> list[Cell]:
        return choose_cells(self._given, self.options, default_modes)

    def project(self, folder: Path) -> tuple[Project, Plan]:
        if folder not in self._projects:
            hide_secrets(folder, user=self._given["user"])
            project = Project(folder, user=self._given["user"])
            self._projects[folder] = project, Plan(subject=project, cases=[])
        return self._projects[folder]

    def opened(self, plan: Plan, cell: Cell) -> Opened:
        if isinstance(found := self._open(plan, cell), HookproofError):
            pytest.fail(f"hookproof: {as_pytest_options(str(found))}", pytrace=False)
        return found

    def if_it_opens(self, plan: Plan, cell: Cell) -> OpenCell | None:
        found = self._open(plan, cell)
        return found.cell if isinstance(found, Opened) else None

    def _open(self, plan: Plan, cell: Cell) -> Opened | HookproofError:
        key = id(plan), cell
        if key not in self._opened:
            try:
                (open_cell,) = self._cleanup.enter_context(open_cells(plan, [cell], self.options))
                self._opened[key] = Opened(open_cell, {})
            except HookproofError as error:  # a cell that does not open is not tried for every case
                self._opened[key] = error
        return self._opened[key]
