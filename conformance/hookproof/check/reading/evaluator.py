"""Follow Python's syntax tree. JavaScript is translated into the same tree first."""

import ast
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial

from msgspec import Struct

from hookproof.check.reading import values
from hookproof.check.reading.flow import Flow, join
from hookproof.check.reading.launch import MOST_DEPTH, Source
from hookproof.check.reading.values import SUCCEEDS, UNKNOWN, UNSURE, Value, concat, lift, made_from

Definition = ast.FunctionDef | ast.AsyncFunctionDef
_OUTLETS = re.compile(r"sys\.(std\w+|excepthook|exit)|builtins\.print|console\.\w+|process\.(std.*|exit)")


class Scope:
    """A module, a class with its instances, or one call of a function."""

    def __init__(self, source: Source, parent: "Scope | None" = None) -> None:
        self.source, self.parent = source, parent
        self.shared: set[str] = set()  # `global` and `nonlocal`
        self.results: list[tuple[Value, values.Guard]] = []


class Closure(Struct, frozen=True, eq=False):
    node: Definition
    scope: Scope
    bound: tuple[Value, ...] = ()


class Name(Struct, frozen=True):
    """Something of the standard library, such as `sys.stdin`."""

    dotted: str


class Evaluator(ABC):
    scope: Scope

    def __init__(self, flow: Flow, language: str) -> None:
        self.flow, self.is_python = flow, language == "python"

    @abstractmethod
    def builtin(self, name: str) -> Value: ...
    @abstractmethod
    def attribute(self, value: Value, name: str) -> Value: ...
    @abstractmethod
    def call(self, node: ast.Call) -> Value: ...
    @abstractmethod
    def imported(self, node: ast.Import | ast.ImportFrom) -> None: ...

    def holder(self, name: str) -> Scope | None:
        scope: Scope | None = self.scope
        while scope and (scope, name) not in self.flow.state.variables:
            scope = scope.parent
        return scope

    def assign(self, target: ast.expr, value: Value, *, declare: bool = False) -> None:
        match target:
            case ast.Name(name):
                is_local = declare and name not in self.scope.shared
                self.flow.store((self.scope if is_local else self.holder(name) or self.scope, name), value)
            case ast.Tuple(items) | ast.List(items):
                for index, item in enumerate(items):
                    if isinstance(item, ast.Starred):
                        is_last = item is items[-1]
                        self.assign(item.value, rest(value, index) if is_last else UNKNOWN, declare=declare)
                    else:
                        self.assign(item, self.index(value, index), declare=declare)
            case ast.Attribute(owner) | ast.Subscript(owner):
                key = target.attr if isinstance(target, ast.Attribute) else self.value(target.slice)
                key, old = key if isinstance(key, str) else "...", self.value(owner)
                if isinstance(old, Scope):
                    self.flow.store((old, key), value)
                elif isinstance(old, Name):
                    self.flow.store(key if old.dotted.endswith(("env", "environ")) else (old, key), value)
                    if _OUTLETS.fullmatch(name := f"{old.dotted}.{key}") and value != Name(name):
                        self.flow.divert()
                else:
                    self.flow.change(old, lambda table: {**table, key: value})

    def index(self, value: Value, key: Value) -> Value:
        if isinstance(value, values.Either):
            return lift(lambda option: self.index(option, key), value)
        if isinstance(key, str):
            is_own = isinstance(value, Name | Scope)
            return self.attribute(value, key) if is_own else self.flow.member(value, key, UNKNOWN)
        if isinstance(value, tuple) and isinstance(key, int) and -len(value) <= key < len(value):
            return value[key]
        if value is self.flow.argv and isinstance(key, int):
            self.flow.facts.unset.setdefault(str(key), self.flow.place)
        return made_from(value, key)

    def spelt(self, value: Value) -> Value:
        """As text. Python writes a boolean with a capital, and JavaScript as JSON does."""
        if value != values.Field(("stop_hook_active",)):
            return value
        return values.choose(value, *(("True", "False") if self.is_python else ("true", "false")))

    def element(self, value: Value) -> Value:
        if isinstance(value, values.Either):
            return values.either((self.element(one), ()) for one, _ in value.options if one != ())
        if isinstance(value, Name) and value.dotted.endswith("stdin"):
            return self.flow.read()
        return values.any_of(value) if isinstance(value, tuple | dict) else made_from(value)

    def block(self, statements: Sequence[ast.stmt]) -> None:
        for statement in statements:
            if self.flow.alive:
                self.flow.step(self.scope.source.at(statement.lineno))
                self.statement(statement)

    def statement(self, node: ast.stmt) -> None:  # noqa: C901
        flow = self.flow
        match node:
            case ast.Expr(value):
                results = values.options(self.value(value))
                if not flow.calling and any(one == 2 and values.has(when, "match") for one, when in results):
                    flow.fault("block-swallowed", "The 2 that this call returns never becomes the exit code")
            case ast.Assign(targets, value):
                result = self.value(value)
                for target in targets:
                    self.assign(target, result, declare=self.is_python)
            case ast.AnnAssign(target, _, given) if given:
                self.assign(target, self.value(given), declare=True)
            case ast.AugAssign(target, operator, value):
                self.assign(target, self.value(ast.BinOp(target, operator, value)))
            case ast.If(test, body, otherwise):
                flow.branch(
                    flow.split(self.value(test)), partial(self.block, body), partial(self.block, otherwise)
                )
            case ast.For() | ast.AsyncFor():
                items = self.value(node.iter)
                self.assign(node.target, self.element(items), declare=True)
                self._loop(node, items)
            case ast.While(test):
                self._loop(node, values.truth(self.value(test)) is True or UNSURE)
            case ast.Break() | ast.Continue():
                flow.jump("break" if isinstance(node, ast.Break) else "continue")
            case ast.With() | ast.AsyncWith():
                for item in node.items:
                    if isinstance(manager := self.value(item.context_expr), Scope):
                        flow.divert()
                    self.assign(item.optional_vars or ast.Constant(0), manager, declare=True)
                self.block(node.body)
            case ast.Return(given):
                self._return(self.value(given))
            case ast.Raise(given):
                self._raise(given)
            case ast.Assert(test, message):
                flow.branch(flow.split(self.value(test)), tuple, partial(self._raise, message))
            case ast.Try():
                self._try(node)
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
                flow.store((self.scope, name), Closure(node, self.scope))
                flow.facts.partial |= _is_decorated(node)  # it may be called from a registry
            case ast.Delete(targets):
                for target in targets:
                    if isinstance(target, ast.Subscript | ast.Attribute):
                        flow.change(self.value(target.value), made_from)
            case ast.ClassDef(name, bases):
                if "SystemExit" in map(ast.unparse, bases):
                    flow.divert()
                flow.store((self.scope, name), members := Scope(self.scope.source, self.scope))
                self.within(members, node.body)
            case ast.Global(names) | ast.Nonlocal(names):
                self.scope.shared.update(names)
            case ast.Import() | ast.ImportFrom():
                self.imported(node)
            case ast.Match():
                flow.facts.partial = True

    def within(self, scope: Scope, body: Sequence[ast.stmt]) -> None:
        outer, place, self.scope = self.scope, self.flow.place, scope
        self.flow.depth += 1
        self.block(body)
        self.flow.depth -= 1
        self.scope, self.flow.place = outer, place

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While, entered: Value) -> None:
        with self.flow.catching("break"):
            with self.flow.catching("continue"):
                self.flow.branch(self.flow.split(entered), partial(self.block, node.body))
            self.block(node.orelse)

    def _return(self, result: Value) -> None:
        self.flow.settle(self.flow.chosen(result) if type(result) is int else True)
        if self.flow.alive:
            self.scope.results.append((result, self.flow.guard))
        self.flow.jump("return")

    def _raise(self, error: ast.expr | None) -> None:
        arguments = error.args if isinstance(error, ast.Call) else [error] if error else []
        if isinstance(error, ast.Call) and ast.unparse(error.func) == "SystemExit":
            self.call(ast.Call(ast.Name("exit"), arguments, [], lineno=error.lineno))
        elif error:
            self.flow.store("raised", made := concat(*map(self.value, arguments)))
            self.flow.settle(self.flow.chosen(1 if values.wording(made) else None))
        self.flow.jump("raise")

    def _try(self, node: ast.Try) -> None:
        flow = self.flow
        flow.state, failing = flow.split(SUCCEEDS)
        first = next((h for h in node.handlers if not h.type or "BaseException" in ast.dump(h.type)), None)
        passes_exits_on = any(h.type and "SystemExit" in ast.dump(h.type) for h in node.handlers)
        catches_exits = self.is_python and first and not passes_exits_on
        exits_anyway = self.is_python and any("'exit'" in ast.dump(one) for one in node.finalbody)
        with (
            flow.catching("exit" if catches_exits or exits_anyway else "", resume=False) as exits,
            flow.catching("raise" if node.handlers else "", resume=False) as raised,
        ):
            self.block(node.body)
        self.block(node.orelse)
        ends, failing = [flow.state, *([] if catches_exits else exits)], join([failing, *raised])
        for handler in node.handlers:
            flow.state = join([failing.copy(), *(exits if catches_exits and handler is first else [])])
            self.assign(ast.Name(handler.name or "_"), UNKNOWN, declare=True)
            self.block(handler.body)
            ends.append(flow.state)
        flow.state = join(ends)
        self.block(node.finalbody)

    def invoke(
        self, closure: Closure, arguments: Sequence[Value], named: dict[str, Value]
    ) -> tuple[Value, Scope]:
        flow, signature = self.flow, closure.node.args
        scope, depth = Scope(closure.scope.source, closure.scope), len(flow.guard)
        if flow.depth > MOST_DEPTH + 4 or closure.node in flow.calling:
            flow.facts.partial = True
            return made_from(*arguments), scope
        if _is_decorated(closure.node):
            flow.divert()
        names = [one.arg for one in (*signature.posonlyargs, *signature.args)]
        defaults = dict(zip(reversed(names), reversed(signature.defaults), strict=False))
        defaults |= {
            one.arg: d for one, d in zip(signature.kwonlyargs, signature.kw_defaults, strict=True) if d
        }
        given: dict[str, Value] = {
            name: d.value if isinstance(d, ast.Constant) else UNKNOWN for name, d in defaults.items()
        }
        given |= dict(zip(names, [*closure.bound, *arguments], strict=False)) | named
        for name in (*names, *given, *(one.arg for one in (signature.vararg, signature.kwarg) if one)):
            flow.store((scope, name), given.get(name, UNKNOWN))
        flow.calling.append(closure.node)
        with flow.catching("return"):
            self.within(scope, [*closure.node.body, ast.Return(None, lineno=closure.node.lineno)])
        flow.calling.pop()
        return values.either((result, guard[depth:]) for result, guard in scope.results), scope

    def value(self, node: ast.AST | None) -> Value:  # noqa: C901
        match node:
            case None | ast.Constant():
                constant = node and node.value
                return constant if values.is_constant(constant) else UNKNOWN
            case ast.Name(name):
                scope = self.holder(name)
                return self.flow.load((scope, name)) if scope else self.builtin(name)
            case ast.Attribute(owner, name):
                return lift(lambda option: self.attribute(option, name), self.value(owner))
            case ast.Subscript(owner, ast.Slice(ast.Constant(int(start)), None, None)):
                return rest(self.value(owner), start)
            case ast.Subscript(owner, key):
                return self.index(self.value(owner), self.value(key))
            case ast.Call():
                return self.call(node)
            case ast.Await(inner) | ast.FormattedValue(inner, -1, None):
                return self.value(inner)
            case ast.JoinedStr(pieces):
                return concat(*(self.spelt(self.value(piece)) for piece in pieces))
            case ast.Tuple(items) | ast.List(items) | ast.Set(items):
                return tuple(map(self.value, items))
            case ast.Dict(keys, members):
                built: dict[str, Value] = {}
                for one, member in zip(map(self.value, keys), map(self.value, members), strict=True):
                    spread = member if one is None and isinstance(member, dict) else {"...": member}
                    built |= {one: member} if isinstance(one, str) else spread
                return built
            case ast.FunctionDef():
                return Closure(node, self.scope)
            case ast.Yield() | ast.YieldFrom():
                self.scope.results.append((UNKNOWN, self.flow.guard))
                self.flow.facts.partial = True
            case ast.NamedExpr(target, inner):
                self.assign(target, result := self.value(inner))
                return result
            case ast.UnaryOp(ast.Not(), operand):
                return values.negate(self.value(operand))
            case ast.UnaryOp(ast.USub(), ast.Constant(int(number))):
                return -number
            case ast.BinOp(left, operator, right):
                return _arithmetic(self.value(left), operator, self.value(right))
            case ast.IfExp(test, then, otherwise):
                return self._choice(self.value(test), then, otherwise)
            case ast.BoolOp(operator, [first, *others]):
                return self._logic(
                    operator, self.value(first), ast.BoolOp(operator, others) if others[1:] else others[0]
                )
            case ast.Compare(left, [comparison], [right]):
                result = self.compare(self.value(left), comparison, self.value(right))
                return (
                    values.negate(result)
                    if isinstance(comparison, ast.NotEq | ast.NotIn | ast.IsNot)
                    else result
                )
            case ast.ListComp() | ast.GeneratorExp() | ast.SetComp():
                tests: list[Value] = []
                for generator in node.generators:
                    self.assign(generator.target, self.element(self.value(generator.iter)), declare=True)
                    tests += map(self.value, generator.ifs)
                made = self.value(node.elt)
                return values.choose(values.every(tests), (made,), ()) if tests else (made,)
        return made_from(*(self.value(c) for c in ast.iter_child_nodes(node) if isinstance(c, ast.expr)))

    def _choice(self, test: Value, then: ast.expr | None, otherwise: ast.expr | None) -> Value:
        found: dict[bool, Value] = {}
        self.flow.branch(
            self.flow.split(test),
            lambda: found.setdefault(True, self.value(then)),
            lambda: found.setdefault(False, self.value(otherwise)),
        )
        return (
            values.choose(test, found[True], found[False])
            if len(found) == 2
            else values.any_of(found.values())
        )

    def _logic(self, operator: ast.boolop, left: Value, right: ast.expr) -> Value:
        is_or, other = isinstance(operator, ast.Or), list[Value]()
        halves = self.flow.split(left)
        self.flow.branch(halves[::-1] if is_or else halves, lambda: other.append(self.value(right)))
        if not other or isinstance(values.truth(left), bool):
            return other[0] if other else left
        if isinstance(left, values.Test) or isinstance(other[0], values.Test):
            return (values.some if is_or else values.every)([left, other[0]])
        if is_or and isinstance(left, values.Field):
            return left
        return values.choose(left, left, other[0]) if is_or else values.choose(left, other[0], False)

    def compare(self, left: Value, operator: ast.cmpop, right: Value) -> Value:
        if isinstance(operator, ast.Eq | ast.NotEq | ast.Is | ast.IsNot):
            if left == values.Field(("stop_hook_active",)) and isinstance(right, str):
                self.flow.fault("never-true", "`stop_hook_active` is a boolean, and equals no string")
            return self.flow.compare(left, "equal", right)
        if isinstance(operator, ast.Gt) and isinstance(right, int):
            return values.truth(lift(lambda n: n > right if isinstance(n, int) else UNKNOWN, left))
        if not isinstance(operator, ast.In | ast.NotIn):
            return UNSURE
        if isinstance(right, tuple | dict):
            return self.flow.compare(left, "equal", self.element(right))
        if isinstance(right, values.Field) and right.path[-1:] in ((), ("tool_input",)):
            if isinstance(left, str) and not re.fullmatch(r"[\w-]+", left):
                self.flow.fault("never-true", f"`in` looks among an object's keys, and `{left}` is none")
            return UNSURE
        return (
            self.flow.compare(right, "contains", left)
            if values.fields(right)
            else (self.flow.compare(left, "equal", UNKNOWN))
        )


def rest(items: Value, start: int) -> Value:
    return items[start:] if isinstance(items, tuple) else made_from(items)


def _is_decorated(function: Definition) -> bool:
    """A cache matters only where it keeps stdin from being read again, which takes no argument."""
    plain = r"(static|class)method|property" + r"|(functools\.)?(lru_)?cache\b.*" * bool(function.args.args)
    return not all(re.fullmatch(plain, ast.unparse(one)) for one in function.decorator_list)


def _arithmetic(left: Value, operator: ast.operator, right: Value) -> Value:
    if isinstance(operator, ast.Div) and isinstance(right, str):
        return lift(
            lambda folder: f"{folder}/{right}" if isinstance(folder, str) else made_from(folder), left
        )
    is_text = any(isinstance(side, str | values.Text) for side in (left, right))
    if isinstance(operator, ast.Add) and (is_text or (isinstance(left, tuple) and isinstance(right, tuple))):
        return values.add(left, right)
    if isinstance(operator, ast.Mod) and isinstance(left, str) and left.count("%") == left.count("%s") == 1:
        return values.join(right, left.split("%s"))
    return made_from(left, right)
