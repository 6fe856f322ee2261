"""The methods of strings, lists, dicts, paths, regular expressions and promises."""

import ast
from collections.abc import Callable

from msgspec import Struct

from hookproof.check.analysis import disk
from hookproof.check.analysis.event_use import compare, member
from hookproof.check.analysis.script.library import REGEX, SEARCHES, content_of, open_file
from hookproof.check.analysis.script.members import assign, items_from
from hookproof.check.analysis.script.operators import is_in
from hookproof.check.analysis.script.program import Program
from hookproof.check.analysis.script.scopes import Arguments, Closure, Standard
from hookproof.check.facts import logic, values
from hookproof.check.facts.routes import How
from hookproof.check.facts.values import UNKNOWN, Either, Field, Value, lift, made_from

_TESTS: dict[str, How] = {
    "startswith": "prefix",
    "startsWith": "prefix",
    "endswith": "suffix",
    "endsWith": "suffix",
    "includes": "contains",
}


class Method(Struct, frozen=True):
    name: str
    owner: Value
    written: ast.expr  # the owner, to assign to if the method changes it

    @property
    def is_of_a_list(self) -> bool:
        return any(isinstance(option, tuple) for option, _ in values.options(self.owner))


def call_method(program: Program, method: Method, given: Arguments) -> Value:
    return _METHODS.get(method.name, _unknown)(program, method, given)


def _unknown(program: Program, method: Method, given: Arguments) -> Value:
    owner = method.owner
    is_of_argv = program.has_arguments and isinstance(owner, tuple) and owner[-1:] == program.argv[-1:]
    if is_of_argv:  # the arguments may choose a mode
        program.flow.divert()
    if owner is UNKNOWN or method.name in ("error", "exit"):  # which end the process, in argparse
        program.flow.facts.partial = True
    return made_from(owner, *given.positional)


def _get(program: Program, method: Method, given: Arguments) -> Value:
    if isinstance(given.first, str):
        return member(program.flow, method.owner, given.first, given.second)
    return _unknown(program, method, given)


def _keep(program: Program, method: Method, given: Arguments) -> Value:
    """The result is as good as the owner, though not after Python's `strip("./")`."""
    if program.is_python and given.positional:
        return _unknown(program, method, given)
    return program.spelt(method.owner)


def _test(program: Program, method: Method, given: Arguments) -> Value:
    if method.name in ("has", "includes") and method.is_of_a_list:
        return is_in(program, given.first, method.owner)
    if method.name not in _TESTS:
        return _unknown(program, method, given)
    literal = program.element(given.first) if isinstance(given.first, tuple) else given.first
    return compare(program.flow, method.owner, _TESTS[method.name], literal)


def _search(program: Program, method: Method, given: Arguments) -> Value:
    if not given.positional:
        return _unknown(program, method, given)
    regex, subject = method.owner, given.first
    if method.name == "match" and not program.is_python:  # JavaScript's is a method of the string
        regex, subject = subject, regex
    return compare(program.flow, subject, "regex", member(program.flow, regex, REGEX))


def _append(program: Program, method: Method, given: Arguments) -> Value:
    if not method.is_of_a_list:
        return _unknown(program, method, given)
    if method.name != "extend":
        longer = lift(lambda old: (*old, given.first) if isinstance(old, tuple) else old, method.owner)
    elif method.owner == ():
        longer = given.first
    else:
        longer = made_from(method.owner, given.first)
    assign(program, method.written, longer)
    return UNKNOWN


def _change(program: Program, method: Method, given: Arguments) -> Value:
    if isinstance(method.owner, Field):
        return _unknown(program, method, given)
    program.flow.change(method.owner, made_from)
    assign(program, method.written, made_from(method.owner))
    return UNKNOWN


def _for_each_item(program: Program, method: Method, given: Arguments) -> Value:
    if not isinstance(given.first, Closure):
        return _unknown(program, method, given)
    item = program.element(method.owner)
    result = program.call_back(given.first, item)
    match method.name:
        case "some":
            return logic.choose(result, True, False)
        case "find":
            return logic.choose(result, item, None)
        case "filter":
            return logic.choose(result, (item,), ())
    return (result,)


def _slice(program: Program, method: Method, given: Arguments) -> Value:
    if isinstance(given.first, int) and given.second is None:
        return items_from(method.owner, given.first)
    return _unknown(program, method, given)


def _items(program: Program, method: Method, given: Arguments) -> Value:
    return tuple(method.owner.items()) if isinstance(method.owner, dict) else _unknown(program, method, given)


def _join(program: Program, method: Method, given: Arguments) -> Value:
    items, separator = (given.first, method.owner) if program.is_python else (method.owner, given.first)
    if not isinstance(items, tuple | Either):
        return _unknown(program, method, given)
    return lift(
        lambda option: values.join(separator, option) if isinstance(option, tuple) else UNKNOWN, items
    )


def _then(program: Program, method: Method, given: Arguments) -> Value:
    if given.first == Standard("process.exit"):
        program.flow.exit(method.owner)
    return program.call_back(given.first, method.owner)


def _catch(program: Program, method: Method, given: Arguments) -> Value:
    program.call_back_on_failure(given.positional)
    return method.owner


def _use_file(program: Program, method: Method, given: Arguments) -> Value:
    return content_of(program, open_file(program, method.owner, writes=method.name == "write_text"))


def _change_file(program: Program, method: Method, given: Arguments) -> Value:
    program.flow.facts.acts = True
    return UNKNOWN


def _exists(program: Program, method: Method, given: Arguments) -> Value:
    return disk.probe(program.flow, method.owner)


_METHODS: dict[str, Callable[[Program, Method, Arguments], Value]] = {
    "get": _get,
    **dict.fromkeys(("strip", "rstrip", "trim", "toString", "decode", "copy", "finally"), _keep),
    **dict.fromkeys(("resolve", "absolute", "as_posix"), _keep),
    **dict.fromkeys(("has", *_TESTS), _test),
    **dict.fromkeys(SEARCHES, _search),
    **dict.fromkeys(("append", "push", "add", "extend", "insert", "unshift"), _append),
    **dict.fromkeys(("update", "setdefault", "pop", "remove", "set"), _change),
    **dict.fromkeys(("some", "find", "filter", "map", "forEach"), _for_each_item),
    "slice": _slice,
    "items": _items,
    "join": _join,
    "then": _then,
    "catch": _catch,
    **dict.fromkeys(("read_text", "write_text"), _use_file),
    **dict.fromkeys(("touch", "unlink", "mkdir", "rename", "write_bytes"), _change_file),
    **dict.fromkeys(("exists", "is_file"), _exists),
}
