"""Reading and assigning names, attributes and items."""

import ast
import os
from pathlib import Path

from hookproof.check.analysis.event_use import member
from hookproof.check.analysis.script.program import Program
from hookproof.check.analysis.script.scopes import Closure, Scope, Standard
from hookproof.check.facts.values import (
    EVENT_TEXT,
    OTHER_KEYS,
    UNKNOWN,
    Either,
    Field,
    Value,
    lift,
    made_from,
)
from hookproof.check.rules.inputs import INPUT_NOT_PARSED
from hookproof.util.lazy_pattern import lazy_pattern

_MAIN_FIELDS = ("tool_input", "tool_name", "prompt", "stop_hook_active")
_AS_GOOD_AS_THEIR_OWNER = ("buffer", "fd", "promises", "default")
_OUTLETS = lazy_pattern(r"sys\.(std\w+|excepthook|exit)|builtins\.print|console\.\w+|process\.(std.*|exit)")


def attribute(program: Program, value: Value, name: str) -> Value:
    flow = program.flow
    match value:
        case Standard():
            return _of_the_library(program, value, name)
        case Scope():
            return _bound(flow.load((value, name)), value)
        case str() if name == "parent" and os.path.isabs(value):
            return os.path.dirname(value)
        case str() if name == "parents" and os.path.isabs(value):
            return tuple(map(str, Path(value).parents))
        case str() | int() if name == "value":  # of an enum's member
            return value
        case _ if name in ("length", "size"):
            return length(value)
    if name in _MAIN_FIELDS and value == EVENT_TEXT:
        flow.report(INPUT_NOT_PARSED, f"This is still text, which has no `.{name}`")
    elif name in _MAIN_FIELDS and value == Field() and program.is_python:
        flow.report(INPUT_NOT_PARSED, f"A dict has no attribute `{name}`", advice=f'Write `["{name}"]`.')
    return made_from(value) if program.is_python else member(flow, value, name)


def _of_the_library(program: Program, owner: Standard, name: str) -> Value:
    match owner.dotted, name:
        case "sys" | "process", "argv":
            return program.argv
        case "os.environ" | "process.env", _:
            return program.flow.environment(name)
        case "require", "main":
            return program.flow.load((program.holder("__name__"), "__name__"))
    return owner if name in _AS_GOOD_AS_THEIR_OWNER else Standard(f"{owner.dotted}.{name}")


def _bound(value: Value, owner: Scope) -> Value:
    if not isinstance(value, Closure):
        return value
    parameters = value.node.args.args
    is_a_method = bool(parameters) and parameters[0].arg in ("self", "cls")
    return Closure(value.node, value.scope, (owner,)) if is_a_method else value


def item(program: Program, value: Value, key: Value) -> Value:
    if isinstance(value, Either):
        return lift(lambda option: item(program, option, key), value)
    if isinstance(key, str):
        if isinstance(value, Standard | Scope):
            return attribute(program, value, key)
        return member(program.flow, value, key, UNKNOWN)
    if isinstance(value, tuple) and isinstance(key, int):
        if -len(value) <= key < len(value):
            return value[key]
        if value is program.argv:
            program.flow.facts.unset.setdefault(str(key), program.flow.place)
    return made_from(value, key)


def items_from(items: Value, start: int) -> Value:
    return items[start:] if isinstance(items, tuple) else made_from(items)


def length(value: Value) -> Value:
    return lift(lambda option: len(option) if isinstance(option, tuple) else made_from(option), value)


def assign(program: Program, target: ast.expr, value: Value, *, declares: bool = False) -> None:
    """`declares` makes a name local, where a plain assignment of JavaScript changes an outer one."""
    match target:
        case ast.Name(name):
            is_local = declares and name not in program.scope.shared
            holder = None if is_local else program.holder(name)
            program.flow.store((holder or program.scope, name), value)
        case ast.Tuple(targets) | ast.List(targets):
            for index, one in enumerate(targets):
                if isinstance(one, ast.Starred):
                    rest = items_from(value, index) if one is targets[-1] else UNKNOWN
                    assign(program, one.value, rest, declares=declares)
                else:
                    assign(program, one, item(program, value, index), declares=declares)
        case ast.Attribute(owner, name):
            _set_member(program, program.value(owner), name, value)
        case ast.Subscript(owner, position):
            key = program.value(position)
            _set_member(program, program.value(owner), key if isinstance(key, str) else OTHER_KEYS, value)


def _set_member(program: Program, owner: Value, key: str, value: Value) -> None:
    flow = program.flow
    if isinstance(owner, Scope):
        flow.store((owner, key), value)
    elif isinstance(owner, Standard):
        is_a_variable = owner.dotted.endswith(("env", "environ"))
        flow.store(key if is_a_variable else (owner, key), value)
        name = f"{owner.dotted}.{key}"
        if _OUTLETS.fullmatch(name) and value != Standard(name):  # as in `sys.stdout = sys.stderr`
            flow.divert()
    elif isinstance(owner, Field):
        flow.facts.added_fields.add((*owner.path, key))
    else:
        flow.change(owner, lambda table: {**table, key: value})
