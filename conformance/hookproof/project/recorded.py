"""A project as a bundle knows it: by its case files and the hashes of its hooks."""

from contextlib import AbstractContextManager
from typing import NoReturn

from msgspec import Struct

from hookproof.backends.backend import Needs
from hookproof.engine.cell import OpenCell
from hookproof.engine.driver import Driver
from hookproof.engine.options import Options
from hookproof.engine.planned_case import PlannedCase
from hookproof.engine.proof import Host
from hookproof.engine.workspace import Workspace
from hookproof.util.errors import HookproofError


class RecordedProject(Struct, frozen=True):
    """A subject that can be shown, but not run."""

    name: str
    attachments: dict[str, bytes]
    has_own_handlers: bool = True

    def needs(self, options: Options) -> Needs:
        _refuse()

    def host(self, options: Options) -> Host | None:
        _refuse()

    def workspace(self, cell: OpenCell, planned: PlannedCase) -> AbstractContextManager[Workspace]:
        _refuse()

    def driver(self, cell: OpenCell, planned: PlannedCase) -> Driver:
        _refuse()


def _refuse() -> NoReturn:
    raise HookproofError("a bundle of `hookproof test` holds no copy of the project, so it cannot be rerun")
