"""Follow a program into the modules that it imports."""

import ast
import os
import sys
from pathlib import Path

from hookproof.check.analysis import disk
from hookproof.check.analysis.code import Code
from hookproof.check.analysis.script.members import attribute
from hookproof.check.analysis.script.modules import find_javascript, find_python, parse_python
from hookproof.check.analysis.script.program import Program
from hookproof.check.analysis.script.scopes import Scope, Standard
from hookproof.check.analysis.script.versions import check_python_version
from hookproof.check.facts.values import UNKNOWN, Value
from hookproof.check.rules.locations import MISSING_MODULE


def run_module(program: Program, scope: Scope, name: str) -> None:
    flow = program.flow
    flow.store((scope, "__name__"), name)
    flow.store((scope, "module"), scope)
    flow.store((scope, "exports"), {})
    if program.is_python:
        body = parse_python(flow, scope.code)
        if body and flow.is_the_systems_python and not flow.catches("raise"):
            check_python_version(flow, scope.code)
    else:
        from hookproof.check.analysis.script.javascript import translate

        body = translate(flow, scope.code, is_node=program.is_node)
    program.within(scope, body)


def _load(program: Program, path: Path) -> Value:
    if path in program.modules:
        return program.modules[path]
    is_code = path.suffix in (".py", ".js", ".mjs", ".cjs")
    data = disk.read_script(program.flow, path) if is_code else None
    if not data:
        return UNKNOWN
    scope = program.modules[path] = Scope(Code(data, program.flow.place, path))
    run_module(program, scope, path.stem)
    return scope


def _cannot_fail_quietly(program: Program) -> bool:
    """Events get to this import, and no `try` is around it."""
    return program.flow.expected and not program.flow.catches("raise")


def require(program: Program, name: str) -> Value:
    """JavaScript's `require` and `import`."""
    file = program.scope.code.file
    if not name.startswith(".") or not file:
        return Standard(name.removeprefix("node:"))
    path = find_javascript(name, file.parent)
    if path is None:
        certain = program.is_node and _cannot_fail_quietly(program)
        program.flow.report(MISSING_MODULE, f"`{name}` does not exist", certain=certain, exit_code=1)
        return UNKNOWN
    module = _load(program, Path(os.path.normpath(path)))
    if isinstance(module, Scope):
        return program.flow.load((module, "exports")) or module
    return module


def import_modules(program: Program, node: ast.Import) -> None:
    for alias in node.names:
        module = _import(program, alias.name, 0)
        top = alias.name.partition(".")[0]
        if top != alias.name and not alias.asname:  # `import os.path` binds `os`
            module = Standard(top) if isinstance(module, Standard) else UNKNOWN
        program.flow.store((program.scope, alias.asname or top), module)


def import_names(program: Program, node: ast.ImportFrom) -> None:
    for alias in node.names:
        value = attribute(program, _import(program, node.module or "", node.level), alias.name)
        if submodule := find_python(f"{node.module}.{alias.name}", program.import_path):
            value = _load(program, submodule)
        if alias.name == "*":
            program.flow.facts.partial = True
        program.flow.store((program.scope, alias.asname or alias.name), value)


def _import(program: Program, name: str, level: int) -> Value:
    """`level` is the number of dots before the name."""
    flow, file = program.flow, program.scope.code.file
    top = name.partition(".")[0]
    if top in sys.stdlib_module_names and not level:
        return Standard(name)
    is_the_main_script = flow.load((program.scope, "__name__")) == "__main__"
    if level and is_the_main_script and _cannot_fail_quietly(program):
        flow.report(MISSING_MODULE, "A script that is run by its path has no relative imports", exit_code=1)
    folders = list(file.parents)[level - 1 : level] if level and file else program.import_path
    path = find_python(name, folders)
    if path is None:
        if not level and program.knows_import_path and flow.expected:
            _report_if_out_of_reach(program, name)
        return UNKNOWN
    root = flow.given.root
    if flow.given.in_plugin and top == root.name and find_python(name, [root.parent]) == path:
        flow.report(MISSING_MODULE, f"Once installed, the plugin's folder is not called `{top}`")
    return _load(program, path)


def _report_if_out_of_reach(program: Program, name: str) -> None:
    """A module that is nowhere in the project may be installed. One that is there was meant."""
    flow, root = program.flow, program.flow.given.root
    above = [folder.parent for folder in program.import_path]
    own = find_python(name, [root, root / ".claude", *program.import_path, *above])
    below_the_top = name.partition(".")[2]
    if own is None and below_the_top and flow.given.in_plugin:
        own = find_python(below_the_top, [root])
    if own is None or not own.is_file():
        return
    is_a_distribution = (root / "pyproject.toml").exists() or (root / "setup.py").exists()
    is_a_projects_package = own.name == "__init__.py" and not flow.given.in_plugin
    cause = f"`{name}` is not on the script's import path, though {disk.shown(flow, own)} exists"
    flow.report(MISSING_MODULE, cause, certain=not is_a_distribution and not is_a_projects_package)
