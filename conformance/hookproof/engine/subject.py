"""What the engine asks of a subject: an implementation, a project, or Claude Code itself."""

from contextlib import AbstractContextManager
from typing import Protocol

from hookproof.backends.backend import Needs
from hookproof.engine.cell import OpenCell
from hookproof.engine.driver import Driver
from hookproof.engine.options import Options
from hookproof.engine.planned_case import PlannedCase
from hookproof.engine.proof import Host
from hookproof.engine.workspace import Workspace


class Subject(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def has_own_handlers(self) -> bool:
        """If so, a result names those that ran, and they may change files that the case does not name."""

    def needs(self, options: Options) -> Needs: ...

    def host(self, options: Options) -> Host | None:
        """The real program that events go through, if one was asked for."""

    def workspace(self, cell: OpenCell, planned: PlannedCase) -> AbstractContextManager[Workspace]:
        """With the subject in it, for the length of one case."""

    def driver(self, cell: OpenCell, planned: PlannedCase) -> Driver: ...
