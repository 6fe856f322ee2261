"""What is known of a value without running anything.

Strings, numbers, booleans, None, dicts and tuples stand for themselves. The classes here stand for the rest.
"""

import operator
from collections.abc import Callable, Iterable, Iterator
from itertools import islice, product
from typing import TypeAlias

from msgspec import Struct

from hookproof.check.facts.routes import Cause, FieldPath, Pattern, Route, has, is_rare, label

# Beyond these sizes, a value becomes unknown.
MOST_OPTIONS = 128
_MOST_PARTS = 400
_MOST_NODES = 2000
_LONGEST_TEXT = 1 << 20


class Unknown(Struct, frozen=True):
    fields: frozenset[FieldPath] = frozenset()  # the parts of the event that it was made from
    lines: bool = False  # a program's output that has several lines


class Field(Struct, frozen=True):
    """A part of the event. The empty path is all of it."""

    path: FieldPath = ()

    @property
    def name(self) -> str:
        return self.path[-1] if self.path else ""


class Encoded(Struct, frozen=True):
    """The JSON text of a value."""

    value: "Value"


class Text(Struct, frozen=True):
    """A string with holes."""

    parts: tuple["Value", ...]


class Either(Struct, frozen=True):
    """One of several values, each with the route on which it is that one."""

    options: tuple["Option", ...]


class Truth(Struct, frozen=True):
    """True or false. `usual` is what an ordinary event gives, and `cause` says why another would not."""

    usual: bool | None = None
    cause: Cause = "unsure"
    patterns: frozenset[Pattern] = frozenset()
    # The options of an `Either` that each result rules out.
    if_true: frozenset[Route] = frozenset()
    if_false: frozenset[Route] = frozenset()


class Opaque:
    """What only the reader of one language understands, such as a function or a module."""

    __slots__ = ()


Constant: TypeAlias = str | int | float | None
Partial: TypeAlias = Unknown | Field | Encoded | Text | Either | Truth
Value: TypeAlias = Constant | Partial | Opaque | dict[str, "Value"] | tuple["Value", ...]
Option: TypeAlias = tuple[Value, Route]

UNKNOWN = Unknown()
DRAINED = Unknown(frozenset({("<drained>",)}))  # stdin, once it has been read
MANGLED = Unknown(frozenset({("<mangled>",)}))  # follows text whose backslashes the shell has interpreted
UNSURE = Truth()
SUCCEEDS = Truth(True, "failure")
EVENT_TEXT = Encoded(Field())
STOP_HOOK_ACTIVE = Field(("stop_hook_active",))
OTHER_KEYS = "..."  # the key of a dict that has more members than we know

# The fields of the event that hold any text at all, and those that hold a path.
FREE_TEXT = frozenset({"command", "prompt", "content", "new_string", "old_string", "last_assistant_message"})
PATHS = frozenset({"file_path", "notebook_path", "cwd"})


def is_constant(value: Value) -> bool:
    return value is None or isinstance(value, str | int | float)


def _is_flat(value: Value) -> bool:
    return is_constant(value) or isinstance(value, Unknown | Field | Truth)


# Choices


def options(value: Value) -> tuple[Option, ...]:
    return value.options if isinstance(value, Either) else ((value, ()),)


def either(choices: Iterable[Option]) -> Value:
    flat = [(value, outer + inner) for choice, outer in choices for value, inner in options(choice)]
    if any(value == EVENT_TEXT or isinstance(value, Field) for value, _ in flat):
        # In `stdin.read() or "{}"` the default never counts.
        flat = [(value, route) for value, route in flat if not has(route, "failure")] or flat
    if not flat or len(flat) > MOST_OPTIONS:
        return made_from(*(value for value, _ in flat))
    first = flat[0][0]
    if all(value is first or (_is_flat(value) and value == first) for value, _ in flat):
        return first
    return Either(tuple(flat))


def any_of(values: Iterable[Value]) -> Value:
    return either((value, (label(),)) for value in values)


def lift(function: Callable[[Value], Value], value: Value) -> Value:
    """Apply a function to each thing that the value may be."""
    if isinstance(value, Either):
        return either((function(option), route) for option, route in value.options)
    return function(value)


