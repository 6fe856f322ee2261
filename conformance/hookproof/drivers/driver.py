"""What the station asks of a driver."""

from typing import Protocol

from hookproof.box import Box
from hookproof.cases.case import Step
from hookproof.observation import Observation
from hookproof.plan import Job


class Driver(Protocol):
    def skip_reason(self, job: Job) -> str | None:
        """Why this driver cannot produce the case."""

    def observe(self, box: Box, job: Job, step: Step) -> Observation:
        """Deliver the event. The box holds the step's files and is marked; the caller adds the changes."""


class HookDriver(Driver, Protocol):
    def start_handler(self, box: Box, handler: str, step: Step) -> Observation:
        """Deliver the event to one handler, given as JSON. The fact `stdin` is what was sent, if known."""
