"""What a hook says and how it ends, whatever its language, and what Claude Code makes of that."""

import json
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from hookproof.check.facts import values
from hookproof.check.facts.routes import Cause, Route
from hookproof.check.facts.values import OTHER_KEYS, Encoded, Value
from hookproof.claude.protocol.outcome import Verdict, finished, interpret
from hookproof.claude.protocol.output import NoteKind

HOLE = "7357"  # stands for unknown text; it is JSON both inside a string and outside one


class Location(Struct, frozen=True):
    file: Path
    line: int


class Say(Struct, frozen=True, eq=False):
    """A write to Claude Code."""

    place: Location
    stream: str  # stdout or stderr
    value: Value
    route: Route

    @property
    def wording(self) -> str:
        return values.wording(self.value)

    @property
    def sample(self) -> str:
        """Its text, with something in each hole."""
        return "".join(map(_sample, values.parts(self.value)))


class Exit(Struct, frozen=True, eq=False):
    """An exit status that the hook chose."""

    place: Location
    code: int | None  # None if it is computed
    route: Route


class Ending(Struct, frozen=True):
    """One way in which the handler can end."""

    exit: Exit | None  # None if it ends with the status of some program
    block: Exit | None  # the latest `exit 2` on the way, which may have been lost since
    answer: Say | None  # the first JSON object on stdout
    surely: tuple[Say, ...]  # said on every way to this ending, in order
    maybe: frozenset[Say]  # said on some way
    route: Route
    fails_a_test: bool  # its status may be that of a test of the event which did not hold
    stdout: str  # a sample of the answer
    verdict: Verdict  # Claude Code's, on that sample and the exit code

    @property
    def code(self) -> int | None:
        return self.exit.code if self.exit else 0

    @property
    def blocks(self) -> bool:
        return self.verdict.decision == "block"

    @property
    def decider(self) -> Exit | Say | None:
        """What Claude Code goes by: an exit code other than 0, or else the answer."""
        return self.exit if self.code else self.answer

    @property
    def route_to_decision(self) -> Route:
        return self.exit.route if self.exit and self.code else self.route

    @property
    def cause(self) -> Cause | None:
        """Of the last turn before it decides. None if every event gets there."""
        route = self.route_to_decision
        return route[-1].cause if route else None

    @property
    def last_words(self) -> str:
        return " ".join(say.wording for say in self.surely[-4:])

    @property
    def lacks_a_reason(self) -> bool:
        """Whether an exit 2 would leave Claude Code with nothing to pass on."""
        on_stderr = any(say.stream == "stderr" for say in self.maybe)
        return not on_stderr and '"deny"' not in self.stdout and '"block"' not in self.stdout

    def noted(self, kind: NoteKind) -> str | None:
        """Why Claude Code rejects or ignores something, if it does so in this way."""
        return next((note.text for note in self.verdict.notes if note.kind == kind), None)


def ask_the_host(event: str, answer: Say | None, code: int | None) -> tuple[str, Verdict]:
    """A sample of the answer, and what the simulator makes of it."""
    stdout = answer.sample if answer else ""
    with suppress(ValueError, RecursionError):
        stdout = json.dumps(_without_holes(event, json.loads(stdout)))
    return stdout, interpret(event, finished(code or 0, stdout))


def _sample(part: Value) -> str:
    match part:
        case str():
            return part
        case Encoded(value):
            return json.dumps(_plain(value))
        case dict():
            return repr(_plain(part))
    return HOLE


def _plain(value: Value, depth: int = 5) -> object:
    if isinstance(value, dict) and depth:
        return {key: _plain(member, depth - 1) for key, member in value.items()}
    return value if values.is_constant(value) else HOLE


def _without_holes(event: str, answer: object) -> object:
    """A member whose value we do not know may well be right, so it is made right or left out."""
    if not isinstance(answer, dict):
        return answer
    right = {"hookEventName": event, "behavior": "allow", "additionalContext": "?"}
    known: dict[str, object] = {}
    if OTHER_KEYS in answer:
        known["hookEventName"] = event
    for key, member in answer.items():
        if member not in (HOLE, int(HOLE), None):
            known[key] = _without_holes(event, member)
        elif key in right:
            known[key] = right[key]
    return known
