"""This machine's files, read as Claude Code reads them."""

import codecs
import os
from pathlib import Path

from hookproof.util.files import read_bytes


def decoded(data: bytes) -> str:
    """Claude Code also reads UTF-16, as Windows PowerShell writes it."""
    return data.decode("utf-16-le" if data.startswith(codecs.BOM_UTF16_LE) else "utf-8", "replace")


def read_local(path: str) -> str | None:
    """A `Read` for this machine's disk."""
    return decoded(read_bytes(Path(path))) if os.path.isfile(path) else None


def names_to_search(folder: str) -> list[str]:
    """A `NamesIn` that passes over what cannot be listed, and over a link that leads back up."""
    if os.path.islink(folder) and Path(folder).parent.resolve().is_relative_to(os.path.realpath(folder)):
        return []
    try:
        return sorted(os.listdir(folder))
    except (OSError, ValueError):  # the second for a name that no file can have
        return []
