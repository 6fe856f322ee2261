"""A handler's `if`: one permission rule, tried on a tool call."""

import posixpath
import re
from fnmatch import fnmatchcase
from functools import lru_cache

from hookproof.claude.protocol.schema import Object
from hookproof.claude.protocol.tools import tool_named
from hookproof.util.lazy_pattern import lazy_pattern
from hookproof.util.patterns import search

_RULE = lazy_pattern(r"([^(]+)\((.*)\)", re.DOTALL)
_ONLY_A_NAME = lazy_pattern(r"[^\s*]+(?: \*|:\*|\*)")


def split_rule(rule: str) -> tuple[str, str | None]:
    """The tool, and the pattern if it narrows anything."""
    found = _RULE.fullmatch(rule)
    if found is None:
        return rule, None
    return found[1], None if found[2] in ("", "*") else found[2]


def holds(rule: str, payload: Object, root: str, home: str) -> bool:
    tool = tool_named(str(payload.get("tool_name")))
    name, pattern = split_rule(rule)
    if name not in (tool.name, tool.former_name):
        return False
    if pattern is None:
        return True
    given = payload.get("tool_input")
    given = given if isinstance(given, dict) else {}
    if tool.name == "Bash":
        return _command_matches(pattern, str(given.get("command", "")))
    if tool.path_field:
        return _path_matches(
            pattern, str(given.get(tool.path_field, "")), str(payload.get("cwd")), root, home
        )
    return tool.name in ("Glob", "Grep") and wildcard(pattern, str(given.get("pattern", "")))


def wildcard(pattern: str, text: str) -> bool:
    """Only `*` is special."""
    return fnmatchcase(text, re.sub(r"[?[]", r"[\g<0>]", pattern))


def _command_matches(pattern: str, command: str) -> bool:
    """Where Claude Code cannot tell what a command runs, it runs the handler."""
    from hookproof.claude.protocol.commands import read_command

    found = read_command(command)
    if found.is_opaque or (found.has_unknown_words and not _ONLY_A_NAME.fullmatch(pattern)):
        return True
    pattern = re.sub(r":\*$", " *", " ".join(pattern.split()))
    bare = pattern.removesuffix(" *") if pattern.count("*") == 1 else pattern
    return any(wildcard(pattern, one) or one == bare for one in found.commands)


def _path_matches(pattern: str, path: str, cwd: str, root: str, home: str) -> bool:
    if "/" not in pattern and pattern.startswith("*") and wildcard(pattern, path):
        return True
    for prefix, anchor in (("//", "/"), ("~/", home), ("/", root)):
        if pattern.startswith(prefix):
            return _is_ignored("/" + pattern.removeprefix(prefix), path, anchor)
    return _is_ignored(pattern.removeprefix("./"), path, cwd) or (
        pattern.startswith("**/") and _is_ignored(pattern, path, "/")
    )


def _is_ignored(pattern: str, path: str, folder: str) -> bool:
    relative = posixpath.relpath(path or ".", folder)
    regex = _gitignore_regex(pattern.lower())
    if regex is None or relative.startswith("../"):
        return False
    return search(regex, relative.lower(), "python", f"the `if` with `{pattern}`, as the pattern")


@lru_cache(maxsize=256)
def _gitignore_regex(pattern: str) -> str | None:
    """None if it can match nothing."""
    from pathspec import GitIgnoreSpec

    try:
        rules = GitIgnoreSpec.from_lines([pattern]).patterns
    except (ValueError, re.error):
        return None
    return next((rule.regex.pattern for rule in rules if rule.include and rule.regex), None)
