"""What the host makes of each way in which a handler can end."""

import json
from contextlib import suppress

from msgspec import Struct

from hookproof.check.reading import values
from hookproof.check.reading.facts import Ending, Place
from hookproof.check.reading.values import Encoded, Value
from hookproof.claude.protocol.events import Event
from hookproof.claude.protocol.outcome import Verdict, finished, interpret

HOLE = "7357"  # stands for unknown text; it is JSON both inside a string and outside one


class Outcome(Struct, frozen=True):
    ending: Ending
    stdout: str
    verdict: Verdict

    @property
    def code(self) -> int | None:
        return self.ending.exit.code if self.ending.exit else 0

    @property
    def place(self) -> Place | None:
        """Of its JSON answer."""
        return self.ending.answer.place if self.ending.answer else None


def outcome_of(event: Event, ending: Ending) -> Outcome:
    stdout = sample(ending.answer.value) if ending.answer else ""
    with suppress(ValueError, RecursionError):
        stdout = json.dumps(_known(event, json.loads(stdout)))
    code = ending.exit.code if ending.exit else 0
    return Outcome(ending, stdout, interpret(event.name, finished(code or 0, stdout)))


def sample(value: Value) -> str:
    """The text of a value, with something in each hole."""
    pieces = []
    for part in values.parts(value):
        if isinstance(part, Encoded):
            pieces.append(json.dumps(_plain(part.value)))
        else:
            pieces.append(
                part if isinstance(part, str) else repr(_plain(part)) if isinstance(part, dict) else HOLE
            )
    return "".join(pieces)


def _plain(value: Value, depth: int = 5) -> object:
    if isinstance(value, dict) and depth:
        return {key: _plain(member, depth - 1) for key, member in value.items()}
    return value if values.is_constant(value) else HOLE


def _known(event: Event, value: object) -> object:
    """Without the members whose values we do not know, since only the host could find fault with them."""
    if not isinstance(value, dict):
        return value
    stand_ins = {"hookEventName": event.name, "behavior": "allow", "additionalContext": "?"}
    known = {"hookEventName": event.name} if "..." in value else {}
    for key, member in value.items():
        if (member not in (HOLE, int(HOLE)) and member is not None) or key in stand_ins:
            known[key] = stand_ins[key] if member in (HOLE, None) else _known(event, member)  # type: ignore[assignment]
    return known
