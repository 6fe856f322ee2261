"""One Python or Node process: its scopes, its calls under way, and the modules that it has loaded."""

import ast
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from hookproof.check.analysis.code import Code
from hookproof.check.analysis.flow import MOST_DEPTH, Flow
from hookproof.check.analysis.script.scopes import Arguments, Closure, Definition, Scope, Standard, is_stdin
from hookproof.check.facts import logic, values
from hookproof.check.facts.values import UNKNOWN, Either, Value, made_from

EXIT_CODE = (Standard("process"), "exitCode")  # the variable that Node exits with
RAISED = "raised"  # the variable that holds the message of the last exception


class Program:
    def __init__(
        self,
        flow: Flow,
        code: Code,
        argv: list[Value],
        interpreter: str,
        execute: Callable[["Program", ast.stmt], None],
        evaluate: Callable[["Program", ast.AST | None], Value],
    ) -> None:
        self.flow = flow
        self.scope = Scope(code)
        self.is_python = interpreter == "python"
        self.is_node = interpreter == "node"  # the others take more than JavaScript, and find more modules
        self.argv = tuple(argv) if self.is_python else ("node", *argv)
        self.has_arguments = len(argv) > 1
        self.calling: list[Definition] = []
        self.is_listening = False  # to stdin, which Node reads only after the main script has ended
        self.modules: dict[Path, Scope] = {}
        self.import_path = [code.file.resolve().parent] if code.file else []
        self.knows_import_path = "PYTHONPATH" not in flow.paths.variables
        # Passed in, since statements hold calls and calls run statements.
        self._execute = execute
        self._evaluate = evaluate

    def value(self, node: ast.AST | None) -> Value:
        return self._evaluate(self, node)

    def block(self, statements: Sequence[ast.stmt]) -> None:
        for statement in statements:
            if self.flow.alive:
                self.flow.step(self.scope.code.at(statement.lineno))
                self._execute(self, statement)

    def within(self, scope: Scope, body: Sequence[ast.stmt]) -> None:
        outer = self.scope, self.flow.place
        self.scope = scope
        self.flow.depth += 1
        self.block(body)
        self.flow.depth -= 1
        self.scope, self.flow.place = outer

    def holder(self, name: str) -> Scope | None:
        """The nearest scope that has this variable."""
        scope: Scope | None = self.scope
        while scope and (scope, name) not in self.flow.paths.variables:
            scope = scope.parent
        return scope

    def invoke(self, closure: Closure, arguments: Arguments) -> tuple[Value, Scope]:
        """Its result, and the scope of this call."""
        flow, function = self.flow, closure.node
        scope, turns_before = Scope(closure.scope.code, closure.scope), len(flow.route)
        if flow.depth > MOST_DEPTH + 4 or function in self.calling:
            flow.facts.partial = True
            return made_from(*arguments.positional), scope
        if is_decorated(function):
            flow.divert()
        for name, value in _parameters(closure, arguments).items():
            flow.store((scope, name), value)
        self.calling.append(function)
        with flow.catching("return"):
            self.within(scope, [*function.body, ast.Return(None, lineno=function.lineno)])
        self.calling.pop()
        return values.either((result, route[turns_before:]) for result, route in scope.results), scope

    def call_back(self, function: Value, *arguments: Value) -> Value:
        if not isinstance(function, Closure):
            return UNKNOWN
        result, _ = self.invoke(function, Arguments(list(arguments)))
        return result

    def call_back_on_failure(self, arguments: Sequence[Value]) -> None:
        """A function given to something that we do not know is taken for its error handler."""
        for function in arguments:
            if isinstance(function, Closure):
                succeeded, failed = self.flow.split(values.SUCCEEDS)
                self.flow.branch((succeeded, failed), otherwise=partial(self.call_back, function))

    def spelt(self, value: Value) -> Value:
        """As text. Python writes a boolean with a capital, and JavaScript as JSON does."""
        if value != values.STOP_HOOK_ACTIVE:
            return value
        return (
            logic.choose(value, "True", "False") if self.is_python else logic.choose(value, "true", "false")
        )

    def element(self, value: Value) -> Value:
        """Any item of a collection."""
        if isinstance(value, Either):
            return values.either((self.element(option), ()) for option, _ in value.options if option != ())
        if is_stdin(value):
            return self.flow.read()
        return values.any_of(value) if isinstance(value, tuple | dict) else made_from(value)


def is_decorated(function: Definition) -> bool:
    """With something that may change what it does."""
    for decorator in map(ast.unparse, function.decorator_list):
        # A cache matters only where it keeps stdin from being read again, which takes no argument.
        is_a_plain_cache = function.args.args and re.fullmatch(r"(functools\.)?(lru_)?cache\b.*", decorator)
        if decorator not in ("staticmethod", "classmethod", "property") and not is_a_plain_cache:
            return True
    return False


def _parameters(closure: Closure, arguments: Arguments) -> dict[str, Value]:
    signature = closure.node.args
    names = [parameter.arg for parameter in (*signature.posonlyargs, *signature.args)]
    collectors = [parameter.arg for parameter in (signature.vararg, signature.kwarg) if parameter]
    defaults: list[tuple[str, ast.expr | None]] = [
        *zip(reversed(names), reversed(signature.defaults), strict=False),
        *zip((parameter.arg for parameter in signature.kwonlyargs), signature.kw_defaults, strict=True),
    ]
    parameters: dict[str, Value] = dict.fromkeys([*names, *collectors], UNKNOWN)
    for name, default in defaults:
        parameters[name] = constant(default) if isinstance(default, ast.Constant) else UNKNOWN
    parameters.update(zip(names, [*closure.bound, *arguments.positional], strict=False))
    return parameters | arguments.named


def constant(node: ast.Constant) -> Value:
    return node.value if node.value is None or isinstance(node.value, str | int | float) else UNKNOWN
