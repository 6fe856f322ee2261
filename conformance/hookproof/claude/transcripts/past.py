"""What happened in a session. An event holds none of the transcript's long texts, only where they stand."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from hookproof.cases.expect import Decision
from hookproof.claude.protocol.schema import Object

# Why `then` may be wrong: the version does not say who refused a call, or records few of a hook's answers.
Doubt = Literal["refuser", "version"]


class PastRun(Struct, frozen=True):
    """A run of a handler that left a trace. One that exits 0 in silence leaves none."""

    event: str
    matched: str  # what its matcher was tested against, if the transcript says
    command: str | None  # or its `statusMessage`; None if it is not recorded
    exit_code: int | None
    said: str  # on stderr, or as its reason
    time: str
    ending: Literal["answered", "failed", "timed-out"] = "answered"
    decision: Decision = "none"
    plugin: str | None = None  # if a block names it


class Scene(Struct, frozen=True):
    """What many events in a row share."""

    file: Path
    cwd: str = ""
    permission_mode: str = "default"
    prompt_id: str | None = None
    agent_id: str | None = None
    agent_type: str = "general-purpose"
    branch: str | None = None


class PastEvent(Struct, gc=False):
    name: str
    scene: Scene
    time: str
    offset: int  # of the line with its call, prompt or last message
    written: int  # bytes of the session's own transcript that a hook could find
    tool: str | None = None
    block: int = 0  # of the call in its line
    result_offset: int | None = None
    fields: Object | None = None  # those that are short
    new_input: Object | None = None  # what a hook made of the call
    then: Decision = "none"
    decider: PastRun | None = None
    doubt: Doubt | None = None
    possible_denial: str | None = None  # an error that is a `deny`, if a hook gives it as its reason
    reached_hooks: bool = True


class PastSession(Struct):
    file: Path
    start_folder: str = ""
    events: list[PastEvent] = []  # with those of its subagents, in order
    runs: list[PastRun] = []  # that failed, or said something on stderr
    damaged_lines: int = 0
    is_a_fork: bool = False  # of another session that was read
