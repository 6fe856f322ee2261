"""How the Claude Code session around a step is set up. docs/host.md explains each key."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from hookproof.cases.content import Table

Name = Annotated[str, Meta(pattern=r"^[\w-]+$")]
Place = Literal["managed", "user", "project", "local", "plugin"]


class Scripted(Table, frozen=True):
    """A handler for the session: where it is declared, and what it answers."""

    layer: Place = "project"
    event: str | None = None  # the step's, if left out
    matcher: Any = None
    # The handler's own keys. `type` is "command" unless given, and `false` leaves it out.
    keys: dict[str, Any] = {}
    command: str | None = None
    # In place of a command. These stay out of the settings, because Claude Code quotes commands to the model.
    stdout: str | dict[str, Any] = ""
    stderr: str = ""
    exit: int = 0
    # An HTTP status makes it an http handler, and a loopback mock answers with `stdout` as the body.
    status: Annotated[int, Meta(ge=200, le=599)] | None = None


class Session(Table, frozen=True):
    hooks: dict[Name, Scripted] = {}
    settings: dict[Place, dict[str, Any]] = {}  # other keys of each layer's file
    plugins: list[str] = []  # folders
    # Rules for tools that need no permission. Left out, the tools that the step carries out.
    allow: list[str] | None = None
    mode: Literal["default", "acceptEdits", "plan", "dontAsk"] = "default"
    mcp: list[Name] = []  # stub servers, each with the tools `echo`, `fail` and `elicit`
    start_in: str = "<root>"
    subagent: str | None = None  # the type of the agent that makes the step's tool calls
    then: list[str] = []  # later messages of the user, such as /compact
    api_error: Annotated[int, Meta(ge=400, le=599)] | None = None
