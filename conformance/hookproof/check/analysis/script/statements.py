"""Follow a Python or JavaScript program, statement by statement."""

import ast
from functools import partial

from hookproof.check.analysis.code import Code
from hookproof.check.analysis.flow import Flow
from hookproof.check.analysis.script.expressions import evaluate
from hookproof.check.analysis.script.imports import import_modules, import_names, run_module
from hookproof.check.analysis.script.library import exit_with
from hookproof.check.analysis.script.members import assign
from hookproof.check.analysis.script.program import EXIT_CODE, RAISED, Program, is_decorated
from hookproof.check.analysis.script.scopes import Closure, Scope
from hookproof.check.analysis.threads import meet
from hookproof.check.facts import logic, values
from hookproof.check.facts.routes import has
from hookproof.check.facts.values import SUCCEEDS, UNKNOWN, UNSURE, Value
from hookproof.check.rules.control import BLOCK_SWALLOWED


def read_program(flow: Flow, code: Code, argv: list[Value], interpreter: str) -> None:
    program = Program(flow, code, argv, interpreter, _execute, evaluate)
    flow.store(EXIT_CODE, 0)
    with flow.catching("raise", resume=False) as uncaught:
        run_module(program, program.scope, "__main__")
    flow.exit(flow.load(EXIT_CODE))
    for paths in uncaught:
        flow.paths = paths
        flow.write(flow.load(RAISED), "stderr")
        flow.leave()


def _execute(program: Program, node: ast.stmt) -> None:  # noqa: C901  (one case for each kind of node)
    flow = program.flow
    match node:
        case ast.Expr(expression):
            _discard(program, program.value(expression))
        case ast.Assign(targets, expression):
            value = program.value(expression)
            for target in targets:
                assign(program, target, value, declares=program.is_python)
        case ast.AnnAssign(target, _, initial) if initial:  # also JavaScript's `const` and `let`
            assign(program, target, program.value(initial), declares=True)
        case ast.AugAssign(target, operator, expression):
            assign(program, target, program.value(ast.BinOp(target, operator, expression)))
        case ast.If(test, body, otherwise):
            halves = flow.split(program.value(test))
            flow.branch(halves, partial(program.block, body), partial(program.block, otherwise))
        case ast.For() | ast.AsyncFor():
            items = program.value(node.iter)
            assign(program, node.target, program.element(items), declares=True)
            _loop(program, node, is_entered=items)
        case ast.While(test):
            is_endless = logic.truth(program.value(test)) is True
            _loop(program, node, is_entered=True if is_endless else UNSURE)
        case ast.Break():
            flow.jump("break")
        case ast.Continue():
            flow.jump("continue")
        case ast.With() | ast.AsyncWith():
            _with(program, node)
        case ast.Return(result):
            _return(program, program.value(result))
        case ast.Raise(error):
            _raise(program, error)
        case ast.Assert(test, message):
            flow.branch(flow.split(program.value(test)), otherwise=partial(_raise, program, message))
        case ast.Try():
            _try(program, node)
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
            flow.store((program.scope, name), Closure(node, program.scope))
            if is_decorated(node):  # it may be called from a registry
                flow.facts.partial = True
        case ast.ClassDef():
            _class(program, node)
        case ast.Delete(targets):
            for target in targets:
                if isinstance(target, ast.Subscript | ast.Attribute):
                    flow.change(program.value(target.value), values.made_from)
        case ast.Global(names) | ast.Nonlocal(names):
            program.scope.shared.update(names)
        case ast.Import():
            import_modules(program, node)
        case ast.ImportFrom():
            import_names(program, node)
        case ast.Match():
            flow.facts.partial = True


def _discard(program: Program, result: Value) -> None:
    """For `main()` at the top, where `sys.exit(main())` was meant."""
    is_a_block = any(option == 2 and has(route, "match") for option, route in values.options(result))
    if is_a_block and not program.calling:
        program.flow.report(BLOCK_SWALLOWED, "The 2 that this call returns never becomes the exit code")


def _loop(program: Program, node: ast.For | ast.AsyncFor | ast.While, *, is_entered: Value) -> None:
    """The body is followed once."""
    flow = program.flow
    with flow.catching("break"):
        with flow.catching("continue"):
            flow.branch(flow.split(is_entered), partial(program.block, node.body))
        program.block(node.orelse)


def _with(program: Program, node: ast.With | ast.AsyncWith) -> None:
    for item in node.items:
        manager = program.value(item.context_expr)
        if isinstance(manager, Scope):  # the hook's own `__exit__` may do anything
            program.flow.divert()
        if item.optional_vars:
            assign(program, item.optional_vars, manager, declares=True)
    program.block(node.body)


def _class(program: Program, node: ast.ClassDef) -> None:
    if "SystemExit" in map(ast.unparse, node.bases):
        program.flow.divert()
    members = Scope(program.scope.code, program.scope)
    program.flow.store((program.scope, node.name), members)
    program.within(members, node.body)


def _return(program: Program, result: Value) -> None:
    flow = program.flow
    if type(result) is int:  # it may become the exit code
        flow.choose_status(result)
    else:
        flow.settle(True)
    if flow.alive:
        program.scope.results.append((result, flow.route))
    flow.jump("return")


def _raise(program: Program, error: ast.expr | None) -> None:
    flow = program.flow
    if isinstance(error, ast.Call) and ast.unparse(error.func) == "SystemExit":
        exit_with(program, program.value(error.args[0]) if error.args else None)
    elif error:
        pieces = error.args if isinstance(error, ast.Call) else [error]
        message = values.concat(*map(program.value, pieces))
        flow.store(RAISED, message)
        flow.choose_status(1 if values.wording(message) else None)
    flow.jump("raise")


def _try(program: Program, node: ast.Try) -> None:
    """Anything in the body may fail, so the handlers also start from the state before it."""
    flow = program.flow
    flow.paths, failing = flow.split(SUCCEEDS)
    swallower = _handler_of_exits(node) if program.is_python else None
    exits_again = program.is_python and any("'exit'" in ast.dump(one) for one in node.finalbody)
    with (
        flow.catching("exit" if swallower or exits_again else "nothing", resume=False) as exits,
        flow.catching("raise" if node.handlers else "nothing", resume=False) as raised,
    ):
        program.block(node.body)
    program.block(node.orelse)
    ends = [flow.paths] if swallower else [flow.paths, *exits]
    failing = meet([failing, *raised])
    for handler in node.handlers:
        flow.paths = meet([failing.copy(), *exits]) if handler is swallower else failing.copy()
        assign(program, ast.Name(handler.name or "_"), UNKNOWN, declares=True)
        program.block(handler.body)
        ends.append(flow.paths)
    flow.paths = meet(ends)
    program.block(node.finalbody)


def _handler_of_exits(node: ast.Try) -> ast.ExceptHandler | None:
    """A bare `except:` catches `sys.exit(2)` too, unless another handler is there for that."""
    if any(handler.type and "SystemExit" in ast.dump(handler.type) for handler in node.handlers):
        return None
    for handler in node.handlers:
        if not handler.type or "BaseException" in ast.dump(handler.type):
            return handler
    return None
