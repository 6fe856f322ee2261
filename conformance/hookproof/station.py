"""A station is an open cell: its machine, its proof, and the running of one job there."""

import itertools
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from msgspec.structs import replace

from hookproof.box import Box
from hookproof.cases.case import Step
from hookproof.cells import Cell, DriverName, Options, Proof
from hookproof.drivers.direct import DirectDriver
from hookproof.drivers.driver import Driver, HookDriver
from hookproof.errors import HookproofError
from hookproof.executor import cell as cell_setup
from hookproof.executor import process, tree
from hookproof.executor.messages import Entry, Launch
from hookproof.implementation import HOOKS_FOLDER, Implementation
from hookproof.judge import version_key
from hookproof.machines.machine import Machine, ThisMachine
from hookproof.observation import Observation, trouble
from hookproof.plan import Job, Plan, StartOver

if TYPE_CHECKING:
    from hookproof.drivers.claude_binary import ClaudeBinary

T = TypeVar("T")

DEFAULT_ROOT = "project with spaces"
DEFAULT_TIMEOUT = 10.0
# -I, because the optimisation level has to reach even a hook that ignores the environment.
_PROOF = """python3 -IS -c '
import os, sys
shell = "bash" if sys.argv[1] else os.path.basename(os.path.realpath("/proc/%d/exe" % os.getppid()))
print(shell, sys.flags.optimize, "%d.%d.%d" % sys.version_info[:3])
' "${BASH_VERSION-}"; exit"""


