"""A call: of a method, a function of the library, a class, or one of the hook's own functions."""

import ast

from hookproof.check.analysis.script.library import call_standard
from hookproof.check.analysis.script.members import assign, attribute, item
from hookproof.check.analysis.script.methods import Method, call_method
from hookproof.check.analysis.script.program import RAISED, Program
from hookproof.check.analysis.script.scopes import Arguments, Closure, Scope, Standard
from hookproof.check.analysis.threads import meet
from hookproof.check.facts import values
from hookproof.check.facts.values import OTHER_KEYS, UNKNOWN, Value


def call(program: Program, node: ast.Call) -> Value:
    if not isinstance(node.func, ast.Attribute):
        function = program.value(node.func)
        return _call_value(program, node, function, _arguments(program, node))
    name, written = node.func.attr, node.func.value
    rescuer = _rescuer(name, node.args)
    owner = _rescued(program, written, rescuer) if rescuer else program.value(written)
    given = _arguments(program, node)
    if isinstance(owner, Standard):
        return call_standard(program, Standard(f"{owner.dotted}.{name}"), given)
    if isinstance(owner, Scope) or (isinstance(owner, dict) and name in owner):
        return _call_value(program, node, item(program, owner, name), given)
    return call_method(program, Method(name, owner, written), given)


def _arguments(program: Program, node: ast.Call) -> Arguments:
    positional = [program.value(argument) for argument in node.args]
    named = {keyword.arg or OTHER_KEYS: program.value(keyword.value) for keyword in node.keywords}
    program.flow.place = program.scope.code.at(node.lineno)
    return Arguments(positional, named)


def _call_value(program: Program, node: ast.Call, function: Value, given: Arguments) -> Value:
    match function:
        case Standard():
            return call_standard(program, function, given)
        case Closure():
            return _call_own(program, node, function, given)
        case Scope():  # a class, which stands for its instances too
            initialiser = attribute(program, function, "__init__")
            if not isinstance(initialiser, Closure):
                return UNKNOWN
            program.invoke(initialiser, given)
            return function
    program.flow.facts.partial = True
    return values.made_from(*given.positional)


def _call_own(program: Program, node: ast.Call, function: Closure, given: Arguments) -> Value:
    flow = program.flow
    result, scope = program.invoke(function, given)
    parameters = function.node.args.args[len(function.bound) :]
    for written, value, parameter in zip(node.args, given.positional, parameters, strict=False):
        if isinstance(written, ast.Name) and isinstance(
            value, tuple
        ):  # the function may have added to the list
            assign(program, written, flow.load((scope, parameter.arg)))
    outlives_the_call = any(isinstance(leaf, Closure) for leaf in values.leaves(result))
    if not outlives_the_call:  # every branch copies the variables, so fewer is faster
        variables = flow.paths.variables
        for name in [name for name in variables if type(name) is tuple and name[0] is scope]:
            del variables[name]
    return result


def _rescuer(method: str, arguments: list[ast.expr]) -> ast.expr | None:
    """The function that a promise calls when it is rejected."""
    if method == "catch" and arguments:
        return arguments[0]
    if method == "then" and len(arguments) > 1:
        return arguments[1]
    return None


def _rescued(program: Program, promise: ast.expr, rescuer: ast.expr) -> Value:
    """What is thrown on the way to the promise's value goes to the rescuer."""
    flow = program.flow
    with flow.catching("raise", resume=False) as thrown:
        result = program.value(promise)
    fulfilled = flow.paths
    flow.paths = meet(thrown)
    if flow.alive:
        function = program.value(rescuer)
        if isinstance(function, Standard):
            call_standard(program, function, Arguments([flow.load(RAISED)]))
        else:
            program.call_back(function, UNKNOWN)
    flow.paths = meet([fulfilled, flow.paths])
    return result
