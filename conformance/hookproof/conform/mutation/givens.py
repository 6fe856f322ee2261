"""What a hook can take for granted. A break that only relies on that cannot differ, and is not made."""

import re

from msgspec import Struct

from hookproof.claude.protocol.events import EVENTS
from hookproof.claude.protocol.tools import TOOLS

HOST_NAMES = frozenset({*TOOLS, *EVENTS, "MultiEdit"})  # hooks still name the last, which is gone

_FROM_THE_EVENT = re.compile(
    r"tool_?input|tool_?name|file_?path|\bjq\b|stdin|\$\(cat\)|json\.(load|parse)|\b(command|prompt)\b",
    re.IGNORECASE,
)
_A_JUDGEMENT = re.compile(r"search|match|find|grep|test\(|any\(|some\(|includes\(|sWith\(|swith\(|==")
_HARMLESS_CALL = re.compile(r"(get|print|str|String|trim|strip|lower|toLowerCase|loads?|parse|read\w*)\(")
_CALL = re.compile(r"\w\(")


class Givens(Struct):
    # The tools and events whose names can get past the matchers. None where a case can send anything.
    sent: frozenset[str] | None = None
    fields: set[str] = set()  # the variables that hold a part of the event

    def note_assignment(self, name: str, value: str) -> None:
        if self.is_a_field(value):
            self.fields.add(name)

    def is_a_field(self, code: str) -> bool:
        """Whether the code only fetches a part of the event, which Claude Code does not leave empty."""
        if _A_JUDGEMENT.search(code) or _CALL.search(_HARMLESS_CALL.sub("", code)):
            return False
        return bool(_FROM_THE_EVENT.search(code) or self.fields.intersection(re.findall(r"\w+", code)[:1]))

    def is_never_sent(self, code: str) -> bool:
        name = code.strip("\"'`")
        return self.sent is not None and name in HOST_NAMES - self.sent

    def equals(self, code: str) -> bool | None:
        """How a comparison with the tools or events in this code usually comes out, if it has any."""
        named = HOST_NAMES.intersection(re.findall(r"\w+", code))
        if self.sent is None or not named:
            return None
        return bool(named & self.sent)
