"""What is known of a value without running anything.

Strings, numbers, booleans, None, dicts and tuples stand for themselves. The classes here stand for the rest.
Conditions are judged for an *ordinary* event: well formed, and matching none of the hook's patterns.
"""

import operator
from collections.abc import Callable, Iterable, Iterator
from itertools import count, islice, product
from typing import Literal

from msgspec import Struct

Value = object
FieldPath = tuple[str, ...]
How = Literal["equal", "prefix", "suffix", "contains", "regex", "glob"]
Kind = Literal["match", "failure", "unsure", "label"]
MOST_OPTIONS = 128
MOST_PARTS = 400
MOST_NODES = 2000
serials = count(1)


class Pattern(Struct, frozen=True):
    """A literal that a hook compares the event with."""

    field: FieldPath
    how: How
    text: str
    direct: bool = True  # with the field itself, not with something made from it


class Condition(Struct, frozen=True):
    """A turn that an ordinary event does not take (`match`, `failure`), or may not take (`unsure`)."""

    kind: Kind
    serial: int  # the two sides of one branch differ in sign
    patterns: frozenset[Pattern] = frozenset()


Guard = tuple[Condition, ...]


class Unknown(Struct, frozen=True):
    fields: frozenset[FieldPath] = frozenset()  # the parts of the event that it was made from
    lines: bool = False  # a program's output that has several lines


class Field(Struct, frozen=True):
    """A part of the event. The empty path is all of it."""

    path: FieldPath = ()


class Encoded(Struct, frozen=True):
    """The JSON text of a value."""

    value: Value


class Text(Struct, frozen=True):
    """A string with holes."""

    parts: tuple[Value, ...]


class Either(Struct, frozen=True):
    options: tuple[tuple[Value, Guard], ...]


class Test(Struct, frozen=True):
    """A truth value. `usual` is what an ordinary event gives, and `kind` says why another would not."""

    usual: bool | None = None
    kind: Kind = "unsure"
    patterns: frozenset[Pattern] = frozenset()
    if_true: frozenset[Guard] = frozenset()  # the options of an `Either` that each result rules out
    if_false: frozenset[Guard] = frozenset()


UNKNOWN = Unknown()
DRAINED = Unknown(frozenset({("<drained>",)}))  # stdin, once it has been read
MANGLED = Unknown(frozenset({("<mangled>",)}))  # follows text whose backslashes the shell has interpreted
UNSURE = Test()
SUCCEEDS = Test(True, "failure")
EVENT_TEXT = Encoded(Field())
FREE_TEXT = frozenset({"command", "prompt", "content", "new_string", "old_string", "last_assistant_message"})
PATHS = frozenset({"file_path", "notebook_path", "cwd"})
_ALWAYS_SET = FREE_TEXT | PATHS | {"tool_input", "tool_name", "session_id", "transcript_path"}


def is_rare(guard: Guard) -> bool:
    return any(condition.kind in ("match", "failure") for condition in guard)


def has(guard: Guard, kind: Kind) -> bool:
    return any(condition.kind == kind for condition in guard)


def options(value: Value) -> tuple[tuple[Value, Guard], ...]:
    return value.options if isinstance(value, Either) else ((value, ()),)


def either(choices: Iterable[tuple[Value, Guard]]) -> Value:
    flat = [(value, outer + inner) for choice, outer in choices for value, inner in options(choice)]
    if any(value == EVENT_TEXT or isinstance(value, Field) for value, _ in flat):
        flat = [option for option in flat if not has(option[1], "failure")] or flat  # drops `or "{}"`
    if not flat or len(flat) > MOST_OPTIONS:
        return made_from(*(value for value, _ in flat))
    if all(value is flat[0][0] or (is_simple(value) and value == flat[0][0]) for value, _ in flat):
        return flat[0][0]
    return Either(tuple(flat))


def any_of(values: Iterable[Value]) -> Value:
    return either((value, (Condition("label", next(serials)),)) for value in values)


def lift(function: Callable[[Value], Value], value: Value) -> Value:
    """Apply a function to each thing that the value may be."""
    if isinstance(value, Either):
        return either((function(option), guard) for option, guard in value.options)
    return function(value)