class Station:
    def __init__(
        self, cell: Cell, plan: Plan, options: Options, claude: "ClaudeBinary | None" = None
    ) -> None:
        self.cell, self.plan, self.options, self.claude = cell, plan, options, claude
        self.impatient = False
        self._numbers = itertools.count(1)
        self._kept = False
        with ExitStack() as cleanup:
            self.machine = self._open_machine(cleanup)
            shell, python = (None, None) if options.containers else (cell.shell, self._local_python())
            self.setup = self.machine.call(cell_setup.prepare, shell, python, cell.mode == "optimized")
            cleanup.callback(self._dispose)
            self.proof = self._prove()
            self._installed = self._stage(plan.implementation) if plan.implementation else {}
            self._cleanup = cleanup.pop_all()

    def __enter__(self) -> "Station":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._cleanup.close()

    def interrupt(self) -> None:
        self.machine.call(process.interrupt)

    def _dispose(self) -> None:
        self.machine.call(cell_setup.dispose, self.setup["scratch"], self._kept)

    def _open_machine(self, cleanup: ExitStack) -> Machine:
        if not self.options.containers:
            return ThisMachine()
        from hookproof.machines.container import open_container

        shared = {path for job in self.plan.jobs if job.project for path in job.project.shared}
        shared |= {self.claude.path} if self.claude else set()
        return cleanup.enter_context(open_container(self.cell, self.options.image, sorted(shared)))

    def _local_python(self) -> str | None:
        """Suites default to the running Python. A user's hooks get the one on the PATH, as from the host."""
        wanted = self.cell.python
        if wanted is None:
            return sys.executable if self.plan.implementation else None
        if _is_version(wanted, "{}.{}.{}".format(*sys.version_info)):
            return sys.executable
        from python_discovery import get_interpreter

        found = get_interpreter(wanted)
        if found is None or found.executable is None:
            raise HookproofError(f"Python {wanted} is not installed here; --containers can provide it")
        return found.executable

    def _prove(self) -> Proof:
        launch = Launch(
            argv=["/bin/sh", "-c", _PROOF], cwd=self.setup["scratch"], env=self.setup["env"], timeout=60
        )
        (ended,) = self.machine.call(process.launch, self.setup["shell"], [launch])
        if ended["exit_code"] != 0 or len(ended["stdout"].split()) != 3:
            cause = (
                ended["stderr"].strip() or trouble(ended) or f"it exited {ended['exit_code']} with no answer"
            )
            raise HookproofError(f"the cell cannot run python3: {cause}")
        shell, level, python = ended["stdout"].split()
        driver: DriverName = "container" if self.options.containers else "local"
        proof = Proof(
            shell, "normal" if level == "0" else "optimized", python, "claude" if self.claude else driver
        )
        cell = self.cell
        if (
            cell.shell not in (None, shell)
            or cell.mode != proof.mode
            or not _is_version(cell.python or python, python)
        ):
            asked = " ".join(filter(None, (cell.shell, cell.mode, cell.python)))
            raise HookproofError(f"the cell should be {asked}, but a process launched there saw {proof}")
        return proof

    def _stage(self, implementation: Implementation) -> dict[str, Entry]:
        """See that the implementation can be run here, and send its files over once. Boxes get copies."""
        for hook in implementation.hooks.values():
            for program in {*hook.interpreter[:1]} - {"python3", "sh"}:
                self.machine.call(cell_setup.find_program, program)
        stage = f"{self.setup['scratch']}/implementation"
        sources = {
            f"{stage}/{name}": Entry(content=[(data.decode(errors="surrogateescape"), 1)])
            for name, data in implementation.files.items()
        }
        self.machine.call(tree.write, stage, sources)
        return {
            name: Entry(
                kind="copy",
                target=f"{stage}/{name}",
                mode=0o755 if name in implementation.executable else 0o644,
            )
            for name in implementation.files
        }

    @cached_property
    def hook_driver(self) -> HookDriver:
        if self.claude is None:
            return DirectDriver()
        from hookproof.drivers.claude import ClaudeDriver

        return ClaudeDriver(self.claude, self.options)

    @cached_property
    def _model_driver(self) -> Driver:
        from hookproof.drivers.model import ModelDriver

        return ModelDriver()

    def driver_for(self, job: Job) -> Driver:
        return self.hook_driver if job.hook or self.claude else self._model_driver

    def skip_reason(self, job: Job) -> str | None:
        case = job.case
        if "container" in case.needs and not self.options.containers:
            return "needs --containers"
        if self.claude is None:
            return "needs --claude" if "claude" in case.needs else self.driver_for(job).skip_reason(job)
        if case.claude_since and version_key(self.claude.version) < version_key(case.claude_since):
            return f"needs Claude Code {case.claude_since}"
        return case.not_on_claude or self.driver_for(job).skip_reason(job)

    def new_box(self, root_name: str) -> Box:
        base = f"{self.setup['scratch']}/{next(self._numbers):06}"
        box = Box(self.machine, self.setup, base, root_name, self.options.timeout or DEFAULT_TIMEOUT)
        box.impatient = self.impatient
        return box

    @contextmanager
    def box_for(self, job: Job) -> Iterator[Box]:
        if job.project:
            with job.project.lend(self.new_box, job.case) as box:
                yield box
            return
        box = self.new_box(job.case.root or DEFAULT_ROOT)
        box.create(
            {f"{HOOKS_FOLDER}/{name}": self._installed[name] for name in (job.hook.files if job.hook else ())}
        )
        if job.hook:
            box.aliases["<hook>"] = box.expand(job.hook.path)
        yield box
        if not box.kept:  # after an error, closing the cell removes it
            self.machine.call(tree.discard, box.base)

    def in_box(self, job: Job, work: Callable[[Box], T]) -> T:
        while True:
            with suppress(StartOver), self.box_for(job) as box:
                return work(box)

    def keep(self, box: Box) -> str:
        """Leave this box on disk when the cell closes, and say where it is."""
        box.kept = self._kept = True
        return self.machine.keep(box.base) + box.root.removeprefix(box.base)

    def observe(self, box: Box, job: Job, step: Step) -> Observation:
        box.write(step.files)
        box.mark()
        seen = self.driver_for(job).observe(box, job, step)
        named = {
            name for expect in step.expect for checks in (expect, *expect.when) for name in checks.files or ()
        }
        return replace(seen, changes=box.changes(named))


def _is_version(wanted: str, version: str) -> bool:
    return f"{version}.".startswith(f"{wanted}.")
