"""Turn what the user gave as `--suite` into a suite."""

import os
from collections.abc import Sequence
from pathlib import Path

from hookproof.suites.lint import lint
from hookproof.suites.suite import Suite, read_suite_files, shipped_suite, suite_names
from hookproof.util.errors import HookproofError


def load_suite(value: str) -> Suite:
    """A shipped suite's name, or a folder. Only a `/` tells, so that no folder can hide a shipped suite."""
    if "/" in value or value in (".", ".."):
        return _from_folder(Path(value))
    if value not in suite_names() and os.path.isdir(value):
        raise HookproofError(f"no shipped suite is named {value}; for the folder, write ./{value}")
    return shipped_suite(value)


def load_suites(values: Sequence[str]) -> list[Suite]:
    """Each once. Case ids start with the suite's name, so two suites cannot share one."""
    suites: dict[str, Suite] = {}
    for suite in map(load_suite, values):
        first = suites.setdefault(suite.name, suite)
        if first.files != suite.files:
            raise HookproofError(
                f"two suites are named {suite.name}: {first.argument} and {suite.argument}; rename a folder"
            )
    return list(suites.values())


def _from_folder(folder: Path) -> Suite:
    if not folder.is_dir():
        raise HookproofError(f"{folder}: no such folder; a suite is a folder with suite.toml and spec.md")
    name = os.path.basename(os.path.abspath(folder))
    if not name.isprintable() or "\\" in name:
        raise HookproofError(f"{folder}: case ids start with the folder's name, so give it a plainer one")
    suite = Suite(name, read_suite_files(folder), folder)
    lint(suite.spec_file, suite.sources(), each_case_needs_a_clause=True)
    if unknown := {one.clause for one in suite.manifest.general} - suite.clauses.keys():
        raise HookproofError(
            f"{folder}/suite.toml: [[general]] names `{min(unknown)}`, which spec.md does not have"
        )
    if not suite.cases():
        raise HookproofError(f"{folder}: there are no cases; they go in .toml files beside suite.toml")
    return suite
