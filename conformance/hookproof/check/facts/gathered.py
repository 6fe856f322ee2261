"""All that following one command handler yields."""

import re
from pathlib import Path

from msgspec import Struct

from hookproof.check.facts.effects import Ending, Exit, Location, Say
from hookproof.check.facts.routes import FieldPath, Pattern
from hookproof.check.finding import Finding


class Facts(Struct):
    scripts: dict[Path, str] = {}  # with their text, in the order that they are reached
    findings: list[Finding] = []  # what was seen on the way, and cannot work whatever the event

    # What it tells Claude Code.
    endings: list[Ending] = []
    says: list[Say] = []
    discarded: list[Say] = []  # redirected to a file
    exits: list[Exit] = []

    # What it reads.
    reads_stdin: bool = False
    fields: dict[FieldPath, Location] = {}  # the parts of the event that it reads
    added_fields: set[FieldPath] = set()  # those that it has put there itself
    relied_on: set[FieldPath] = set()  # those that it tests, or passes to a program
    patterns: dict[Pattern, Location] = {}
    unset: dict[str, Location] = {}  # variables and arguments that it reads and nobody sets

    # What else it does.
    tripwires: dict[Location, str] = {}  # commands that end an ordinary run under `set -e`
    sleeps: float = 0  # seconds, on an ordinary run
    acts: bool = False  # it writes a file or starts a program that we cannot follow

    # What we do not know.
    partial: bool = False  # some of its code was not followed, so it may do more than is listed here
    diverted: bool = False  # such code can change its mode, streams or exit code: the endings prove nothing

    @property
    def may_do_more(self) -> bool:
        """Whether it may have some other use than what it tells Claude Code."""
        return self.acts or self.partial

    @property
    def reads_stop_hook_active(self) -> bool:
        return ("stop_hook_active",) in self.fields

    @property
    def uses_the_event(self) -> bool:
        return bool(self.fields or self.relied_on)

    def mentions(self, pattern: re.Pattern[str]) -> bool:
        """Anywhere in its scripts, reached or not."""
        return any(map(pattern.search, self.scripts.values()))
