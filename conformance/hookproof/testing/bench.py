"""The cells of one pytest process: each is opened when first used, and closed with the session."""

import re
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click
import pytest

from hookproof.backends.backend import Cell, Mode
from hookproof.cases.case import Case
from hookproof.cells import Options
from hookproof.cli.cell_flags import cell_flags
from hookproof.errors import HookproofError
from hookproof.examiner import Examiner
from hookproof.plan import Job, Plan
from hookproof.project.copies import Copies
from hookproof.project.secrets import hide_secrets
from hookproof.runner import open_stations
from hookproof.testing import reports

_SANDBOX = ("allow-network", "allow-write", "no-sandbox")
_KEY = pytest.StashKey["Bench"]()


class Refused(pytest.PytestWarning):
    """The sandbox kept something from a hook."""


def as_pytest_options(text: str) -> str:
    return re.sub(f"--({'|'.join(_SANDBOX)})", r"--hookproof-\1", text)


def label(cell: Cell) -> str:
    return "-".join(filter(None, (cell.shell, cell.mode, cell.python)))


class Bench:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._projects: dict[Path, tuple[Copies, Plan]] = {}
        self._examiners: dict[tuple[int, Cell], Examiner | HookproofError] = {}
        self._chosen: dict[tuple[Mode, ...], list[Cell]] = {}
        self._open = ExitStack()
        self.options = Options()
        config.add_cleanup(self._open.close)
        config.pluginmanager.register(reports)

    @classmethod
    def of(cls, config: pytest.Config) -> "Bench":
        if _KEY not in config.stash:
            config.stash[_KEY] = cls(config)
        return config.stash[_KEY]

    def cells(self, default_modes: Sequence[Mode]) -> list[Cell]:
        """Read the options as the command line reads its own flags."""
        key = tuple(default_modes)

        @click.command()
        @click.option("--strict", is_flag=True)
        @cell_flags(default_modes)
        def choose(cells: list[Cell], options: Options) -> int:
            self._chosen[key], self.options = cells, options
            return 0

        if key not in self._chosen:
            try:
                choose.main(self._flags(), standalone_mode=False)
            except click.ClickException as error:
                raise pytest.UsageError(error.format_message().replace("'--", "'--hookproof-")) from None
        return self._chosen[key]

    def _flags(self) -> list[str]:
        flags = []
        for name in (
            "shell",
            "mode",
            "python",
            "containers",
            "image",
            "claude",
            "timeout",
            "strict",
            *_SANDBOX,
        ):
            given: Any = self._config.getoption(f"--hookproof-{name}")
            for value in filter(None, given if isinstance(given, list) else [given]):
                flags.append(f"--{name}" if value is True else f"--{name}={value}")
        return flags

    def project(self, folder: Path) -> tuple[Copies, Plan]:
        if folder not in self._projects:
            hide_secrets(folder)
            copies = Copies(folder)
            plan = Plan(subject=copies.name, jobs=[Job(case=Case(id=copies.name), project=copies)])
            self._projects[folder] = copies, plan
        return self._projects[folder]

    def examiner(self, plan: Plan, cell: Cell) -> Examiner:
        key = id(plan), cell
        if key not in self._examiners:
            try:
                (station,) = self._open.enter_context(open_stations(plan, [cell], self.options))
                self._examiners[key] = Examiner(station)
            except HookproofError as error:  # a cell that does not open is not tried for every case
                self._examiners[key] = error
        if isinstance(found := self._examiners[key], HookproofError):
            pytest.fail(f"hookproof: {found}", pytrace=False)
        return found
