"""Function hooks: a plugin's module that Claude Code runs inside itself, named by `modules` in a hooks file.

Claude Code wants every event and import spelled out in the source, so they can be read without running it.
"""

import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from hookproof.claude.protocol.events import EVENTS
from hookproof.claude.protocol.handlers import FUNCTION, Declared, Handler, LoadFailure
from hookproof.claude.protocol.sources import Read, Source
from hookproof.util.lazy_pattern import lazy_pattern

# The event that each of a module's events decides. It has others, such as `ui.render`, which decide none.
DECIDES = {
    "tool.call": "PreToolUse",
    "tool.check": "PreToolUse",
    "prompt.submit": "UserPromptSubmit",
    **{f"classic.{name}": name for name in EVENTS},
}
_SUFFIXES = (".ts", ".tsx", ".jsx", ".js", ".mjs", ".cjs", ".mts", ".cts")
_MOST_FILES = 500
_PATH = ("modules", 0)

_COMMENT = lazy_pattern(r"^[ \t]*(?://.*|/\*(?s:.*?)(?:\*/|\Z))", re.MULTILINE)
_IMPORT = lazy_pattern(
    r"""^(?:import|export)\b(?:([\w\s$,{}*]{,2000}?)\bfrom)?\s*["']([^"'\n]+)["']""", re.MULTILINE
)
_EXPORTS_REGISTER = lazy_pattern(
    r"\bexport\s+(?:(?:async\s+)?function|const)\s+register\b|\bexport\s*\{[^{}]*\bregister\b[^{}]*\}(?!\s*from\b)"
)
_REGISTRATION = lazy_pattern(
    r"""(?<![\w$.])(?P<callee>[\w$]+)\(\s*["'`](?P<on>[\w.*!]+)["'`]\s*,"""
    r"""(?:\s*\{\s*tool:\s*(?P<tools>["'][\w-]+["']|\[[\w\s,"'-]+\])\s*[,}])?"""
)
_USES_THE_RESULT = lazy_pattern(r"\bawait\s+next\(|\.then\(")


class _BrokenModuleError(Exception):
    """Claude Code does not load it."""


def read_modules(read: Read, source: Source, modules: object) -> Declared:
    """A handler for each event that the module hooks. `source` is the hooks file that names it."""
    if modules == []:
        return Declared()
    if not (isinstance(modules, list) and len(modules) == 1 and isinstance(modules[0], str)):
        cause = "expected an array with one path, since a plugin has one module"
        return Declared([], [LoadFailure("invalid-module", source, ("modules",), cause, "plugin")])
    name = modules[0]
    whole = Handler("modules", {"type": FUNCTION, "command": name, "module": name}, source, _PATH)
    try:
        return Declared(list(_handlers(source, name, _code_of(read, source, name))) or [whole])
    except _BrokenModuleError as error:
        failure = LoadFailure("invalid-module", source, _PATH, str(error), "entry")
        return Declared([whole], [failure]).voided_by(failure)


def module_files(read: Read, handler: Handler) -> list[str]:
    """Of a handler that Claude Code loads."""
    return list(_files_from(read, _located(handler.source, handler.keys["module"])))


def _located(source: Source, name: str) -> str:
    return posixpath.normpath(f"{posixpath.dirname(source.file)}/{name}")


def _code_of(read: Read, source: Source, name: str) -> str:
    file = _located(source, name)
    if source.plugin and not file.startswith(f"{source.plugin.root}/"):
        raise _BrokenModuleError(f"`{name}` lies outside the plugin")
    if read(file) is None:
        raise _BrokenModuleError(f"`{name}` is missing; the path starts at the folder of this file")
    if not file.endswith(_SUFFIXES):
        raise _BrokenModuleError(f"`{name}` is neither JavaScript nor TypeScript")
    files = _files_from(read, file)
    if not _EXPORTS_REGISTER.search(files[file]):
        raise _BrokenModuleError(f"`{name}` does not itself export a function named `register`")
    return "\n".join(files.values())


def _files_from(read: Read, first: str) -> dict[str, str]:
    """The code of this file, and of all that it imports."""
    files: dict[str, str] = {}
    pending = [first]
    while pending and len(files) < _MOST_FILES:
        file = pending.pop()
        if file not in files:
            files[file] = _COMMENT.sub("", (read(file) or "").removeprefix("\ufeff"))
            pending += _imported(read, file, files[file])
    return files


def _imported(read: Read, file: str, code: str) -> Iterator[str]:
    for found in _IMPORT.finditer(code):
        names, target = found[1] or "", found[2]
        is_quoted = code.count("`", 0, found.start()) % 2  # such as a sample in a prompt
        if is_quoted or _are_only_types(names) or target.partition("/")[0] == "claude-code":
            continue
        importer = f"`{posixpath.basename(file)}` imports `{target}`"
        if not target.startswith("."):
            raise _BrokenModuleError(f"{importer}, but a module can import only the plugin's own files")
        path = posixpath.normpath(f"{posixpath.dirname(file)}/{target}")
        stems = (path, posixpath.splitext(path)[0], f"{path}/index")
        candidates = [path, *(stem + suffix for stem in stems for suffix in _SUFFIXES)]
        if (there := next((one for one in candidates if read(one) is not None), None)) is None:
            raise _BrokenModuleError(f"{importer}, which is missing")
        yield there


def _are_only_types(names: str) -> bool:
    """Such an import is gone before the module is loaded."""
    if names.split()[:1] == ["type"]:
        return True
    each = [name.split() for name in names.strip().strip("{}").split(",") if name.strip()]
    return bool(each) and all(words[0] == "type" for words in each)


def _handlers(source: Source, name: str, code: str) -> Iterator[Handler]:
    for hooked, tools in _registrations(code).items():
        events = [DECIDES.get(hooked, hooked)]
        if hooked == "tool.call" and _USES_THE_RESULT.search(code):
            events.append("PostToolUse")
        keys = {"type": FUNCTION, "command": f"{name} on {hooked}", "module": name, "on": hooked}
        matcher = None if "*" in tools else "|".join(dict.fromkeys(tools))
        yield from (Handler(event, keys, source, _PATH, matcher) for event in events)


def _registrations(code: str) -> dict[str, list[str]]:
    """The tools that each event is hooked for, or `*`. The module may have its own name for `on`."""
    found: dict[str, list[str]] = {}
    for call in _REGISTRATION.finditer(code):
        pattern, is_on = call["on"], call["callee"] == "on"
        if is_on and pattern in EVENTS:
            raise _BrokenModuleError(f"it hooks `{pattern}`, which a module has to call `classic.{pattern}`")
        if not is_on and "." not in pattern:
            continue
        fitting = [one for one in DECIDES if pattern.startswith("!") or fnmatchcase(one, pattern)]
        for hooked in fitting or ([pattern] if is_on else []):
            found.setdefault(hooked, []).extend(re.findall(r"[\w*-]+", call["tools"] or "*"))
    return found
