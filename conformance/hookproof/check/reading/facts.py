"""What reading a handler yields, whatever its language."""

import re
from pathlib import Path

from msgspec import Struct

from hookproof.check.reading.values import FieldPath, Guard, Pattern, Value

BLOCK = re.compile(r"""\b(exit|exitCode|return|SystemExit)[ (=]+2\b|["'](deny|block)\\?["']""")


class Place(Struct, frozen=True):
    file: Path
    line: int


class Say(Struct, frozen=True, eq=False):
    """A write to the host."""

    place: Place
    stream: str  # stdout or stderr
    value: Value
    guard: Guard


class Exit(Struct, frozen=True, eq=False):
    """An exit status that the hook chose."""

    place: Place
    code: int | None  # None if it is computed
    guard: Guard


class Ending(Struct, frozen=True):
    """One way in which the handler can end."""

    exit: Exit | None  # None if it ends with the status of some program
    block: Exit | None  # the latest `exit 2` on the way, which may have been lost since
    answer: Say | None  # the latest JSON object on stdout
    surely: tuple[Say, ...]  # said on every way to this ending, in order
    maybe: frozenset[Say]  # said on some way
    guard: Guard
    fails_a_test: bool  # its status may be that of a test of the event which did not hold


class Fault(Struct, frozen=True):
    """Something that cannot work, whatever the event."""

    rule: str
    place: Place
    cause: str
    certain: bool = True
    exit_code: int | None = None  # if it ends the hook
    advice: str = ""
    swap: tuple[str, str] | None = None  # text of the handler's command, and what to put there instead


class Facts(Struct):
    scripts: dict[Path, str] = {}  # with their text, in the order that they are reached
    faults: list[Fault] = []
    endings: list[Ending] = []
    says: list[Say] = []
    discarded: list[Say] = []  # redirected to a file
    exits: list[Exit] = []
    fields: dict[FieldPath, Place] = {}  # the parts of the event that it reads
    relied_on: set[FieldPath] = set()  # those that it tests, or passes to a program
    patterns: dict[Pattern, Place] = {}
    unset: dict[str, Place] = {}  # variables and arguments that it reads and nobody sets
    tripwires: dict[Place, str] = {}  # commands that end an ordinary run under `set -e`
    sleeps: float = 0  # seconds, on an ordinary run
    reads_stdin: bool = False
    acts: bool = False  # it writes a file or starts a program that we cannot follow
    partial: bool = False  # some of its code was not followed, so it may do more than is listed here
    diverted: bool = False  # such code can change its mode, streams or exit code: the endings prove nothing

    def mentions(self, pattern: re.Pattern[str]) -> bool:
        """Anywhere in its scripts, reached or not."""
        return any(map(pattern.search, self.scripts.values()))
