"""What `check` and `test` report."""

from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from hookproof.claude.protocol.handlers import Handler

if TYPE_CHECKING:
    from hookproof.cases.case import Call

Severity = Literal["error", "warning"]
Platform = Literal["linux", "macos"]


class Rule(Struct, frozen=True):
    """One kind of fault."""

    id: str
    summary: str  # what is wrong, and what Claude Code does because of it
    advice: str
    platform: Platform | None = None  # if the fault shows only there


class Edit(Struct, frozen=True):
    """A mechanical fix to the file of a finding."""

    action: Literal["replace", "chmod", "unix"]  # `unix` drops a byte order mark and carriage returns
    start: int = 0  # in characters of the text with its byte order mark, if any
    end: int = 0
    text: str = ""


class Finding(Struct, frozen=True):
    """One fault, in one place."""

    rule: Rule
    severity: Severity
    file: str  # relative to the checked folder, if it is inside it
    line: int
    message: str  # what is wrong here, and what Claude Code does because of it
    advice: str = ""  # where it is more exact than the rule's
    edit: Edit | None = None
    calls: tuple["Call", ...] = ()  # those that showed the fault, if launches did
    handler: Handler | None = None  # whose fault it is, so that one handler can be silenced


def error_if(is_certain: bool) -> Severity:
    """An error means that the hook is broken for its users. What only may be so is a warning."""
    return "error" if is_certain else "warning"
