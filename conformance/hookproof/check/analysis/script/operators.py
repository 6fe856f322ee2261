"""Comparisons and arithmetic."""

import ast
import re

from hookproof.check.analysis.event_use import compare
from hookproof.check.analysis.script.program import Program
from hookproof.check.facts import logic, values
from hookproof.check.facts.values import UNKNOWN, UNSURE, Field, Text, Value, lift, made_from
from hookproof.check.rules.inputs import NEVER_TRUE


def comparison(program: Program, left: Value, operator: ast.cmpop, right: Value) -> Value:
    match operator:
        case ast.Eq() | ast.Is():
            return _equals(program, left, right)
        case ast.NotEq() | ast.IsNot():
            return logic.negate(_equals(program, left, right))
        case ast.In():
            return is_in(program, left, right)
        case ast.NotIn():
            return logic.negate(is_in(program, left, right))
        case ast.Gt() if isinstance(right, int):
            return logic.truth(
                lift(lambda number: number > right if isinstance(number, int) else UNKNOWN, left)
            )
    return UNSURE


def _equals(program: Program, left: Value, right: Value) -> Value:
    if left == values.STOP_HOOK_ACTIVE and isinstance(right, str):
        program.flow.report(NEVER_TRUE, "`stop_hook_active` is a boolean, and equals no string")
    return compare(program.flow, left, "equal", right)


def is_in(program: Program, needle: Value, haystack: Value) -> Value:
    flow = program.flow
    if isinstance(haystack, tuple | dict):
        return compare(flow, needle, "equal", program.element(haystack))
    if isinstance(haystack, Field) and haystack.name in ("", "tool_input"):
        if isinstance(needle, str) and not re.fullmatch(r"[\w-]+", needle):
            flow.report(NEVER_TRUE, f"`in` looks among an object's keys, and `{needle}` is none")
        return UNSURE
    if values.fields(haystack):
        return compare(flow, haystack, "contains", needle)
    return compare(flow, needle, "equal", UNKNOWN)


def arithmetic(left: Value, operator: ast.operator, right: Value) -> Value:
    """Only joining paths, texts and lists is followed."""
    match operator, left, right:
        case ast.Div(), _, str(name):
            return lift(
                lambda folder: f"{folder}/{name}" if isinstance(folder, str) else made_from(folder), left
            )
        case (ast.Add(), str() | Text(), _) | (ast.Add(), _, str() | Text()) | (ast.Add(), tuple(), tuple()):
            return values.add(left, right)
        case ast.Mod(), str(template), _ if template.count("%") == template.count("%s") == 1:
            return values.join(right, template.split("%s"))
    return made_from(left, right)