def swapped(value: Value, new: dict[int, Value], depth: int = 4) -> Value:
    """The value with others in place of the parts that have these ids. The same object if there are none."""
    if not depth or not isinstance(value, dict | Either):
        return value
    if id(value) in new:
        return new[id(value)]
    old = list(value.values()) if isinstance(value, dict) else [option for option, _ in value.options]
    members = [swapped(member, new, depth - 1) for member in old]
    if all(map(operator.is_, members, old)):
        return value
    if isinstance(value, dict):
        return dict(zip(value, members, strict=True))
    return either(zip(members, (guard for _, guard in value.options), strict=True))


def is_constant(value: Value) -> bool:
    return value is None or isinstance(value, str | int | float)


def is_simple(value: Value) -> bool:
    return is_constant(value) or isinstance(value, Unknown | Field | Test)


def usual(value: Value) -> Value:
    """What the value is for an ordinary event."""
    if not isinstance(value, Either):
        return value
    return either(option for option in value.options if not is_rare(option[1]))


def strings(value: Value) -> list[str]:
    return [option for option, _ in options(value) if isinstance(option, str)]


def parts(value: Value) -> tuple[Value, ...]:
    return value.parts if isinstance(value, Text) else (value,)


def concat(*values: Value) -> Value:
    joined: list[Value] = []
    for part in (part for value in values for part in parts(value)):
        part = str(part) if type(part) is int else part
        if isinstance(part, str) and joined and isinstance(joined[-1], str):
            joined[-1] += part
        elif part != "":
            joined.append(part)
    if len(joined) > MOST_PARTS or any(isinstance(part, str) and len(part) > 1 << 20 for part in joined):
        return made_from(*joined)
    return Text(tuple(joined)) if len(joined) > 1 else joined[0] if joined else ""


def add(left: Value, right: Value) -> Value:
    """Of two lists or two texts. A list keeps enough items to be too many for `either`."""
    if isinstance(left, tuple) and isinstance(right, tuple):
        return (left + right)[: MOST_OPTIONS + 1]
    return concat(left, right)


def join(separator: Value, values: Iterable[Value]) -> Value:
    return concat(*[part for value in values for part in (separator, value)][1:])


def chomp(value: Value) -> Value:
    """Without its closing line breaks."""
    if isinstance(value, Either):
        return lift(chomp, value)
    *first, last = parts(value)
    return concat(*first, last.rstrip("\n")) if isinstance(last, str) else value


def wording(value: Value) -> str:
    """The literal text in a value."""
    return "".join(leaf for leaf in leaves(value) if isinstance(leaf, str))


def _unfolded(value: Value) -> Iterator[tuple[Value, bool]]:
    """The value and all that it holds, each with whether it holds nothing more."""
    pending = [value]
    while pending:
        match value := pending.pop():
            case Text(inner) | tuple(inner):
                pending += reversed(inner)
            case Either(choices):
                pending += (option for option, _ in reversed(choices))
            case Encoded(encoded):
                pending.append(encoded)
            case dict():
                pending += value.values()
            case _:
                yield value, True
                continue
        yield value, False


def leaves(value: Value) -> Iterator[Value]:
    return (one for one, is_leaf in islice(_unfolded(value), MOST_NODES) if is_leaf)


def bounded(value: Value) -> Value:
    """Values share their parts, so a few lines can make one that is too large to compare or spell out."""
    if is_simple(value):
        return value
    size = 0
    for one, _ in _unfolded(value):
        size += 1 + (len(one) >> 8 if isinstance(one, str) else 0)
        if size > MOST_NODES:
            return made_from(value)
    return value


def fields(value: Value) -> frozenset[FieldPath]:
    found: set[FieldPath] = set()
    for leaf in leaves(value):
        if isinstance(leaf, Field):
            found.add(leaf.path)
        elif isinstance(leaf, Unknown):
            found |= leaf.fields
    return frozenset(found)


def made_from(*values: Value) -> Unknown:
    return Unknown(fields(values))


