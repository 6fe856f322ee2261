"""Tell a case file, also one with a slip in it, from another tool's file in a folder of the same name."""

import re
import tomllib
from pathlib import Path

from hookproof.cases.loader import load_cases
from hookproof.claude.protocol.events import EVENTS
from hookproof.claude.protocol.tools import TOOLS
from hookproof.util.errors import HookproofError
from hookproof.util.files import read_bytes

# No single slip takes away both the header and the `expect`.
_SHAPE_OF_A_CASE = re.compile(r"^\s*(\[+\s*cases?\b|expect\s*[=.])", re.MULTILINE | re.IGNORECASE)
_NAMES_OF_CLAUDE_CODE = re.compile(rf"""=\s*["']({"|".join([*EVENTS, *TOOLS])}|mcp__\w+)["']""")
_DECLARING_FILES = (".claude/settings*.json", ".claude-plugin/plugin.json", "hooks/hooks.json")


def is_case_file(path: Path) -> bool:
    stands_beside_hooks = _declares_hooks(path.parents[1])
    try:
        data = read_bytes(path)
    except HookproofError:
        return stands_beside_hooks
    text = data.decode("utf-8-sig", errors="replace")
    has_the_shape = bool(_SHAPE_OF_A_CASE.search(text))
    if has_the_shape and (stands_beside_hooks or _NAMES_OF_CLAUDE_CODE.search(text)):
        return True
    if stands_beside_hooks and not _is_toml(text):
        return True
    try:
        return bool(load_cases(data, str(path), path.stem))
    except HookproofError:
        return False


def _declares_hooks(folder: Path) -> bool:
    for pattern in _DECLARING_FILES:
        for file in folder.glob(pattern):
            try:
                if b'"hooks"' in read_bytes(file):
                    return True
            except HookproofError:
                continue
    return False


def _is_toml(text: str) -> bool:
    try:
        tomllib.loads(text)
    except (ValueError, RecursionError):
        return False
    return True
