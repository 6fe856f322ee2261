"""The value of an expression."""

import ast
import sys

from hookproof.check.analysis.script.invocation import call
from hookproof.check.analysis.script.members import assign, attribute, item, items_from
from hookproof.check.analysis.script.modules import is_defined
from hookproof.check.analysis.script.operators import arithmetic, comparison
from hookproof.check.analysis.script.program import Program, constant
from hookproof.check.analysis.script.scopes import Closure, Standard
from hookproof.check.facts import logic, values
from hookproof.check.facts.values import OTHER_KEYS, UNKNOWN, Field, Truth, Value, concat, lift, made_from
from hookproof.check.rules.startup import SYNTAX_ERROR


def evaluate(program: Program, node: ast.AST | None) -> Value:  # noqa: C901  (one case for each kind of node)
    value = program.value
    match node:
        case None:
            return None
        case ast.Constant():
            return constant(node)
        case ast.Name(name):
            return _variable(program, name)
        case ast.Attribute(owner, name):
            return lift(lambda option: attribute(program, option, name), value(owner))
        case ast.Subscript(owner, ast.Slice(ast.Constant(int(start)), None, None)):
            return items_from(value(owner), start)
        case ast.Subscript(owner, key):
            return item(program, value(owner), value(key))
        case ast.Call():
            return call(program, node)
        case ast.Await(inner) | ast.FormattedValue(inner, -1, None):
            return value(inner)
        case ast.JoinedStr(pieces):
            return concat(*(program.spelt(value(piece)) for piece in pieces))
        case ast.Tuple(items) | ast.List(items) | ast.Set(items):
            return tuple(map(value, items))
        case ast.Dict():
            return _dict(program, node)
        case ast.FunctionDef():  # JavaScript's functions are expressions
            return Closure(node, program.scope)
        case ast.Yield() | ast.YieldFrom():
            program.scope.results.append((UNKNOWN, program.flow.route))
            program.flow.facts.partial = True
        case ast.NamedExpr(target, inner):
            result = value(inner)
            assign(program, target, result)
            return result
        case ast.UnaryOp(ast.Not(), operand):
            return logic.negate(value(operand))
        case ast.UnaryOp(ast.USub(), ast.Constant(int(number))):
            return -number
        case ast.BinOp(left, operator, right):
            return arithmetic(value(left), operator, value(right))
        case ast.Compare(left, [relation], [right]):
            return comparison(program, value(left), relation, value(right))
        case ast.IfExp():
            return _conditional(program, node)
        case ast.BoolOp():
            return _and_or(program, node)
        case ast.ListComp() | ast.GeneratorExp() | ast.SetComp():
            return _comprehension(program, node.elt, node.generators)
    return made_from(*(value(child) for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)))


def _variable(program: Program, name: str) -> Value:
    flow, code = program.flow, program.scope.code
    if holder := program.holder(name):
        return flow.load((holder, name))
    if name in ("__file__", "__filename"):
        return str(code.file) if code.file else UNKNOWN
    if name == "__dirname":
        return str(code.file.parent) if code.file else UNKNOWN
    if program.is_python and not is_defined(code, name):
        how = "imported" if name in sys.stdlib_module_names else "defined"
        flow.report(
            SYNTAX_ERROR, f"`{name}` is used but never {how}", certain=not flow.after_a_failure, exit_code=1
        )
    return Standard(name)


def _dict(program: Program, node: ast.Dict) -> Value:
    built: dict[str, Value] = {}
    for written_key, written_value in zip(node.keys, node.values, strict=True):
        key, value = program.value(written_key), program.value(written_value)
        if isinstance(key, str):
            built[key] = value
        elif key is None and isinstance(value, dict):  # `**other`
            built |= value
        else:
            built[OTHER_KEYS] = value
    return built


def _conditional(program: Program, node: ast.IfExp) -> Value:
    test = program.value(node.test)
    results: list[Value] = []  # of the arms that some path takes
    program.flow.branch(
        program.flow.split(test),
        lambda: results.append(program.value(node.body)),
        lambda: results.append(program.value(node.orelse)),
    )
    return logic.choose(test, *results) if len(results) == 2 else values.any_of(results)


def _and_or(program: Program, node: ast.BoolOp) -> Value:
    is_or = isinstance(node.op, ast.Or)
    first, *others = node.values
    rest = ast.BoolOp(node.op, others) if len(others) > 1 else others[0]
    left = program.value(first)
    if_true, if_false = program.flow.split(left)
    reached: list[Value] = []
    halves = (if_false, if_true) if is_or else (if_true, if_false)
    program.flow.branch(halves, lambda: reached.append(program.value(rest)))
    if not reached:
        return left
    right = reached[0]
    if isinstance(logic.truth(left), bool):
        return right
    if isinstance(left, Truth) or isinstance(right, Truth):
        return logic.some([left, right]) if is_or else logic.every([left, right])
    if not is_or:
        return logic.choose(left, right, False)
    if isinstance(left, Field):  # in `event.get("prompt") or ""`, an ordinary event has the field
        return left
    return logic.choose(left, left, right)


def _comprehension(program: Program, element: ast.expr, generators: list[ast.comprehension]) -> Value:
    """A list of one item, which stands for all of them."""
    tests: list[Value] = []
    for generator in generators:
        assign(program, generator.target, program.element(program.value(generator.iter)), declares=True)
        tests += map(program.value, generator.ifs)
    return logic.choose(logic.every(tests), (program.value(element),), ())
