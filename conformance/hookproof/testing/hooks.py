"""The `claude_hooks` fixture."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import pytest

from hookproof.backends.backend import Cell
from hookproof.cases.case import Step, default_event
from hookproof.engine import refusals
from hookproof.engine.observation import Observation
from hookproof.project.delivery import fire_in
from hookproof.testing.open_cells import OpenCells, Refused, as_pytest_options
from hookproof.util.text import printable


class Hooks:
    """The hooks of one project or plugin, in one cell."""

    def __init__(self, open_cells: OpenCells, cell: Cell, folder: Path) -> None:
        self._open_cells, self._cell, self._folder = open_cells, cell, folder

    def at(self, folder: str | Path) -> "Hooks":
        """The hooks of another folder, given from this one."""
        return Hooks(self._open_cells, self._cell, self._folder / folder)

    def fire(
        self,
        tool: str | None = None,
        input: Mapping[str, Any] | None = None,
        *,
        event: str | None = None,
        prompt: str | None = None,
        message: str | None = None,
        cwd: str = "<root>",
        files: Mapping[str, str] | None = None,
        env: Mapping[str, str] | None = None,
        fields: Mapping[str, Any] | None = None,
        output: str | None = None,
        stub: Mapping[str, Mapping[str, Any]] | None = None,
        git: Mapping[str, Any] | None = None,
        before: Sequence[Mapping[str, Any]] | None = None,
        transcript: str | None = None,
    ) -> Observation:
        """Send one event in a new workspace. The arguments are the keys of a step in a case file."""
        keys = {
            "event": event or default_event(tool, prompt, message),
            "tool": tool,
            "input": input,
            "output": output,
            "prompt": prompt,
            "message": message,
            "cwd": cwd,
            "files": files,
            "env": env,
            "fields": fields,
            "stub": stub,
            "git": git,
            "before": before,
            "transcript": transcript,
            "expect": [{"other_files": "any"}],
        }
        step = msgspec.convert({key: value for key, value in keys.items() if value is not None}, Step)
        project, plan = self._open_cells.project(self._folder)
        cell = self._open_cells.opened(plan, self._cell).cell
        seen = fire_in(cell, project, step).seen
        if seen.unjudged:
            pytest.fail(as_pytest_options(printable(f"hookproof: {seen.unjudged}")), pytrace=False)
        if seen.refusals:
            warnings.warn(
                as_pytest_options(printable(refusals.describe(seen.refusals))), Refused, stacklevel=2
            )
        return seen
