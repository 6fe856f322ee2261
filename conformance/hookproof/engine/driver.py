"""What the engine asks of a driver."""

from typing import Protocol

from hookproof.cases.case import Case, Step
from hookproof.engine.observation import Observation
from hookproof.engine.workspace import Workspace


class Driver(Protocol):
    """Delivers a step and observes. It never decides a verdict."""

    def skip_reason(self, case: Case) -> str | None:
        """Why this driver cannot produce the case."""

    def observe(self, workspace: Workspace, step: Step) -> Observation:
        """The workspace holds the step's files and is marked. The caller adds what changed."""
