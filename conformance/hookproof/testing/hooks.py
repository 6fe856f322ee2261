"""The `claude_hooks` fixture."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hookproof import refusals
from hookproof.backends.backend import Cell
from hookproof.cases.case import Case, Step, default_event
from hookproof.cases.expect import Expect
from hookproof.observation import Observation
from hookproof.project.cases import job_in
from hookproof.project.firing import deliver
from hookproof.testing.bench import Bench, Refused, as_pytest_options
from hookproof.text import printable


class Hooks:
    """The hooks of one project or plugin, in one cell."""

    def __init__(self, bench: Bench, cell: Cell, folder: Path) -> None:
        self._bench, self._cell, self._folder = bench, cell, folder

    def at(self, folder: str | Path) -> "Hooks":
        """The hooks of another folder, given from this one."""
        return Hooks(self._bench, self._cell, self._folder / folder)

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
    ) -> Observation:
        """Send one event in a clean copy. The arguments are the keys of a step in a case file."""
        step = Step(
            event=event or default_event(tool, prompt, message),
            tool=tool,
            input=dict(input or {}),
            prompt=prompt,
            message=message,
            cwd=cwd,
            files=dict(files or {}),
            env=dict(env or {}),
            fields=dict(fields or {}),
            expect=[Expect(other_files="any")],
        )
        project, plan = self._bench.project(self._folder)
        station = self._bench.examiner(plan, self._cell).station
        seen = deliver(station, job_in(project, Case(id="fire", steps=[step]))).seen
        if seen.refusals:
            warnings.warn(
                as_pytest_options(printable(refusals.describe(seen.refusals))), Refused, stacklevel=2
            )
        return seen