def variants(value: Value, depth: int = 4) -> list[tuple[Value, Guard]]:
    """Some of the things that a value may be, with the choices near its top made."""

    def combine(members: Iterable[Value], build: Callable[[list[Value]], Value]) -> list[tuple[Value, Guard]]:
        choices = islice(product(*(variants(member, depth - 1) for member in members)), 16)
        return [(build([v for v, _ in choice]), sum((g for _, g in choice), ())) for choice in choices]

    match value:
        case _ if depth < 0:
            return [(value, ())]
        case Either(choices):
            found = ((v, outer + g) for option, outer in choices for v, g in variants(option, depth - 1))
            return list(islice(found, 32))
        case Encoded(inner):
            return [(Encoded(option), guard) for option, guard in variants(inner, depth)]
        case Text(members) if len(members) < 24:
            return combine(members, lambda chosen: concat(*chosen))
        case dict() if len(value) < 24:
            return combine(value.values(), lambda chosen: dict(zip(value, chosen, strict=True)))
    return [(value, ())]


def truth(value: Value) -> bool | Test:
    match value:
        case Test():
            return value
        case Either(choices):
            return _truth_of_either([(truth(option), guard) for option, guard in choices])
        case Field(path):
            if path == ("stop_hook_active",):
                return Test(False, "match", frozenset({Pattern(path, "equal", "true")}))
            return SUCCEEDS if not path or path[-1] in _ALWAYS_SET else UNSURE
        case Encoded(Field()):
            return SUCCEEDS
        case Unknown():
            return UNSURE
        case Text():
            return any(isinstance(part, str) for part in value.parts) or UNSURE
    return bool(value)


def _truth_of_either(results: list[tuple[bool | Test, Guard]]) -> bool | Test:
    for constant in (True, False):
        if all(result is constant for result, _ in results):
            return constant
    if_true = frozenset(guard for result, guard in results if result is False)
    if_false = frozenset(guard for result, guard in results if result is True)
    ordinary = {_usual(result) for result, guard in results if not is_rare(guard)}
    if len(ordinary) != 1 or None in ordinary:
        return Test(None, "unsure", frozenset(), if_true, if_false)
    expected = ordinary.pop()
    causes: list[Test | Condition] = []
    for result, guard in results:
        if result is not expected:
            causes += [*guard, result] if isinstance(result, Test) else guard
    kind: Kind = "match" if any(cause.kind == "match" for cause in causes) else "failure"
    return Test(expected, kind, frozenset(p for cause in causes for p in cause.patterns), if_true, if_false)


def _usual(result: bool | Test) -> bool | None:
    return result.usual if isinstance(result, Test) else result


def negate(value: Value) -> bool | Test:
    test = truth(value)
    if isinstance(test, bool):
        return not test
    flipped = None if test.usual is None else not test.usual
    return Test(flipped, test.kind, test.patterns, test.if_false, test.if_true)


def some(values: Iterable[Value]) -> bool | Test:
    """Logical or."""
    results = [truth(value) for value in values]
    tests = [result for result in results if isinstance(result, Test)]
    if any(result is True for result in results) or not tests:
        return any(result is True for result in results)
    if len(tests) == 1:
        return tests[0]
    ruled_out = frozenset(guard for test in tests for guard in test.if_false)
    deciding = [test for test in tests if test.usual] or tests
    if any(test.usual is None for test in deciding):
        return Test(if_false=ruled_out)
    kind: Kind = "match" if any(test.kind == "match" for test in deciding) else "failure"
    patterns = frozenset(pattern for test in deciding for pattern in test.patterns)
    return Test(deciding[0].usual, kind, patterns, if_false=ruled_out)


def every(values: Iterable[Value]) -> bool | Test:
    return negate(some(negate(value) for value in values))


def sides(test: Test) -> tuple[Guard, Guard]:
    """What it takes for the test to be true, and to be false."""
    serial = next(serials)
    if test.usual is None:
        return (Condition("unsure", serial),), (Condition("unsure", -serial),)
    rare = (Condition(test.kind, serial, test.patterns),)
    return ((), rare) if test.usual else (rare, ())


def choose(condition: Value, if_true: Value, if_false: Value) -> Value:
    test = truth(condition)
    if isinstance(test, bool):
        return if_true if test else if_false
    return either(zip((if_true, if_false), sides(test), strict=True))
