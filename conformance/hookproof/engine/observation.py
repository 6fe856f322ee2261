"""What a driver saw. Temporary paths are already spelled `<root>`, `<home>` and so on."""

import shlex
from typing import Any

from msgspec import Struct

from hookproof.cases.expect import Decision, State
from hookproof.engine.records import Record
from hookproof.executor.messages import Change, Process, Refusal, Trace


def trouble(process: Process) -> str | None:
    return {
        "not-started": f"it could not be started: {process['error']}",
        "timed-out": "it hung: it was still running at the time limit",
        "flooded": "it flooded its output, and was stopped",
    }.get(process["ending"])


class HandlerRun(Struct, kw_only=True):
    """One handler that matched the step's event."""

    name: str = ""  # its command, URL or prompt, as the settings have it
    argv: list[str] = []
    exit_code: int | None = None  # None if it did not start or was stopped
    stdout: str = ""
    stderr: str = ""
    trouble: str | None = None  # why there is no exit code, or that it flooded its output
    state: State = "none"
    memory_kib: int | None = None
    refusals: list[Refusal] = []  # by the sandbox
    seconds: float = 0
    trace: Trace | None = None
    jobs: list[str] = []  # that it started in the background, and that were awaited in vain

    @classmethod
    def of(cls, name: str, argv: list[str], process: Process, state: State) -> "HandlerRun":
        return cls(
            name=name,
            argv=argv,
            exit_code=process["exit_code"],
            stdout=process["stdout"],
            stderr=process["stderr"],
            trouble=trouble(process),
            state=state,
            memory_kib=process["memory_kib"],
            refusals=process["refusals"],
            seconds=process["seconds"],
            trace=process["trace"],
            jobs=process["jobs"],
        )


class StubCall(Struct, frozen=True):
    program: str  # as the step names it
    args: list[str]
    stdin: str

    def __str__(self) -> str:
        return shlex.join([self.program, *self.args])


class Observation(Struct, kw_only=True):
    handlers: list[HandlerRun] = []
    decision: Decision = "none"
    model_sees: str = ""
    user_sees: str = ""
    tool_ran: bool | None = None
    facts: dict[str, Any] = {}  # whatever else a protocol case can ask about
    changes: dict[str, Change] = {}  # also holds, as "unchanged", the other files that the step names
    called: list[StubCall] = []
    env_file: str = ""  # what hooks wrote for the agent's later commands
    strays: bool | None = None
    record: Record | None = None  # of a row of the launch matrix
    unjudged: str | None = None  # why the decision is not known
    host_refusals: list[Refusal] = []  # anywhere in a whole session

    @property
    def refusals(self) -> list[Refusal]:
        return [*self.host_refusals, *(one for run in self.handlers for one in run.refusals)]
