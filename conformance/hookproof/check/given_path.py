"""PATH is the top of a project or a plugin. Users also name the file or folder that holds the hooks."""

import os
from pathlib import Path

from hookproof.check.layout import is_a_plugin
from hookproof.util.errors import HookproofError

_OWN_FOLDERS = (".claude", ".claude-plugin")


def require_a_top_folder(path: Path) -> None:
    if not path.exists():
        raise HookproofError(f"{path}: no such folder")
    if not path.is_dir():
        raise HookproofError(f"{path}: not a folder; {_advice(path)}")
    is_its_own_top = is_a_plugin(path) or (path / ".claude").exists()
    if Path(os.path.abspath(path)).name in _OWN_FOLDERS and not is_its_own_top:
        raise HookproofError(f"{path}: Claude Code does not start in this folder; {_advice(path)}")


def _advice(path: Path) -> str:
    whole = Path(os.path.abspath(path))
    for folder in (whole, *whole.parents):
        if folder == Path.home() / ".claude":
            return "for your user settings, give --user in any project"
        if folder.name in _OWN_FOLDERS:
            return f"name the one that holds {folder.name}: {os.path.relpath(folder.parent)}"
    return "name the top folder of the project or plugin"
