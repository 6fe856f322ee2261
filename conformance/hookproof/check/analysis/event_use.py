"""What every language does with the event: parse it, take a member, and compare that with a literal."""

import re
from fnmatch import fnmatchcase

from hookproof.check.analysis.flow import Flow
from hookproof.check.facts import logic, values
from hookproof.check.facts.routes import How, Pattern
from hookproof.check.facts.values import (
    OTHER_KEYS,
    UNKNOWN,
    UNSURE,
    Either,
    Encoded,
    Field,
    Truth,
    Value,
    lift,
)
from hookproof.check.rules.inputs import NEVER_TRUE
from hookproof.util.lazy_pattern import lazy_pattern

_BACKSPACE = lazy_pattern(r"\x08[\w(]|[\w)]\x08")
_LIST_OF_WORDS = lazy_pattern(r"(\^?)\(?([\w|]+)\)?(\$?)")
_MOST_FIELDS = 4  # that one comparison is put down to


def parse(text: Value) -> Value:
    text = values.chomp(text)
    if isinstance(text, Either):
        return lift(parse, text)
    return text.value if isinstance(text, Encoded) else values.made_from(text)


def member(flow: Flow, value: Value, key: str, default: Value = None) -> Value:
    match value:
        case Either():
            return lift(lambda option: member(flow, option, key, default), value)
        case Field(holder):
            path = (*holder, key)
            flow.facts.fields.setdefault(path, flow.place)
            return flow.given.event.name if path == ("hook_event_name",) else Field(path)
        case dict():
            return value.get(key, UNKNOWN if OTHER_KEYS in value else default)
    return values.made_from(value)


def compare(flow: Flow, subject: Value, how: How, literal: Value) -> Value:
    if isinstance(subject, Either):
        return logic.truth(lift(lambda option: compare(flow, option, how, literal), subject))
    if values.is_constant(subject):
        if how == "equal" and values.fields(literal):
            return compare(flow, literal, how, subject)
        return logic.truth(lift(lambda option: _compare_constants(subject, how, option), literal))
    if how == "equal" and (literal is None or literal == ""):
        return False if isinstance(subject, dict | tuple) else logic.negate(subject)
    return _compare_with_the_event(flow, subject, how, literal)


def _compare_with_the_event(flow: Flow, subject: Value, how: How, literal: Value) -> Value:
    fields, texts = values.fields(subject), values.strings(literal)
    if not fields:
        return UNSURE
    if how == "regex" and any(map(_BACKSPACE.search, texts)):
        advice = "Write the pattern as a raw string, or double the backslash."
        flow.report(NEVER_TRUE, "In a plain string `\\b` is a backspace", advice=advice)
    direct = isinstance(subject, Field)
    patterns = {
        Pattern(field, how, text, direct) for field in sorted(fields)[:_MOST_FIELDS] for text in texts
    }
    flow.facts.relied_on |= fields
    for pattern in sorted(patterns - flow.facts.patterns.keys(), key=repr):
        flow.facts.patterns[pattern] = flow.place
    if subject == Field(("tool_name",)):
        results = {_tool_is(tool, how, literal) for tool in flow.given.tools}
        if results in ({True}, {False}):  # the matcher has settled it
            return results.pop()
    asks_if_a_flag_is_off = literal is False or literal in ("false", "False")
    return Truth(asks_if_a_flag_is_off, "match", frozenset(patterns))


def _tool_is(tool: str, how: How, literal: Value) -> bool | Truth:
    return logic.some(_compare_constants(tool, how, option) for option, _ in values.options(literal))


def _compare_constants(subject: Value, how: How, literal: Value) -> Value:
    if how == "equal" and values.is_constant(literal):
        return subject == literal
    if not isinstance(subject, str) or not isinstance(literal, str):
        return UNSURE
    match how:
        case "prefix":
            return subject.startswith(literal)
        case "suffix":
            return subject.endswith(literal)
        case "contains":
            return literal in subject
        case "glob":
            return fnmatchcase(subject, literal)
    # Only a list of words is safe to run, and means the same in every dialect of regular expressions.
    words = _LIST_OF_WORDS.fullmatch(literal)
    return bool(re.search(f"{words[1]}({words[2]}){words[3]}", subject, re.I)) if words else UNSURE
