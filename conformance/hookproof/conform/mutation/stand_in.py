"""A subject that stands in for the one under test."""

from contextlib import AbstractContextManager

from msgspec.structs import replace

from hookproof.backends.backend import Needs
from hookproof.engine.cell import OpenCell
from hookproof.engine.driver import Driver
from hookproof.engine.options import Options
from hookproof.engine.planned_case import PlannedCase
from hookproof.engine.proof import Host
from hookproof.engine.subject import Subject
from hookproof.engine.workspace import Workspace


class StandIn:
    """The subject as it is, but never unconfined: a break may take out a hook's own safety check."""

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self.name = subject.name
        self.has_own_handlers = subject.has_own_handlers

    def needs(self, options: Options) -> Needs:
        return replace(self.subject.needs(options), may_run_unconfined=False)

    def host(self, options: Options) -> Host | None:
        return self.subject.host(options)

    def workspace(self, cell: OpenCell, planned: PlannedCase) -> AbstractContextManager[Workspace]:
        return self.subject.workspace(cell, planned)

    def driver(self, cell: OpenCell, planned: PlannedCase) -> Driver:
        return self.subject.driver(cell, planned)
