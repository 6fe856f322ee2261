"""What a step must lead to. A key that is left out is not checked."""

import re
from typing import Annotated, Any, Literal

from msgspec import Meta
from msgspec.structs import astuple

from hookproof.cases.content import Content, Mode, Piece, Table, listed

Decision = Literal["block", "ask", "allow", "none"]
State = Literal["not-started", "crashed", "timed-out", "none", "allow", "ask", "block"]


class Match(Table, frozen=True):
    """Conditions on a text. All of them must hold."""

    text: Content | None = None
    has: str | list[str] = []
    lacks: str | list[str] = []
    matches: str | list[str] = []
    lines: int | None = None
    sha256: str | None = None
    json: dict[str, Any] | None = None
    json_lines: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        for pattern in listed(self.matches):
            try:
                re.compile(pattern)
            except re.error as error:
                raise ValueError(f"`{pattern}` is no regular expression: {error}") from None


class FileMatch(Match, frozen=True):
    """Conditions on a file after the step. Naming a file permits it to change."""

    mode: Mode | None = None
    absent: bool = False
    optional: bool = False
    replaced: bool | None = None
    owner_kept: bool | None = None


Text = str | list[str | Piece] | Match


class Called(Table, frozen=True):
    """Calls of a stub. `times` counts those that meet `args` and `stdin`; left out, there is at least one."""

    times: Annotated[int, Meta(ge=0)] | None = None
    args: Text | None = None  # joined by spaces
    stdin: Text | None = None


class Checks(Table, frozen=True):
    exit: int | list[int] | Literal["nonzero"] | None = None
    stdout: Text | None = None
    stderr: Text | None = None
    files: dict[str, str | list[str | Piece] | FileMatch] | None = None
    other_files: Literal["unchanged", "project-unchanged", "any"] | None = None
    memory_mib: int | None = None
    strays: bool | None = None
    state: State | list[State] | None = None
    decision: Decision | list[Decision] | None = None
    model_sees: str | Match | None = None
    user_sees: str | Match | None = None
    handlers: int | None = None
    tool_ran: bool | None = None
    called: dict[str, Called] | None = None
    env_file: Text | None = None
    facts: dict[str, Any] | None = None


class When(Checks, frozen=True):
    """Checks that replace the usual ones under one shell, or on an older Claude Code."""

    shell: str | None = None
    claude_before: str | None = None


class Expect(Checks, frozen=True):
    when: list[When] = []

    def is_empty(self) -> bool:
        return all(check in _NO_CHECK for check in astuple(self))


_NO_CHECK: tuple[object, ...] = (None, [], {}, Match(), "any")
