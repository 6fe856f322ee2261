"""The file that a tool call is aimed at."""

from __future__ import annotations

import os
import stat

from hookproof.executor import places, tree

PATH_KEYS = ("file_path", "notebook_path")


def traits(path: str) -> dict[str, str]:
    """What a case may depend on, by the words for it. Empty if there is no file."""
    if not os.path.isfile(path):
        return {}
    import hashlib

    status, text = os.stat(path), tree.read(path) or ""
    return {
        "bytes": hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest(),
        "mode": oct(stat.S_IMODE(status.st_mode)),
        "owner": f"{status.st_uid}:{status.st_gid}",
        "hard links": str(status.st_nlink),
        "symbolic link": str(os.path.islink(path)),
    }


def seed(base: str, path: str, text: str) -> bool:
    """Put this text there, keeping the file's other traits, and say whether that could be done."""
    try:
        if tree.is_throw_away(base, path):
            places.touch(base, os.path.realpath(path))
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "w", encoding="utf-8", newline="") as stream:
                stream.write(text)
            return True
    except (OSError, ValueError):
        pass
    return False
