"""The ways to switch a rule off: `--ignore`, `.hookproof.toml`, and a comment in a script."""

import re
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from msgspec import Struct

from hookproof.check.findings import Finding
from hookproof.check.table import RULES
from hookproof.util.errors import HookproofError
from hookproof.util.files import read_bytes

CONFIGURATION = ".hookproof.toml"
_COMMENT = re.compile(r"(?:#|//)\s*hookproof:\s*ignore\[([\w\s,-]+)\]")


class Switches(Struct, forbid_unknown_fields=True):
    ignore: list[str] = []  # each is RULE or RULE:GLOB


def enabled(findings: Iterable[Finding], root: Path, ignore: Collection[str] = ()) -> list[Finding]:
    """The findings that the user has not switched off, each once, in the order of files and lines."""
    for switch in ignore:
        if _unknown(switch):
            raise HookproofError(f"--ignore: {_unknown(switch)}")
    switches = [switch.partition(":") for switch in (*ignore, *_configured(root))]

    @cache
    def lines(file: str) -> list[str]:
        try:
            return read_bytes(root / file).decode(errors="replace").split("\n")
        except HookproofError:
            return []

    def is_off(finding: Finding) -> bool:
        nearby = "\n".join(lines(finding.file)[max(finding.line - 2, 0) : finding.line])
        return finding.rule in re.split(r"[\s,]+", " ".join(_COMMENT.findall(nearby))) or any(
            finding.rule == rule and fnmatchcase(finding.file, glob or "*") for rule, _, glob in switches
        )

    kept = [finding for finding in dict.fromkeys(findings) if not is_off(finding)]
    return sorted(kept, key=lambda finding: (finding.file, finding.line, finding.rule))


def _configured(root: Path) -> list[str]:
    path = root / CONFIGURATION
    if not path.exists():
        return []
    from hookproof.cases.toml import Document

    document = Document(read_bytes(path), str(path))
    switches = document.convert(document.table, Switches).ignore
    for switch in switches:
        if _unknown(switch):
            raise document.error(_unknown(switch), switch)
    return switches


def _unknown(switch: str) -> str:
    rule = switch.partition(":")[0]
    return "" if rule in RULES else f"there is no rule `{rule}`; `hookproof check --rules` lists them"
