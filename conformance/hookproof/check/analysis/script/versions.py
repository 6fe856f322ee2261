"""What a Python script uses that the Python of macOS lacks."""

import ast
import builtins
import json
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from hookproof.check.analysis.code import Code
from hookproof.check.analysis.flow import Flow
from hookproof.check.analysis.script.modules import python_tree
from hookproof.check.rules.portability import NOT_ON_MACOS
from hookproof.util.lazy_pattern import lazy_pattern

Version = tuple[int, int]
NEWER_NAMES = Path(__file__).with_name("newer_names.json")  # written by tests/newer_python_names.py
_ASKS_FOR_THE_VERSION = lazy_pattern(r"\b(version_info|hexversion|python_version)|bin/activate")
_SYNTAX = {"Match": ("`match`", (3, 10)), "TryStar": ("`except*`", (3, 11)), "TypeAlias": ("`type`", (3, 12))}
_TYPES = {name for name, value in vars(builtins).items() if isinstance(value, type)}
_MISSING_NAME = lazy_pattern("ImportError|ModuleNotFoundError|AttributeError")
_ADVICE = (
    "Write it for Python 3.9, or start it with a Python that you name, such as `python3.12` or `uv run`."
)
_ANNOTATION_ADVICE = "Start the file with `from __future__ import annotations`."


def check_python_version(flow: Flow, code: Code) -> None:
    if _may_choose_its_python(flow):
        return
    for line, feature, version, advice in _too_new(code.data):
        message = f"{feature} needs Python {version[0]}.{version[1]}, and the `python3` of macOS is 3.9."
        flow.facts.findings.append(
            flow.given.finding(NOT_ON_MACOS, code.at(line), message, certain=False, advice=advice)
        )


def _may_choose_its_python(flow: Flow) -> bool:
    """The hook tests the version, sets its own PATH, or lies in a project that pins one for pyenv."""
    is_pinned = not flow.given.in_plugin and (flow.given.root / ".python-version").exists()
    return is_pinned or "PATH" in flow.paths.variables or flow.facts.mentions(_ASKS_FOR_THE_VERSION)


@cache
def _too_new(data: bytes) -> list[tuple[int, str, Version, str]]:
    """The first use of each feature: its line, its name, the version that brought it, and what to do."""
    tree = python_tree(data)
    nodes = list(_nodes_that_must_work(tree))
    found = [(line, "`X | Y` on types", (3, 10), _ADVICE) for line in _unions_in_code(nodes)]
    if not any(isinstance(node, ast.ImportFrom) and node.module == "__future__" for node in tree.body):
        found += [
            (line, "`X | Y` in an annotation", (3, 10), _ANNOTATION_ADVICE)
            for line in _annotations(tree, nodes)
        ]
    for node in nodes:
        if type(node).__name__ in _SYNTAX and isinstance(node, ast.stmt):
            found.append((node.lineno, *_SYNTAX[type(node).__name__], _ADVICE))
    for line, name in _library_names(nodes):
        if name not in _newer_names():
            continue
        module, _, member = name.partition(".")
        if not member or module not in _newer_names():  # a new module is named once, where it is imported
            found.append((line, f"`{name}`", _newer_names()[name], _ADVICE))
    first = {use[1]: use for use in sorted(found, reverse=True)}
    return sorted(first.values())


def _nodes_that_must_work(tree: ast.Module) -> Iterator[ast.AST]:
    """All but those in a `try` that is there for a missing name, and those that only a type checker sees."""
    pending: list[ast.AST] = [tree]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, ast.Try) and _allows_for_a_missing_name(node):
            pending += [*node.handlers, *node.finalbody]
        elif isinstance(node, ast.If) and re.search("TYPE_CHECKING|hasattr", _head(node.test)):
            pending += node.orelse
        else:
            pending += ast.iter_child_nodes(node)


def _allows_for_a_missing_name(node: ast.Try) -> bool:
    """`except Exception` around a whole guard only hides that it is off. Around an import, it is meant."""
    if any(handler.type and _MISSING_NAME.search(ast.unparse(handler.type)) for handler in node.handlers):
        return True
    return bool(node.handlers) and all(isinstance(one, ast.Import | ast.ImportFrom) for one in node.body)


def _head(test: ast.expr) -> str:
    return _dotted(test.func if isinstance(test, ast.Call) else test)


def _dotted(node: ast.AST) -> str:
    if isinstance(node, ast.Attribute):
        return f"{_dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else "?"


def _is_a_union(node: ast.AST) -> bool:
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr)


def _annotations(tree: ast.Module, nodes: list[ast.AST]) -> Iterator[int]:
    """The lines of those with a union that Python evaluates. Those of local variables it does not."""
    evaluated = [node.annotation for node in nodes if isinstance(node, ast.arg)]
    evaluated += [node.returns for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
    for body in (tree.body, *(node.body for node in nodes if isinstance(node, ast.ClassDef))):
        evaluated += [node.annotation for node in body if isinstance(node, ast.AnnAssign)]
    for annotation in filter(None, evaluated):
        if any(map(_is_a_union, ast.walk(annotation))):
            yield annotation.lineno


def _unions_in_code(nodes: list[ast.AST]) -> Iterator[int]:
    """For `isinstance(x, int | str)` and `Name = str | None`, as against sets and flags."""
    for node in nodes:
        match node:
            case ast.Call(ast.Name("isinstance" | "issubclass"), [_, kinds]) if _is_a_union(kinds):
                yield node.lineno
            case ast.Assign(_, ast.BinOp(left, ast.BitOr(), right)):
                if _dotted(left) in _TYPES or (isinstance(right, ast.Constant) and right.value is None):
                    yield node.lineno


def _library_names(nodes: list[ast.AST]) -> Iterator[tuple[int, str]]:
    """The modules, members and keyword arguments that the script uses, by their full names."""
    full = {"zip": "zip"}  # what each imported name stands for
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{'.' * node.level}{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                full[alias.asname or alias.name] = prefix + alias.name
                yield node.lineno, prefix.removesuffix(".")
                yield node.lineno, prefix + alias.name
    for node in nodes:
        if isinstance(node, ast.Attribute | ast.Call):
            first, dot, rest = _dotted(node.func if isinstance(node, ast.Call) else node).partition(".")
            if first not in full:
                continue
            name = full[first] + dot + rest
            if isinstance(node, ast.Call):
                yield from ((node.lineno, f"{name}({keyword.arg}=)") for keyword in node.keywords)
            else:
                yield node.lineno, name


@cache
def _newer_names() -> dict[str, Version]:
    names: dict[str, Version] = {}
    for version, added in json.loads(NEWER_NAMES.read_bytes()).items():
        major, minor = map(int, version.split("."))
        names |= dict.fromkeys(added, (major, minor))
    return names
