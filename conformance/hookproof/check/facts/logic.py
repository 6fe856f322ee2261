"""Whether a value is true, and `not`, `or` and `and` on what is only partly known."""

from collections.abc import Iterable

from hookproof.check.facts.routes import Branch, Cause, Pattern, Route, is_rare, serials
from hookproof.check.facts.values import (
    FREE_TEXT,
    PATHS,
    STOP_HOOK_ACTIVE,
    SUCCEEDS,
    UNSURE,
    Either,
    Encoded,
    Field,
    Text,
    Truth,
    Unknown,
    Value,
    either,
)

_NEVER_EMPTY = FREE_TEXT | PATHS | {"tool_input", "tool_name", "session_id", "transcript_path"}


def truth(value: Value) -> bool | Truth:
    match value:
        case Truth():
            return value
        case Either(choices):
            return _truth_of_either([(truth(option), route) for option, route in choices])
        case Field(path) if value == STOP_HOOK_ACTIVE:
            return Truth(False, "match", frozenset({Pattern(path, "equal", "true")}))
        case Field(path):
            return SUCCEEDS if not path or value.name in _NEVER_EMPTY else UNSURE
        case Encoded(Field()):
            return SUCCEEDS
        case Unknown():
            return UNSURE
        case Text(parts):
            return any(isinstance(part, str) for part in parts) or UNSURE
    return bool(value)


def _truth_of_either(results: list[tuple[bool | Truth, Route]]) -> bool | Truth:
    for constant in (True, False):
        if all(result is constant for result, _ in results):
            return constant
    if_true = frozenset(route for result, route in results if result is False)
    if_false = frozenset(route for result, route in results if result is True)
    ordinary = {_usual(result) for result, route in results if not is_rare(route)}
    if len(ordinary) != 1 or None in ordinary:
        return Truth(if_true=if_true, if_false=if_false)
    expected = ordinary.pop()
    reasons: list[Truth | Branch] = []  # for another result
    for result, route in results:
        if result is not expected:
            reasons += route
        if isinstance(result, Truth):
            reasons.append(result)
    return Truth(expected, *_explained_by(reasons), if_true, if_false)


def _usual(result: bool | Truth) -> bool | None:
    return result.usual if isinstance(result, Truth) else result


def _explained_by(reasons: Iterable[Truth | Branch]) -> tuple[Cause, frozenset[Pattern]]:
    cause: Cause = "failure"
    patterns: set[Pattern] = set()
    for reason in reasons:
        patterns |= reason.patterns
        if reason.cause == "match":
            cause = "match"
    return cause, frozenset(patterns)


def negate(value: Value) -> bool | Truth:
    test = truth(value)
    if isinstance(test, bool):
        return not test
    flipped = None if test.usual is None else not test.usual
    return Truth(flipped, test.cause, test.patterns, test.if_false, test.if_true)


def some(values: Iterable[Value]) -> bool | Truth:
    """Logical or."""
    results = [truth(value) for value in values]
    if any(result is True for result in results):
        return True
    tests = [result for result in results if isinstance(result, Truth)]
    if not tests:
        return False
    if len(tests) == 1:
        return tests[0]
    ruled_out = frozenset(route for test in tests for route in test.if_false)
    deciding = [test for test in tests if test.usual] or tests
    if any(test.usual is None for test in deciding):
        return Truth(if_false=ruled_out)
    return Truth(deciding[0].usual, *_explained_by(deciding), if_false=ruled_out)


def every(values: Iterable[Value]) -> bool | Truth:
    """Logical and."""
    return negate(some(negate(value) for value in values))


def sides(test: Truth) -> tuple[Route, Route]:
    """What it takes for the test to be true, and to be false."""
    serial = next(serials)
    if test.usual is None:
        return (Branch("unsure", serial),), (Branch("unsure", -serial),)
    rare = (Branch(test.cause, serial, test.patterns),)
    return ((), rare) if test.usual else (rare, ())


def choose(condition: Value, if_true: Value, if_false: Value) -> Value:
    test = truth(condition)
    if isinstance(test, bool):
        return if_true if test else if_false
    return either(zip((if_true, if_false), sides(test), strict=True))
