"""Check one folder: a project, a plugin or a marketplace."""

from collections.abc import Collection
from pathlib import Path

from hookproof.check.findings import Finding
from hookproof.check.switches import enabled


def check_path(path: Path, user: bool = False, ignore: Collection[str] = ()) -> list[Finding]:
    return enabled([], path, ignore)
