"""Say why no event reached a handler, and which came closest."""

import re
from collections import Counter
from collections.abc import Iterator

from hookproof.cases.case import Step
from hookproof.check.near_misses import near_miss
from hookproof.claude.main_text import main_text
from hookproof.claude.protocol.conditions import split_rule
from hookproof.claude.protocol.events import EVENTS
from hookproof.claude.protocol.handlers import Handler
from hookproof.claude.protocol.matchers import identity, matches, regex_error
from hookproof.claude.transcripts.history import RECORDED_EVENTS
from hookproof.claude.transcripts.past import PastEvent
from hookproof.claude.transcripts.rebuilding import EventReader, short_fields
from hookproof.util.text import clip, count, some

_SHOWN = 3
_LONGEST_EXAMPLE = 100


def why_never(handler: Handler, events: list[PastEvent], matched: list[Handler]) -> list[str]:
    """The reason, and then the near misses. `matched` are the handlers that did get an event."""
    if handler.dead:
        meant = near_miss(handler.event, EVENTS) if handler.event not in EVENTS else None
        return [f"it is not loaded: {handler.dead}", *([f"near miss: the event {meant}"] if meant else [])]
    if handler.event not in RECORDED_EVENTS:
        return [f"a transcript does not record {handler.event} events, so it may well have run"]
    own = [event for event in events if event.name == handler.event and event.reached_hooks]
    if not own:
        return [f"there was no {handler.event} event"]
    if error := regex_error(handler.matcher, handler.event):
        return [f"its matcher `{handler.matcher}` is no JavaScript regular expression: {error}"]
    values = Counter(map(_matched_value, own))
    fitting = {value for value in values if not value or matches(handler.matcher, value, handler.event)}
    if not fitting:
        return list(_about_the_matcher(handler.matcher or "", values))
    if any((other.event, identity(other)) == (handler.event, identity(handler)) for other in matched):
        return ["a later, identical handler runs in its place"]
    if handler.condition is None:
        return ["the replay did not get as far as its events"]
    if not EVENTS[handler.event].is_about_a_tool:
        return [f"a handler with an `if` never runs on {handler.event}"]
    return list(_about_the_condition(handler.condition, [one for one in own if one.tool in fitting]))


def _matched_value(event: PastEvent) -> str:
    return str(short_fields(event).get(EVENTS[event.name].matches or "", ""))


def _about_the_matcher(matcher: str, values: Counter[str]) -> Iterator[str]:
    seen = [f"{value} ({times:,})" for value, times in values.most_common()]
    yield f"its matcher `{matcher}` matches none of {some(seen, 6)}"
    words = re.findall(r"[\w-]+", matcher)
    near = [near_miss(word, values) for word in words]
    near += [value for value in values for word in words if len(word) > 3 and word.lower() in value.lower()]
    for value in list(dict.fromkeys(filter(None, near)))[:_SHOWN]:
        yield f"near miss: `{value}`, {count(values[value], 'time')}; {_difference(matcher, value)}"


def _difference(matcher: str, value: str) -> str:
    if re.match(rf"{re.escape(value)}\s*\(", matcher):
        return "a matcher sees only the name, and a pattern for the input belongs in `if`"
    if value.lower() in re.findall(r"[\w-]+", matcher.lower()):
        return "a matcher is case-sensitive"
    return "a plain name must match exactly"


def _about_the_condition(condition: str, events: list[PastEvent]) -> Iterator[str]:
    yield f"its `if`, `{condition}`, matches none of the {count(len(events), 'call')} that fit its matcher"
    tool, pattern = split_rule(condition)
    words = re.findall(r"\w+", (pattern or tool).lower())
    likeness: dict[str, int] = {}
    with EventReader() as reader:
        for event in events:
            text = f"{event.tool} {main_text(Step(tool=event.tool, input=reader.tool_input(event)))}"
            if shared := sum(word in text.lower() for word in words):
                likeness[clip(text, _LONGEST_EXAMPLE)] = shared
    for text in sorted(likeness, key=lambda text: -likeness[text])[:_SHOWN]:
        yield f"near miss: `{text}`"
