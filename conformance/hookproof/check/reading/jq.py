"""What a jq filter reads and builds. It is evaluated as it is parsed, since no branch is ever skipped."""

import json
import re
from collections.abc import Mapping

from hookproof.check.reading import values
from hookproof.check.reading.flow import Flow
from hookproof.check.reading.values import UNKNOWN, Encoded, How, Value, choose, concat, lift, made_from

NOTHING = ()  # no output at all
_TOKEN = re.compile(r'(?:\s|#.*)*(\.?[A-Za-z_]\w*|[$@]\w+|\d+(?:\.\d+)?|//|[=!<>|+]=|"|\S|$)')
_STRING_PART = re.compile(r'(?:[^"\\]|\\[^(])*', re.DOTALL)
_LEVELS = (("|",), (",",), ("//",), ("=", "|=", "+="), ("or",), ("and",), ("==", "!=", "<", ">", "<=", ">="))
_LEVELS += (("+", "-"), ("*", "/", "%"))  # type: ignore[assignment]
_PRECEDENCE = {operator: level for level, operators in enumerate(_LEVELS) for operator in operators}
_TESTS: dict[str, How] = {
    "test": "regex",
    "contains": "contains",
    "startswith": "prefix",
    "endswith": "suffix",
}
_KEEP_INPUT = frozenset({"select", "has", "not", "empty", "error", "tojson", "tostring", *_TESTS})
_CONSTANTS = {"true": True, "false": False, "null": None, "empty": NOTHING}


class _UnreadableError(Exception):
    """The filter uses more of jq than this module knows."""


def evaluate(flow: Flow, program: str, given: Value, variables: Mapping[str, Value]) -> Value:
    try:
        parser = _Filter(flow, program, dict(variables))
        result = parser.expression(given)
        parser.expect("")
    except (_UnreadableError, ValueError):
        flow.facts.partial = True
        return made_from(given)
    return result


class _Filter:
    def __init__(self, flow: Flow, text: str, variables: dict[str, Value]) -> None:
        self.flow, self.text, self.variables, self.position = flow, text, variables, 0

    def peek(self) -> str:
        return found[1] if (found := _TOKEN.match(self.text, self.position)) else ""

    def take(self, *wanted: str) -> str:
        found = _TOKEN.match(self.text, self.position)
        if not found or (wanted and found[1] not in wanted):
            return ""
        self.position = found.end()
        return found[1]

    def expect(self, token: str) -> None:
        if self.take() != token:
            raise _UnreadableError

    def expression(self, given: Value, lowest: int = 0) -> Value:
        left = self.postfix(given)
        if self.take("as"):
            self.variables[self.take()[1:]] = left
            self.expect("|")
            return self.expression(given)
        while _PRECEDENCE.get(self.peek(), -1) >= lowest:
            operator = self.take()
            if operator == "|":
                left = self.pipe(left)
            else:
                left = self.combine(left, operator, self.expression(given, _PRECEDENCE[operator] + 1))
        return left

    def pipe(self, left: Value) -> Value:
        present = values.either(option for option in values.options(left) if option[0] != NOTHING)
        right = self.expression(present)
        return lift(lambda option: NOTHING if option == NOTHING else right, left)

    def combine(self, left: Value, operator: str, right: Value) -> Value:
        match operator:
            case "//":
                return right if left is None else left if values.fields(left) else made_from(left, right)
            case "==":
                return self.flow.compare(left, "equal", right)
            case "!=":
                return values.negate(self.flow.compare(left, "equal", right))
            case "and" | "or":
                return (values.every if operator == "and" else values.some)([left, right])
            case "+" if isinstance(left, str | values.Text) or isinstance(right, str | values.Text):
                return concat(left, right)
        return made_from(left, right)

    def postfix(self, given: Value) -> Value:
        value = self.term(given)
        while True:
            token = self.peek()
            if token.startswith(".") and token != ".":
                value = self.flow.member(value, self.take()[1:])
            elif self.take("["):
                key = UNKNOWN if self.peek() in ("]", ":") else self.expression(given)
                if self.take(":") and self.peek() != "]":
                    self.expression(given)
                self.expect("]")
                value = self.flow.member(value, key) if isinstance(key, str) else made_from(value)
            elif not self.take("?"):
                return value

    def term(self, given: Value) -> Value:
        match token := self.take():
            case ".":
                return self.flow.member(given, str(self.string(given))) if self.take('"') else given
            case '"':
                return self.string(given)
            case "(" | "[":
                inner = UNKNOWN if self.peek() == "]" else self.expression(given)
                self.expect(")" if token == "(" else "]")
                return inner if token == "(" else made_from(inner)
            case "{":
                return self.object(given)
            case "if":
                return self.conditional(given)
            case _ if token in _CONSTANTS:
                return _CONSTANTS[token]
            case _ if token[:1] == ".":
                return self.flow.member(given, token[1:])
            case _ if token[:1] == "$":
                return self.variables.get(token[1:], UNKNOWN)
            case _ if token[:1].isdigit():
                return json.loads(token)
            case _ if token[:1] == "@" or token[:1].isalpha():
                return self.call(token, given)
        raise _UnreadableError

    def call(self, name: str, given: Value) -> Value:
        arguments: list[Value] = []
        while self.take(";" if arguments else "("):
            arguments.append(self.expression(given if name in _KEEP_INPUT else made_from(given)))
        if arguments:
            self.expect(")")
        match name, arguments:
            case "select", [condition]:
                return choose(condition, given, NOTHING)
            case "not", []:
                return values.negate(given)
            case "tojson" | "@json", []:
                return Encoded(given)
            case _, [literal, *_] if name in _TESTS:
                return self.flow.compare(given, _TESTS[name], literal)
        return made_from(given, *arguments)

    def conditional(self, given: Value) -> Value:
        condition = self.expression(given)
        self.expect("then")
        then = self.expression(given)
        if self.take("elif"):
            return choose(condition, then, self.conditional(given))
        otherwise = self.expression(given) if self.take("else") else given
        self.expect("end")
        return choose(condition, then, otherwise)

    def object(self, given: Value) -> Value:
        built: dict[str, Value] = {}
        while not self.take("}"):
            key = self.string(given) if self.take('"') else self.take()
            if not isinstance(key, str) or key in ("", "("):
                raise _UnreadableError
            if self.take(":"):
                built[key] = self.expression(given, _PRECEDENCE["//"])
            elif key.startswith("$"):
                built[key[1:]] = self.variables.get(key[1:], UNKNOWN)
            else:
                built[key] = self.flow.member(given, key)
            self.take(",")
        return built

    def string(self, given: Value) -> Value:
        pieces: list[Value] = []
        while literal := _STRING_PART.match(self.text, self.position):
            pieces.append(json.loads(f'"{literal[0]}"', strict=False))
            self.position = literal.end()
            if not self.text.startswith("\\(", self.position):
                break
            self.position += 2
            pieces.append(self.expression(given))
            self.expect(")")
        self.expect('"')
        return concat(*pieces)
