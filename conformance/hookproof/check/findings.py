"""What `check` and `test` report."""

from typing import Literal

from msgspec import Struct

Severity = Literal["error", "warning"]


class Rule(Struct, frozen=True):
    id: str
    summary: str  # what is wrong, and what the host does because of it
    advice: str


class Edit(Struct, frozen=True):
    """A mechanical fix to the file of a finding."""

    action: Literal["replace", "chmod", "unix"]  # `unix` drops a byte order mark and carriage returns
    start: int = 0  # in characters of the text with its byte order mark, if any
    end: int = 0
    text: str = ""


class Finding(Struct, frozen=True):
    rule: str
    severity: Severity
    file: str  # relative to the checked folder, if it is inside it
    line: int
    message: str  # what is wrong here, and what the host does because of it
    advice: str = ""  # where it is more exact than the rule's
    edit: Edit | None = None
