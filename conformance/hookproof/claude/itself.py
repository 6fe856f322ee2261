"""Claude Code itself as a subject. The cases bring their own handlers."""

from collections.abc import Iterator
from contextlib import contextmanager

from hookproof.backends.backend import Needs
from hookproof.claude import drivers
from hookproof.engine.cell import OpenCell
from hookproof.engine.driver import Driver
from hookproof.engine.options import Options
from hookproof.engine.planned_case import PlannedCase
from hookproof.engine.proof import Host
from hookproof.engine.workspace import Workspace

DEFAULT_ROOT = "project with spaces"


class ClaudeCode:
    name = "Claude Code"
    has_own_handlers = False

    def needs(self, options: Options) -> Needs:
        return Needs(shared=drivers.files_of_the_host(options), uses_our_python=True, may_run_unconfined=True)

    def host(self, options: Options) -> Host | None:
        return drivers.host_for(options)

    @contextmanager
    def workspace(self, cell: OpenCell, planned: PlannedCase) -> Iterator[Workspace]:
        with cell.empty_workspace(planned.case.has_other_owners) as workspace:
            workspace.create(planned.case.root or DEFAULT_ROOT)
            yield workspace

    def driver(self, cell: OpenCell, planned: PlannedCase) -> Driver:
        return drivers.session_driver(cell, planned.is_shipped)
