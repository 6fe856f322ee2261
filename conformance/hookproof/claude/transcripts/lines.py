"""The lines of a transcript, as far as we know them. One line at a time is in memory."""

import itertools
import json
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
from msgspec import Struct, field

from hookproof.claude.protocol.schema import Object
from hookproof.util.depth_limit import is_too_deep
from hookproof.util.errors import HookproofError
from hookproof.util.files import MIB

LONGEST_LINE = 32 * MIB
_LINES_THAT_TELL = 100


class Block(Struct):
    """A text, a tool call or a tool's result."""

    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    input: Any = None
    tool_use_id: str = ""
    content: Any = ""
    is_error: bool | None = None

    @property
    def tool_input(self) -> Object:
        return self.input if isinstance(self.input, dict) else {}

    @property
    def result(self) -> str:
        if not isinstance(self.content, list):
            return str(self.content or "")
        return "\n".join(
            str(part["text"]) for part in self.content if isinstance(part, dict) and "text" in part
        )


class Message(Struct):
    id: str | None = None
    model: str | None = None
    content: str | list[Block] = ""
    stop_reason: str | None = None

    @property
    def blocks(self) -> list[Block]:
        return self.content if isinstance(self.content, list) else []

    @property
    def text(self) -> str:
        if isinstance(self.content, str):
            return self.content
        return "\n".join(block.text for block in self.content if block.type == "text")


class Attachment(Struct, rename="camel"):
    """Only one about a hook has a `hook_event`."""

    type: str = ""
    hook_event: str = ""
    hook_name: str = ""  # such as PreToolUse:Bash
    tool_use_id: str | None = field(default=None, name="toolUseID")
    command: str | None = None
    stdout: str = ""
    stderr: str = ""
    content: Any = None
    exit_code: int | None = None
    timed_out: bool = False
    blocking_error: Object = {}


class PermissionDecision(Struct, rename="camel"):
    decision: str = ""
    source: str = ""
    reason_code: str | None = None


class Line(Struct, rename="camel"):
    type: str
    subtype: str = ""
    uuid: str | None = None
    cwd: str | None = None
    timestamp: str = ""
    version: str = ""
    git_branch: str | None = None
    prompt_id: str | None = None
    permission_mode: str | None = None
    is_sidechain: bool = False
    agent_id: str | None = None
    is_meta: bool = False
    is_compact_summary: bool = False
    is_api_error_message: bool = False
    message: Message = field(default_factory=Message)
    content: Any = None  # of a system line
    attachment: Attachment = field(default_factory=Attachment)
    compact_metadata: Object = {}
    tool_use_result: Any = None
    tool_denial_kind: str | None = None
    permission_decision: PermissionDecision | None = None


def open_transcript(path: Path) -> BinaryIO:
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise HookproofError(f"{path}: not a regular file")
        return path.open("rb")
    except OSError as error:
        raise HookproofError(f"{path}: {error.strerror}") from None


def lines_in(stream: BinaryIO) -> Iterator[tuple[int, Line | None]]:
    """Each with its offset. None stands for one that is damaged, too long, too deep or of unknown shape."""
    offset = stream.tell()
    while data := stream.readline(LONGEST_LINE):
        start = offset
        offset += len(data)
        if len(data) == LONGEST_LINE:
            offset += _skip_the_rest(stream, data)
            yield start, None
        elif not data.isspace():
            try:
                # msgspec refuses half of a surrogate pair, which JavaScript writes.
                members = json.loads(data)
            except (ValueError, RecursionError):
                yield start, None
                continue
            if isinstance(members, dict) and isinstance(members.get("type"), str):
                yield start, _as_a_line(members)


def _as_a_line(members: Object) -> Line | None:
    """A member that has changed its shape is left out. If that is a message, we cannot do without it."""
    if is_too_deep(members):
        return None
    if line := _converted(members):
        return line
    kind = members["type"]
    known = {key: value for key, value in members.items() if _converted({"type": kind, key: value})}
    is_a_message = kind in ("user", "assistant")
    return None if is_a_message and "message" not in known else _converted(known)


def _converted(members: Object) -> Line | None:
    try:
        return msgspec.convert(members, Line)
    except msgspec.ValidationError:
        return None


def _skip_the_rest(stream: BinaryIO, piece: bytes) -> int:
    skipped = 0
    while piece and not piece.endswith(b"\n"):
        piece = stream.readline(MIB)
        skipped += len(piece)
    return skipped


def is_a_transcript(stream: BinaryIO) -> bool:
    """By its first lines."""
    lines = (line for _, line in itertools.islice(lines_in(stream), _LINES_THAT_TELL))
    return any(line and line.type in ("user", "assistant") and line.message.content for line in lines)


def time_of_making(path: Path) -> str:
    """A fork's is later than its parent's, though the messages that it repeats keep their times."""
    with open_transcript(path) as stream:
        lines = (line for _, line in itertools.islice(lines_in(stream), _LINES_THAT_TELL))
        return next((line.timestamp for line in lines if line and line.timestamp), "")


def line_at(stream: BinaryIO, offset: int) -> Line:
    stream.seek(offset)
    _, line = next(lines_in(stream), (0, None))
    if line is None:
        raise HookproofError(f"{stream.name}: it was rewritten while it was being read")
    return line
