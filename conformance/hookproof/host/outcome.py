"""What a handler's exit code and output mean to the host."""

from msgspec import Struct

from hookproof.cases.expect import Decision, State
from hookproof.executor.messages import Process


class Verdict(Struct, frozen=True):
    state: State
    decision: Decision = "none"
    model_sees: str = ""
    user_sees: str = ""


def interpret(event: str, process: Process) -> Verdict:
    if process["ending"] in ("not-started", "timed-out"):
        return Verdict(process["ending"])
    if process["exit_code"] == 2:
        return Verdict("block", "block", process["stderr"])
    return Verdict("none" if process["exit_code"] == 0 else "crashed")
