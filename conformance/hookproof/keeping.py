"""Copy a box out for the user to look at, since it goes with its executor."""

import os
import stat
import tempfile

from hookproof.box import Box
from hookproof.executor import export, places, tree
from hookproof.executor.messages import Entry


def keep(box: Box) -> str:
    """Gives the copy of its root."""
    kept = os.path.realpath(tempfile.mkdtemp(prefix="hookproof-kept-"))

    def moved(path: str) -> str:
        """What lies outside the base keeps its whole path."""
        return kept + path.removeprefix(box.base)

    entries = {moved(box.root): Entry(kind="folder")}
    for path, mode, text in sorted(box.executor.call(export.describe, box.base)):
        if stat.S_ISLNK(mode):
            is_inside = places.is_within_any(text, (box.base, box.root))
            entries[moved(path)] = Entry(kind="link", target=moved(text) if is_inside else text)
        elif stat.S_ISDIR(mode):
            entries[moved(path)] = Entry(kind="folder")
        elif stat.S_ISREG(mode):
            entries[moved(path)] = Entry(content=[(text, 1)], mode=mode & 0o777)
    tree.write(kept, entries)
    return moved(box.root)
