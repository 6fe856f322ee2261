"""A cell proves itself: a process that is launched there says what it sees."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from hookproof.backends.backend import Cell, Mode, fits
from hookproof.engine.observation import trouble
from hookproof.engine.workspace import Workspace
from hookproof.executor import system
from hookproof.executor.messages import Launch
from hookproof.util.errors import HookproofError

Version = Annotated[str, Meta(pattern=r"^\d+\.\d+\.\d+\Z")]
DriverName = Literal["local", "container", "claude"]

# dash and BusyBox's ash have no variable that names them, but each words this error in its own way.
# -I, because the optimisation level has to reach even a hook that ignores the environment.
_SCRIPT = """shell=sh
case $(eval fi 2>&1) in
*'Syntax error: "fi" unexpected'*) shell=dash ;;
*'syntax error: unexpected "fi"'*) shell=ash ;;
esac
[ -z "${BASH_VERSION-}" ] || shell=bash
python3 -IS -c '
import sys
print(sys.argv[1], sys.flags.optimize, "%d.%d.%d" % sys.version_info[:3])
' "$shell"; exit"""


class Proof(Struct, frozen=True, order=True):
    """What a process that was launched in the cell really saw."""

    shell: Annotated[str, Meta(pattern=r"^[\w.+-]+\Z")]
    mode: Mode
    python: Version
    driver: DriverName

    @property
    def minor_python(self) -> str:
        return self.python.rpartition(".")[0]

    def __str__(self) -> str:
        return f"{self.shell} {self.mode} {self.python}"


class System(Struct, frozen=True):
    """What a cell is on. Evidence records it, so nothing here may differ between two runs of the cell."""

    os: str
    architecture: str
    shell_version: str


class Host(Struct, frozen=True):
    """The real program that a run's events went through."""

    version: Version
    sha256: str


def prove_cell(asked: Cell, workspace: Workspace, driver: DriverName) -> Proof:
    launch = Launch(
        argv=["/bin/sh", "-c", _SCRIPT], cwd=workspace.base, env=workspace.setup["env"], timeout=60
    )
    (ended,) = workspace.launch([launch])
    if ended["exit_code"] != 0 or len(ended["stdout"].split()) != 3:
        cause = ended["stderr"].strip() or trouble(ended) or f"it exited {ended['exit_code']} with no answer"
        raise HookproofError(f"the cell cannot run python3: {cause}")
    shell, level, python = ended["stdout"].split()
    proof = Proof(shell, "normal" if level == "0" else "optimized", python, driver)
    if (
        asked.shell not in (None, shell)
        or asked.mode != proof.mode
        or not fits(asked.python or python, python)
    ):
        raise HookproofError(f"the cell should be {asked}, but a process launched there saw {proof}")
    return proof


def system_of(workspace: Workspace) -> System:
    return System(**workspace.executor.call(system.describe, workspace.setup["shell"]))
