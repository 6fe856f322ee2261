"""Finding and parsing the files of a Python or JavaScript hook."""

import ast
import builtins
import json
import re
import sys
import warnings
from functools import cache
from pathlib import Path

from hookproof.check.reading.flow import Flow
from hookproof.check.reading.launch import Source
from hookproof.util.errors import HookproofError
from hookproof.util.files import read_text

_BINDING_FIELDS = ("id", "name", "asname", "arg", "rest")
_MAKES_NAMES = re.compile(rb"import +\*|NameError|\b(builtins|globals|locals|exec|gettext|WindowsError)\b")


def parse_python(flow: Flow, source: Source) -> list[ast.stmt]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source.data).body
    except (SyntaxError, ValueError) as error:
        line, cause = getattr(error, "lineno", None) or 1, str(getattr(error, "msg", error))
        written = str(getattr(error, "text", ""))
        may_be_newer = "f-string" in cause or any(mark in written for mark in ('f"', "f'", "type "))
        certain = sys.version_info >= (3, 12) or not may_be_newer
        flow.fault(
            "syntax-error", f"Python rejects it: {cause}", certain=certain, exit_code=1, place=source.at(line)
        )
        flow.facts.partial = True
        return []


def find_python(name: str, folders: list[Path]) -> Path | None:
    """The module's file, or the folder of a package that has no `__init__.py`."""
    for folder in folders:
        base = folder.joinpath(*name.split("."))
        for path in (Path(f"{base}.py"), base / "__init__.py", base):
            if path.exists() and (path is not base or path.is_dir()):
                return path
    return None


def find_javascript(name: str, folder: Path) -> Path | None:
    endings = ("", ".js", ".cjs", ".json", ".ts", "/index.js", "/package.json")
    return next((path for ending in endings if (path := folder / f"{name}{ending}").is_file()), None)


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


def is_defined(source: Source, name: str) -> bool:
    """Whether Python, or anything in this file, could give the name a value."""
    if hasattr(builtins, name) or name.startswith("__") or _MAKES_NAMES.search(source.data):
        return True
    return name in _bound_names(source.data)


@cache
def _bound_names(data: bytes) -> set[str]:
    names = set()
    for node in ast.walk(ast.parse(data)):
        if not isinstance(getattr(node, "ctx", None), ast.Load):
            names |= {str(getattr(node, field, "")).partition(".")[0] for field in _BINDING_FIELDS}
    return names
