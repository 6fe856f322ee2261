"""Finding and parsing the files of a Python or JavaScript hook."""

import ast
import builtins
import json
import sys
import warnings
from functools import cache
from pathlib import Path

from hookproof.check.analysis.code import Code
from hookproof.check.analysis.flow import Flow
from hookproof.check.rules.startup import SYNTAX_ERROR
from hookproof.util.errors import HookproofError
from hookproof.util.files import read_text
from hookproof.util.lazy_pattern import lazy_pattern

_BINDING_FIELDS = ("id", "name", "asname", "arg", "rest")
_MAKES_NAMES = lazy_pattern(rb"import +\*|NameError|\b(builtins|globals|locals|exec|gettext|WindowsError)\b")


@cache
def python_tree(data: bytes) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(data)


def parse_python(flow: Flow, code: Code) -> list[ast.stmt]:
    try:
        return python_tree(code.data).body
    except (SyntaxError, ValueError) as error:
        cause = f"Python rejects it: {getattr(error, 'msg', error)}"
        place = code.at(getattr(error, "lineno", None) or 1)
        flow.report(SYNTAX_ERROR, cause, certain=not _may_be_newer_syntax(error), exit_code=1, place=place)
        flow.facts.partial = True
        return []


def _may_be_newer_syntax(error: Exception) -> bool:
    """Python 3.12 brought `type` and freer f-strings, and the hook may be meant for it."""
    if sys.version_info >= (3, 12):
        return False
    line = str(getattr(error, "text", ""))
    return "f-string" in str(error) or any(mark in line for mark in ('f"', "f'", "type "))


def find_python(name: str, folders: list[Path]) -> Path | None:
    """The module's file, or the folder of a package that has no `__init__.py`."""
    for folder in folders:
        base = folder.joinpath(*name.split("."))
        for file in (Path(f"{base}.py"), base / "__init__.py"):
            if file.exists():
                return file
        if base.is_dir():
            return base
    return None


def find_javascript(name: str, folder: Path) -> Path | None:
    for ending in ("", ".js", ".cjs", ".json", ".ts", "/index.js", "/package.json"):
        file = folder / f"{name}{ending}"
        if file.is_file():
            return file
    return None


def module_system(script: Path) -> str | None:
    """`module` or `commonjs`, where the file's name or the nearest package.json settles it."""
    if script.suffix != ".js":
        return {".mjs": "module", ".cjs": "commonjs"}.get(script.suffix)
    for folder in script.parents:
        if (folder / "package.json").is_file():
            try:
                return str(json.loads(read_text(folder / "package.json")).get("type"))
            except (HookproofError, ValueError, AttributeError):
                break
    return None


def is_defined(code: Code, name: str) -> bool:
    """Whether Python, or anything in this file, could give the name a value."""
    if hasattr(builtins, name) or name.startswith("__") or _MAKES_NAMES.search(code.data):
        return True
    return name in _bound_names(code.data)


@cache
def _bound_names(data: bytes) -> set[str]:
    names = set()
    for node in ast.walk(python_tree(data)):
        if not isinstance(getattr(node, "ctx", None), ast.Load):
            names |= {str(getattr(node, field, "")).partition(".")[0] for field in _BINDING_FIELDS}
    return names
