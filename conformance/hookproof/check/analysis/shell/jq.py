"""What a jq filter reads and builds. It is evaluated as it is parsed, since no branch is ever skipped."""

import json
import re
from collections.abc import Mapping

from hookproof.check.analysis.event_use import compare, member
from hookproof.check.analysis.flow import Flow
from hookproof.check.facts import logic, values
from hookproof.check.facts.logic import choose
from hookproof.check.facts.routes import How
from hookproof.check.facts.values import UNKNOWN, Encoded, Value, concat, lift, made_from
from hookproof.util.lazy_pattern import lazy_pattern

NOTHING = ()  # no output at all
_TOKEN = lazy_pattern(r'(?:\s|#.*)*(\.?[A-Za-z_]\w*|[$@]\w+|\d+(?:\.\d+)?|//|[=!<>|+]=|"|\S|$)')
_STRING_PART = lazy_pattern(r'(?:[^"\\]|\\[^(])*', re.DOTALL)
_LEVELS = ("|", ",", "//", "= |= +=", "or", "and", "== != < > <= >=", "+ -", "* / %")  # the loosest first
_PRECEDENCE = {operator: level for level, operators in enumerate(_LEVELS) for operator in operators.split()}
_TESTS: dict[str, How] = {
    "test": "regex",
    "contains": "contains",
    "startswith": "prefix",
    "endswith": "suffix",
}
# The functions whose arguments get the function's own input.
_KEEP_INPUT = frozenset({"select", "has", "not", "empty", "error", "tojson", "tostring", *_TESTS})
_CONSTANTS: dict[str, Value] = {"true": True, "false": False, "null": None, "empty": NOTHING}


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
        self.flow = flow
        self.text = text
        self.variables = variables
        self.position = 0

    def peek(self) -> str:
        found = _TOKEN.match(self.text, self.position)
        return found[1] if found else ""

    def take(self, *wanted: str) -> str:
        """The next token, if it is one of these or none are named."""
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
        present = values.either(
            (option, route) for option, route in values.options(left) if option != NOTHING
        )
        right = self.expression(present)
        return lift(lambda option: NOTHING if option == NOTHING else right, left)

    def combine(self, left: Value, operator: str, right: Value) -> Value:
        match operator:
            case "//" if left is None:
                return right
            case "//" if values.fields(left):  # an ordinary event has the field
                return left
            case "==":
                return compare(self.flow, left, "equal", right)
            case "!=":
                return logic.negate(compare(self.flow, left, "equal", right))
            case "and":
                return logic.every([left, right])
            case "or":
                return logic.some([left, right])
            case "+" if isinstance(left, str | values.Text) or isinstance(right, str | values.Text):
                return concat(left, right)
        return made_from(left, right)

    def postfix(self, given: Value) -> Value:
        value = self.term(given)
        while True:
            token = self.peek()
            if token.startswith(".") and token != ".":
                value = member(self.flow, value, self.take()[1:])
            elif self.take("["):
                key = UNKNOWN if self.peek() in ("]", ":") else self.expression(given)
                if self.take(":") and self.peek() != "]":
                    self.expression(given)
                self.expect("]")
                value = member(self.flow, value, key) if isinstance(key, str) else made_from(value)
            elif not self.take("?"):
                return value

    def term(self, given: Value) -> Value:
        match token := self.take():
            case ".":
                return member(self.flow, given, str(self.string(given))) if self.take('"') else given
            case '"':
                return self.string(given)
            case "(" | "[":
                inner = UNKNOWN if self.peek() == "]" else self.expression(given)
                self.expect(")" if token == "(" else "]")
                return inner if token == "(" else made_from(inner)
            case "{":
                return self.build_object(given)
            case "if":
                return self.conditional(given)
            case _ if token in _CONSTANTS:
                return _CONSTANTS[token]
            case _ if token[:1] == ".":
                return member(self.flow, given, token[1:])
            case _ if token[:1] == "$":
                return self.variables.get(token[1:], UNKNOWN)
            case _ if token[:1].isdigit():
                return int(token) if token.isdigit() else float(token)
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
                return logic.negate(given)
            case "tojson" | "@json", []:
                return Encoded(given)
            case _, [literal, *_] if name in _TESTS:
                return compare(self.flow, given, _TESTS[name], literal)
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

    def build_object(self, given: Value) -> Value:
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
                built[key] = member(self.flow, given, key)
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
