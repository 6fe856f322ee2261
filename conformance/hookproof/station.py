"""A station is an open cell: its machine, its proof, and the running of one job there."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from hookproof.backends.backend import Backend, Cell, Executor, Mode, fits
from hookproof.box import Box
from hookproof.cases.case import Case, Step
from hookproof.cases.content import File
from hookproof.cells import Options, Proof
from hookproof.drivers.direct import DirectDriver
from hookproof.drivers.driver import Driver, HookDriver
from hookproof.errors import HookproofError
from hookproof.executor import cell as cell_setup
from hookproof.executor import tree, workspaces
from hookproof.executor.cell import Setup
from hookproof.executor.messages import Entry, Launch
from hookproof.implementation import HOOKS_FOLDER, Implementation
from hookproof.judge import version_key
from hookproof.observation import Observation, trouble
from hookproof.plan import Job, Plan

if TYPE_CHECKING:
    from hookproof.drivers.claude_binary import ClaudeBinary

DEFAULT_ROOT = "project with spaces"
DEFAULT_TIMEOUT = 10.0
# dash has no variable that names it, but words this error in its own way.
# -I, because the optimisation level has to reach even a hook that ignores the environment.
_PROOF = """shell=sh
case $(eval fi 2>&1) in *'Syntax error: "fi" unexpected'*) shell=dash ;; esac
[ -z "${BASH_VERSION-}" ] || shell=bash
python3 -IS -c '
import sys
print(sys.argv[1], sys.flags.optimize, "%d.%d.%d" % sys.version_info[:3])
' "$shell"; exit"""


class Station:
    def __init__(
        self, cell: Cell, plan: Plan, options: Options, backend: Backend, claude: "ClaudeBinary | None" = None
    ) -> None:
        self.cell, self.plan, self.options, self.backend, self.claude = cell, plan, options, backend, claude
        self.impatient = False
        self._setups: dict[Executor, Setup] = {}
        self.proof = self._prove()

    def _prove(self) -> Proof:
        with self._empty_box(DEFAULT_ROOT) as box:
            launch = Launch(argv=["/bin/sh", "-c", _PROOF], cwd=box.base, env=box.setup["env"], timeout=60)
            (ended,) = box.launch([launch])
            self.is_bin_sh = box.executor.call(cell_setup.is_bin_sh, box.setup["shell"])
        if ended["exit_code"] != 0 or len(ended["stdout"].split()) != 3:
            cause = (
                ended["stderr"].strip() or trouble(ended) or f"it exited {ended['exit_code']} with no answer"
            )
            raise HookproofError(f"the cell cannot run python3: {cause}")
        shell, level, python = ended["stdout"].split()
        mode: Mode = "normal" if level == "0" else "optimized"
        proof = Proof(shell, mode, python, "claude" if self.claude else self.backend.recorded_as)
        cell = self.cell
        if cell.shell not in (None, shell) or cell.mode != mode or not fits(cell.python or python, python):
            asked = " ".join(filter(None, (cell.shell, cell.mode, cell.python)))
            raise HookproofError(f"the cell should be {asked}, but a process launched there saw {proof}")
        return proof

    def _setup_in(self, executor: Executor) -> Setup:
        if executor not in self._setups:
            setup = self.backend.set_up(executor, self.cell)
            if self.plan.implementation:
                _send(self.plan.implementation, executor, f"{setup['scratch']}/implementation")
            self._setups[executor] = setup
        return self._setups[executor]

    @cached_property
    def hook_driver(self) -> HookDriver:
        if self.claude is None:
            return DirectDriver()
        from hookproof.drivers.claude import ClaudeDriver

        return ClaudeDriver(self.claude, self.options, self.backend.provides)

    @cached_property
    def _model_driver(self) -> Driver:
        from hookproof.drivers.model import ModelDriver

        return ModelDriver(self.backend.provides)

    def driver_for(self, job: Job) -> Driver:
        return self.hook_driver if job.hook or self.claude else self._model_driver

    def skip_reason(self, job: Job) -> str | None:
        case, provides = job.case, self.backend.provides
        if "container" in case.needs and not provides.own_system:
            return "needs --containers"
        if case.needs_proc and not provides.process_list:
            return "needs Linux's /proc"
        if case.needs_a_second_disk and not provides.second_disk:
            return "needs a second file system at /dev/shm"
        if self.claude is None:
            return "needs --claude" if "claude" in case.needs else self.driver_for(job).skip_reason(job)
        if case.claude_since and version_key(self.claude.version) < version_key(case.claude_since):
            return f"needs Claude Code {case.claude_since}"
        return case.not_on_claude or self.driver_for(job).skip_reason(job)

    @contextmanager
    def _empty_box(self, root_name: str, other_owners: bool = False) -> Iterator[Box]:
        with self.backend.lease(self.cell, other_owners) as executor:
            setup = self._setup_in(executor)
            base = executor.call(workspaces.begin, setup["shell"])
            try:
                yield Box(executor, setup, base, root_name, self.options.timeout or DEFAULT_TIMEOUT)
            finally:
                if executor.is_alive:
                    executor.call(workspaces.end, base)

    @contextmanager
    def box_for(self, job: Job) -> Iterator[Box]:
        case, provides = job.case, self.backend.provides
        with (
            job.project.turn(provides) if job.project else nullcontext(),
            self._empty_box(case.root or DEFAULT_ROOT, _has_other_owners(case)) as box,
        ):
            box.impatient = self.impatient
            if job.project:
                job.project.furnish(box, case, provides)
            else:
                box.create(self._installed(box, job))
            if job.hook:
                box.aliases["<hook>"] = box.expand(job.hook.path)
            yield box

    def _installed(self, box: Box, job: Job) -> dict[str, Entry]:
        executable = self.plan.implementation.executable if self.plan.implementation else ()
        return {
            f"{HOOKS_FOLDER}/{name}": Entry(
                kind="copy",
                target=f"{box.setup['scratch']}/implementation/{name}",
                mode=0o755 if name in executable else 0o644,
            )
            for name in (job.hook.files if job.hook else ())
        }

    def observe(self, box: Box, job: Job, step: Step) -> Observation:
        box.write(step.files)
        box.mark()
        seen = self.driver_for(job).observe(box, job, step)
        named = {
            name for expect in step.expect for checks in (expect, *expect.when) for name in checks.files or ()
        }
        return replace(seen, changes=box.changes(named))


def _has_other_owners(case: Case) -> bool:
    fixtures = (fixture for step in case.steps for fixture in step.files.values())
    return any(isinstance(fixture, File) and fixture.foreign_owner for fixture in fixtures)


def _send(implementation: Implementation, executor: Executor, folder: str) -> None:
    """See that the implementation can be run there, and send its files over once. Boxes get copies."""
    for hook in implementation.hooks.values():
        for program in {*hook.interpreter[:1]} - {"python3", "sh"}:
            executor.call(cell_setup.find_program, program)
    sources = {
        f"{folder}/{name}": Entry(content=[(data.decode(errors="surrogateescape"), 1)])
        for name, data in implementation.files.items()
    }
    executor.call(tree.write, folder, sources)
