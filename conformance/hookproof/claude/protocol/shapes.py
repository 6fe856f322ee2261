"""The parts from which the descriptions of manifests and marketplaces are built."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from hookproof.claude.protocol.schema import KINDS, Faults, Schema, Shape, faults, kind_of
from hookproof.util.json_spans import JsonPath
from hookproof.util.text import clip

_MOST_QUOTED = 60


def text(pattern: str, expected: str) -> Shape:
    """A string that fits the pattern as a whole."""

    def check(value: Any, path: JsonPath) -> Faults:
        if not isinstance(value, str):
            yield path, f"expected {expected}, got {kind_of(value)}"
        elif not re.fullmatch(pattern, value, re.DOTALL):
            yield path, f"expected {expected}, got {json.dumps(clip(value, _MOST_QUOTED))}"

    return Shape(check)


def list_of(item: Any) -> Shape:
    def check(value: Any, path: JsonPath) -> Faults:
        if not isinstance(value, list):
            yield path, f"expected an array, got {kind_of(value)}"
            return
        for index, member in enumerate(value):
            yield from faults(member, item, (*path, index))

    return Shape(check)


def map_of(member: Any, names: Any = str) -> Shape:
    def check(value: Any, path: JsonPath) -> Faults:
        yield from faults(value, {}, path)
        for name in value if isinstance(value, dict) else ():
            yield from faults(name, names, (*path, name))
            yield from faults(value[name], member, (*path, name))

    return Shape(check)


def closed(schema: Schema) -> Shape:
    """An object that may have no other keys."""
    known = {key.removesuffix("!") for key in schema}

    def check(value: Any, path: JsonPath) -> Faults:
        yield from faults(value, schema, path)
        for name in value if isinstance(value, dict) else ():
            if name not in known:
                yield (*path, name), "no such key is allowed here"

    return Shape(check)


def either(by_kind: dict[type, Any]) -> Shape:
    """A value of one of several kinds, each with its own description."""

    def check(value: Any, path: JsonPath) -> Faults:
        if type(value) in by_kind:
            yield from faults(value, by_kind[type(value)], path)
        else:
            yield path, f"expected {' or '.join(KINDS[kind] for kind in by_kind)}, got {kind_of(value)}"

    return Shape(check)


def one_or_more(item: Any) -> Shape:
    """A string, or an array of such strings."""
    return either({str: item, list: list_of(item)})


def refined(wanted: Any, objections: Callable[[Any], Iterator[str]]) -> Shape:
    """`objections` sees only values that are as `wanted`."""

    def check(value: Any, path: JsonPath) -> Faults:
        found = list(faults(value, wanted, path))
        yield from found or ((path, objection) for objection in objections(value))

    return Shape(check)
