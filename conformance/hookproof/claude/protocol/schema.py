"""Reading JSON as Claude Code does, and checking it against a description."""

import json
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import msgspec

from hookproof.util.json_spans import JsonPath

# Each value is a type, a shape, or the schema of a nested object. A key that ends in "!" is required.
Schema = Mapping[str, Any]
Object = dict[str, Any]
Faults = Iterator[tuple[JsonPath, str]]
KINDS = {dict: "an object", list: "an array", str: "a string", bool: "a boolean", type(None): "null"}


class Shape(msgspec.Struct, frozen=True):
    """A description of a value that no type can give."""

    faults: Callable[[Any, JsonPath], Faults]


def parse_json(text: str) -> Any:
    """The value, or a ValueError, as from JavaScript's JSON.parse."""
    try:
        return _DECODER.decode(text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _no_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


_DECODER = json.JSONDecoder(parse_constant=_no_constant)


def faults(value: Any, wanted: Any, path: JsonPath = ()) -> Faults:
    """Where the value departs from a schema, a shape or a type, and how."""
    if isinstance(wanted, Mapping):
        yield from _member_faults(value, wanted, path)
    elif isinstance(wanted, Shape):
        yield from wanted.faults(value, path)
    elif value.__class__ is not wanted:
        try:
            msgspec.convert(value, wanted)
        except (msgspec.ValidationError, UnicodeError) as error:
            yield path, _reworded(str(error), wanted)


def _member_faults(value: Any, schema: Schema, path: JsonPath) -> Faults:
    """Unknown keys are fine."""
    if not isinstance(value, dict):
        yield path, f"expected an object, got {kind_of(value)}"
        return
    for marked, wanted in schema.items():
        key = marked.removesuffix("!")
        if key in value:
            yield from faults(value[key], wanted, (*path, key))
        elif key != marked:
            yield (*path, key), "it is missing"


def _reworded(message: str, wanted: Any) -> str:
    if message.startswith("Invalid enum value"):
        choices = " or ".join(map(json.dumps, wanted.__args__))
        return f"expected {choices}, got {message.removeprefix('Invalid enum value ')}"
    for ours, theirs in (("str", "string"), ("float", "number"), ("int", "number"), ("bool", "boolean")):
        message = message.replace(f"`{ours}`", theirs)
    return message.replace("Expected", "expected").replace("`", "")


def kind_of(value: Any) -> str:
    return KINDS.get(type(value), "a number")


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def spell(path: JsonPath) -> str:
    """A path as people write it: hooks.Stop[0].matcher"""
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path).removeprefix(".")
