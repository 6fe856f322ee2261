"""Faults in the files that the rule engine reads. Our own copy of the engine finds them, so the two agree."""

import runpy
import warnings
from collections.abc import Iterator
from functools import cache
from typing import Any

from hookproof.check.finding import Finding, error_if
from hookproof.check.layout import Folder
from hookproof.check.rules.section import Section
from hookproof.util.paths import REFERENCE

SECTION = Section("Rule files")

BAD_RULE_FILE = SECTION.rule(
    "bad-rule-file",
    summary="The rule engine cannot apply a `.claude/hookify.*.local.md` file.",
    advice="Correct the file, or give it `enabled: false`.",
)
_ENGINE = "rule_engine.py"


@cache
def _engine() -> dict[str, Any]:
    return runpy.run_path(str(REFERENCE / _ENGINE))


@SECTION.checks_folder
def rule_that_cannot_be_applied(folder: Folder) -> Iterator[Finding]:
    """Where no handler starts the engine, the hookify plugin may read the files, and it is less strict."""
    files = sorted(map(str, folder.root.glob(".claude/hookify*.md")))
    if not files:
        return
    is_installed = any(_ENGINE in str(handler.keys) for handler in folder.config.handlers)
    read = _engine()["rule_files"](str(folder.root / ".claude"))
    for file in files:
        if file in read:
            for line, cause in _faults_in(file):
                message = f"The rule cannot be applied: {cause}."
                yield Finding(BAD_RULE_FILE, error_if(is_installed), file, line, message)
        elif not _faults_in(file):
            message = "This is a rule, but it is never read."
            yield Finding(BAD_RULE_FILE, "warning", file, 1, message, "Name it hookify.NAME.local.md.")


def _faults_in(file: str) -> list[tuple[int, str]]:
    """Patterns are compiled, but nothing is searched."""
    rule = _engine()["Rule"](file)
    with warnings.catch_warnings(action="ignore"):  # of what a later Python may read differently
        rule.compile()
    return [(fault.line, str(fault)) for fault in rule.faults]
