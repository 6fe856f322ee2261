"""An implementation as a subject. Suites that have no hook are about Claude Code, and go on to it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from hookproof.backends.backend import Executor, Needs
from hookproof.claude import drivers
from hookproof.claude.itself import ClaudeCode
from hookproof.claude.protocol.settings import HOOKS_FOLDER
from hookproof.conform.direct_driver import DirectDriver, Patience
from hookproof.conform.implementation import Hook, Implementation
from hookproof.conform.matrix.rows import HookDriver, RowDriver
from hookproof.engine.cell import OpenCell
from hookproof.engine.driver import Driver
from hookproof.engine.options import Options
from hookproof.engine.planned_case import PlannedCase
from hookproof.engine.proof import Host
from hookproof.engine.workspace import Workspace
from hookproof.executor import cell_setup, tree
from hookproof.executor.messages import Entry

_CLAUDE_CODE = ClaudeCode()


class JudgedImplementation:
    has_own_handlers = False

    def __init__(self, implementation: Implementation) -> None:
        self.implementation = implementation
        self.name = implementation.name
        self._patience: dict[OpenCell, Patience] = {}
        self._sent: dict[Executor, str] = {}
        self._sending = threading.Lock()

    def needs(self, options: Options) -> Needs:
        return replace(_CLAUDE_CODE.needs(options), may_run_unconfined=self.implementation.is_shipped)

    def host(self, options: Options) -> Host | None:
        return _CLAUDE_CODE.host(options)

    def hook_of(self, planned: PlannedCase) -> Hook | None:
        return self.implementation.hooks.get(planned.group)

    @contextmanager
    def workspace(self, cell: OpenCell, planned: PlannedCase) -> Iterator[Workspace]:
        with _CLAUDE_CODE.workspace(cell, planned) as workspace:
            if hook := self.hook_of(planned):
                self._install(hook, workspace)
            yield workspace

    def driver(self, cell: OpenCell, planned: PlannedCase) -> Driver:
        hook = self.hook_of(planned)
        if hook is None:
            return _CLAUDE_CODE.driver(cell, planned)
        driver = self._hook_driver(cell, planned, hook)
        return RowDriver(driver, planned.case, hook) if planned.case.launch else driver

    def _hook_driver(self, cell: OpenCell, planned: PlannedCase, hook: Hook) -> HookDriver:
        if binary := drivers.binary_for(cell.options):
            from hookproof.claude.real.real_drivers import RealHookDriver

            may_run_commands = planned.is_shipped or cell.provides.own_system
            return RealHookDriver(binary, cell, hook.script, hook.command, may_run_commands)
        must_hold = not planned.only_warns and planned.known_failure is None
        return DirectDriver(hook, self._patience.setdefault(cell, Patience()), must_hold)

    def _install(self, hook: Hook, workspace: Workspace) -> None:
        folder, executable = self._folder_in(workspace), self.implementation.executable
        workspace.aliases["<hook>"] = workspace.expand(hook.path)
        workspace.put(
            {
                f"{HOOKS_FOLDER}/{name}": Entry(
                    kind="copy", target=f"{folder}/{name}", mode=0o755 if name in executable else 0o644
                )
                for name in hook.files
            }
        )

    def _folder_in(self, workspace: Workspace) -> str:
        """The files are sent to each executor once, when it is seen that they can be run there."""
        executor = workspace.executor
        with self._sending:
            if executor not in self._sent:
                for hook in self.implementation.hooks.values():
                    for program in {*hook.interpreter[:1]} - {"python3", "sh"}:
                        executor.call(cell_setup.find_program, program)
                folder = f"{workspace.base}-implementation"
                sources = {
                    f"{folder}/{name}": Entry(content=[(data.decode(errors="surrogateescape"), 1)])
                    for name, data in self.implementation.files.items()
                }
                executor.call(tree.write, folder, sources)
                self._sent[executor] = folder
            return self._sent[executor]
