"""Run a case with one file of the hook replaced. Only the throw-away tree is written."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

from hookproof.conform.mutation.mutants import HookCode
from hookproof.conform.mutation.stand_in import StandIn
from hookproof.conform.mutation.unbroken import Witness
from hookproof.engine.cell import OpenCell
from hookproof.engine.planned_case import PlannedCase
from hookproof.engine.results import Result
from hookproof.engine.run_case import run_case
from hookproof.engine.subject import Subject
from hookproof.engine.workspace import Workspace
from hookproof.executor.messages import Entry


class _Changed(StandIn):
    def __init__(self, subject: Subject, script: HookCode, content: bytes, seconds: float | None) -> None:
        super().__init__(subject)
        self._script, self._content, self._seconds = script, content, seconds

    @contextmanager
    def workspace(self, cell: OpenCell, planned: PlannedCase) -> Iterator[Workspace]:
        script = self._script
        with self.subject.workspace(cell, planned) as workspace:
            path = os.path.normpath(workspace.locate(script.place))
            text = self._content.decode(errors="surrogateescape")
            for real, name in script.relocated.items():
                text = workspace.expand(name).join(
                    re.split(rf"(?<![\w./-]){re.escape(real)}(?![\w.-])", text)
                )
            workspace.put({path: Entry(content=[(text, 1)], mode=0o755 if script.is_executable else 0o644)})
            workspace.timeout = min(workspace.timeout, self._seconds or workspace.timeout)
            yield workspace


def run_changed(
    subject: Subject, script: HookCode, content: bytes, witness: Witness, seconds: float | None = None
) -> Result:
    """`seconds` shortens the time after which a hook has hung."""
    return run_case(witness.cell, _Changed(subject, script, content, seconds), witness.planned, {})
