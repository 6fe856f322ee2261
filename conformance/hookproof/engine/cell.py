"""Open cells: each has proven its shell, mode and Python, and lends out empty workspaces."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

from hookproof.backends.backend import Backend, Cell, Executor, Needs, Request
from hookproof.backends.choice import open_backend
from hookproof.engine.options import Options
from hookproof.engine.proof import Host, prove_cell, system_of
from hookproof.engine.workspace import Workspace
from hookproof.executor import cell_setup, workspaces
from hookproof.executor.cell_setup import Setup
from hookproof.executor.messages import ExecutorError
from hookproof.util.errors import HookproofError
from hookproof.util.text import announce

DEFAULT_TIMEOUT = 10.0


class OpenCell:
    def __init__(self, asked: Cell, options: Options, backend: Backend, host: Host | None) -> None:
        self.asked = asked
        self.options = options
        self.backend = backend
        self.provides = backend.provides
        self.host = host
        self._setups: dict[Executor, Setup] = {}
        with self.empty_workspace() as workspace:
            self.proof = prove_cell(asked, workspace, "claude" if host else backend.recorded_as)
            self.system = system_of(workspace)
            self.is_bin_sh = workspace.executor.call(cell_setup.is_bin_sh, workspace.setup["shell"])

    @contextmanager
    def empty_workspace(self, other_owners: bool = False) -> Iterator[Workspace]:
        with self.backend.lease(self.asked, other_owners) as executor:
            if executor not in self._setups:
                self._setups[executor] = self.backend.set_up(executor, self.asked)
            setup = self._setups[executor]
            base = executor.call(workspaces.begin, setup["shell"])
            try:
                yield Workspace(executor, setup, base, self.options.timeout or DEFAULT_TIMEOUT)
            finally:
                if executor.is_alive:
                    executor.call(workspaces.end, base)


@contextmanager
def open_cells_for(
    needs: Needs, host: Host | None, cells: Sequence[Cell], options: Options
) -> Iterator[list[OpenCell]]:
    """All before anything runs, so that a missing shell or Python stops the run at once."""
    try:
        with closing(open_backend(Request(list(cells), options, needs))) as backend:
            with ThreadPoolExecutor(max(2, options.workers)) as threads:
                opened = list(threads.map(lambda cell: OpenCell(cell, options, backend, host), cells))
            if options.names_the_sandbox:
                _announce_sandbox(backend, opened)
            # Two ways to ask for one cell, such as 3.12 and 3.12.1, make one cell.
            yield list({cell.proof: cell for cell in opened}.values())
    except ExecutorError as error:
        raise HookproofError(str(error)) from None


def _announce_sandbox(backend: Backend, cells: list[OpenCell]) -> None:
    if backend.description:
        announce(f"sandbox: {backend.description}")
    if shells := sorted({cell.proof.shell for cell in cells if not cell.is_bin_sh}):
        announce(f"a `#!/bin/sh` script gets this machine's own sh, not {' or '.join(shells)}")
