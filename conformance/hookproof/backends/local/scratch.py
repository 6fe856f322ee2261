"""Choose the folder that a run works in."""

import os
import re
from pathlib import Path

from hookproof.util.errors import HookproofError

_NO_PROGRAMS = getattr(os, "ST_NOEXEC", 0)  # macOS does not tell


def temporary_folders() -> list[str]:
    given = (os.environ.get("TMPDIR") or "/tmp", "/tmp", "/var/tmp")
    return [folder for folder in dict.fromkeys(map(os.path.realpath, given)) if os.access(folder, os.W_OK)]


def neutral_folder() -> str:
    objections = []
    for folder in temporary_folders():
        if (objection := _objection(folder)) is None:
            return folder
        objections.append(f"{folder} {objection}")
    raise HookproofError(f"no usable temporary folder ({'; '.join(objections)}): set TMPDIR to another")


def _objection(folder: str) -> str | None:
    if not re.fullmatch(r"[\w./-]+", folder, re.ASCII):
        return "has special characters in its name"
    above = (Path(folder), *Path(folder).parents)
    if any(os.path.lexists(parent / marker) for parent in above for marker in (".git", ".claude")):
        return "is in a project, which a hook would find"
    if os.statvfs(folder).f_flag & _NO_PROGRAMS:
        return "is mounted noexec"
    return None
