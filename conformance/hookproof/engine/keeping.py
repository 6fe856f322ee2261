"""Copy a workspace out for the user to look at, since it goes with its executor."""

import os
import stat
import tempfile

from hookproof.engine.workspace import Workspace
from hookproof.executor import export, places, tree
from hookproof.executor.messages import Entry


def keep(workspace: Workspace) -> str:
    """Gives the copy of its root."""
    kept = os.path.realpath(tempfile.mkdtemp(prefix="hookproof-kept-"))

    def moved(path: str) -> str:
        """What lies outside the base keeps its whole path."""
        return kept + path.removeprefix(workspace.base)

    entries = {moved(workspace.root): Entry(kind="folder")}
    for path, mode, text in sorted(workspace.executor.call(export.describe, workspace.base)):
        if stat.S_ISLNK(mode):
            is_inside = places.is_within_any(text, (workspace.base, workspace.root))
            entries[moved(path)] = Entry(kind="link", target=moved(text) if is_inside else text)
        elif stat.S_ISDIR(mode):
            entries[moved(path)] = Entry(kind="folder")
        elif stat.S_ISREG(mode):
            entries[moved(path)] = Entry(content=[(text, 1)], mode=mode & 0o777)
    tree.write(kept, entries)
    return moved(workspace.root)
