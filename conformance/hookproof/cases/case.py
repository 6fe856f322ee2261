"""A case: a file tree, and steps that each send one event."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from hookproof.cases.content import Content, File, Fixture, Mode, Table
from hookproof.cases.expect import Checks, Expect
from hookproof.cases.session import Session
from hookproof.cases.world import Git, Program, Stub

# The tests of set 33 over the launch matrix's records.
ReviewName = Literal[
    "sample",
    "grid",
    "shell_commands",
    "probes",
    "formatter_runs",
    "failures",
    "relative_script",
    "documented_command",
    "submitted_bytes",
]


class Call(Table, frozen=True):
    tool: str
    input: dict[str, Any] = {}
    output: str = ""  # what the model got back
    is_error: bool = False


class Step(Table, frozen=True):
    """One event, and what it must lead to."""

    event: str = "PreToolUse"
    tool: str | None = None
    input: dict[str, Any] = {}
    output: str = ""  # of the tool, for an event that follows it
    prompt: str | None = None
    message: str | None = None
    before: list[Call] = []
    transcript: Content | None = None
    execute: bool = False
    session: Session = Session()
    files: dict[str, Fixture] = {}
    git: Git | None = None
    stub: dict[Program, Stub] = {}
    cwd: str = "<root>"
    env: dict[str, str | Literal[False]] = {}
    timeout: Annotated[float, Meta(gt=0, le=3600)] | None = None
    # These bend the event or its launch in ways that the real Claude Code may not be able to.
    fields: dict[str, Any] = {}
    without: list[str] = []
    stdin: Content | None = None
    pad_to: Annotated[int, Meta(ge=0, le=1 << 28)] | None = None
    hold_stdin: bool = False
    args: list[str] = []
    umask: Mode = "022"
    max_file_size: Annotated[int, Meta(ge=0)] | None = None
    copies: Annotated[int, Meta(ge=1, le=1000)] = 1
    # Alternatives: one of them must hold.
    expect: list[Expect] = []

    @property
    def checks(self) -> list[Checks]:
        return [checks for expect in self.expect for checks in (expect, *expect.when)]

    @property
    def expected_files(self) -> set[str]:
        return {name for checks in self.checks for name in checks.files or ()}


class LaunchRow(Table, frozen=True):
    """A row of the launch matrix: a handler as JSON text, aimed at the probe or the formatter."""

    target: Literal["probe", "formatter"]
    handler: str
    # The expected exit code is Python's own; other interpreters only have to fail.
    exit_from_python: bool = False


class Case(Table, frozen=True):
    id: str
    steps: list[Step] = []
    clauses: list[str] = []
    about: str = ""
    kind: str = ""  # its row in the table of decisions that sets implementations side by side
    root: Annotated[str, Meta(pattern=r"^(?!(.*/)?\.{0,2}(/|$))[^\x00\n]+$")] | None = None
    # Why the real CLI must not, or cannot, run this case.
    not_on_claude: str | None = None
    needs: list[Literal["container", "claude", "proc"]] = []
    claude_since: str | None = None
    launch: LaunchRow | None = None
    review: ReviewName | None = None

    @property
    def needs_proc(self) -> bool:
        """Only there can processes that were left running be found."""
        checks = (expect for step in self.steps for expect in step.expect)
        return "proc" in self.needs or any(one.strays is not None for one in checks)

    @property
    def has_other_owners(self) -> bool:
        fixtures = (fixture for step in self.steps for fixture in step.files.values())
        return any(isinstance(fixture, File) and fixture.foreign_owner for fixture in fixtures)

    @property
    def needs_a_second_disk(self) -> bool:
        return any("<cell>/other-disk" in step.env.values() for step in self.steps)


def default_event(tool: str | None, prompt: str | None, message: str | None) -> str:
    if tool is None and message is not None:
        return "Stop"
    return "UserPromptSubmit" if tool is None and prompt is not None else "PreToolUse"