def usual(value: Value) -> Value:
    """What the value is for an ordinary event."""
    if not isinstance(value, Either):
        return value
    return either((option, route) for option, route in value.options if not is_rare(route))


def strings(value: Value) -> list[str]:
    """The known strings that the value may be."""
    return [option for option, _ in options(value) if isinstance(option, str)]


def variants(value: Value, depth: int = 4) -> list[Option]:
    """Some of the things that a value may be, with the choices near its top made."""
    if depth < 0:
        return [(value, ())]
    match value:
        case Either(choices):
            nested = ((variants(option, depth - 1), outer) for option, outer in choices)
            flat = ((variant, outer + inner) for found, outer in nested for variant, inner in found)
            return list(islice(flat, 32))
        case Encoded(inner):
            return [(Encoded(variant), route) for variant, route in variants(inner, depth)]
        case Text(members) if len(members) < 24:
            return [(concat(*chosen), route) for chosen, route in _combinations(members, depth - 1)]
        case dict() if len(value) < 24:
            combinations = _combinations(value.values(), depth - 1)
            return [(dict(zip(value, chosen, strict=True)), route) for chosen, route in combinations]
    return [(value, ())]


def _combinations(members: Iterable[Value], depth: int) -> Iterator[tuple[list[Value], Route]]:
    for combination in islice(product(*(variants(member, depth) for member in members)), 16):
        chosen = [variant for variant, _ in combination]
        yield chosen, tuple(branch for _, route in combination for branch in route)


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
    return either(zip(members, (route for _, route in value.options), strict=True))


# Text


def parts(value: Value) -> tuple[Value, ...]:
    return value.parts if isinstance(value, Text) else (value,)


def concat(*values: Value) -> Value:
    joined: list[Value] = []
    for value in values:
        for given in parts(value):
            part = str(given) if type(given) is int else given
            if isinstance(part, str) and joined and isinstance(joined[-1], str):
                joined[-1] += part
            elif part != "":
                joined.append(part)
    is_too_long = any(isinstance(part, str) and len(part) > _LONGEST_TEXT for part in joined)
    if is_too_long or len(joined) > _MOST_PARTS:
        return made_from(*joined)
    if len(joined) > 1:
        return Text(tuple(joined))
    return joined[0] if joined else ""


def add(left: Value, right: Value) -> Value:
    """Of two lists or two texts. A list keeps enough items to be too many for `either`."""
    if isinstance(left, tuple) and isinstance(right, tuple):
        return (left + right)[: MOST_OPTIONS + 1]
    return concat(left, right)


def join(separator: Value, values: Iterable[Value]) -> Value:
    pieces = [piece for value in values for piece in (separator, value)]
    return concat(*pieces[1:])


def chomp(value: Value) -> Value:
    """Without its closing line breaks."""
    if isinstance(value, Either):
        return lift(chomp, value)
    *first, last = parts(value)
    return concat(*first, last.rstrip("\n")) if isinstance(last, str) else value


def wording(value: Value) -> str:
    """The literal text in a value."""
    return "".join(leaf for leaf in leaves(value) if isinstance(leaf, str))


def is_json_object(output: Value) -> bool:
    """Whether Claude Code would take this output for JSON."""
    match parts(output)[0]:
        case dict() | Encoded(dict()):
            return True
        case str(start):
            return start.lstrip().startswith("{")
    return False


# What a value is made of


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
    return (one for one, is_leaf in islice(_unfolded(value), _MOST_NODES) if is_leaf)


def bounded(value: Value) -> Value:
    """Values share their parts, so a few lines can make one that is too large to compare or spell out."""
    if _is_flat(value):
        return value
    size = 0
    for one, _ in _unfolded(value):
        size += 1
        if isinstance(one, str):
            size += len(one) // 256
        if size > _MOST_NODES:
            return made_from(value)
    return value


def fields(value: Value) -> frozenset[FieldPath]:
    """The parts of the event that went into the value."""
    found: set[FieldPath] = set()
    for leaf in leaves(value):
        if isinstance(leaf, Field):
            found.add(leaf.path)
        elif isinstance(leaf, Unknown):
            found |= leaf.fields
    return frozenset(found)


def made_from(*values: Value) -> Unknown:
    return Unknown(fields(values))
