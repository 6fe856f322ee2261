"""A worktree or a submodule has a file for its `.git`, which names the folder that holds its history."""

from __future__ import annotations

import contextlib
import os

_PREFIX = "gitdir: "


def history_folder(dot_git: str) -> str:
    """The folder that all worktrees of the repository share."""
    own = _named_folder(dot_git) or dot_git
    common = _path_in(f"{own}/commondir") or "."
    return os.path.realpath(os.path.join(own, common))


def repository_of(folder: str, home: str) -> str | None:
    """The top of its worktree. One in the home folder or in / tracks somebody's settings, and is none."""
    while folder not in ("/", os.path.realpath(home)):
        if os.path.lexists(f"{folder}/.git"):
            return folder
        folder = os.path.dirname(folder)
    return None


def main_checkout(folder: str, home: str) -> str | None:
    """The top of the worktree that the others of this folder's repository were added to."""
    top = repository_of(folder, home)
    if top is None or not _named_folder(f"{top}/.git"):
        return top
    above, name = os.path.split(history_folder(f"{top}/.git"))
    return above if name == ".git" else top  # a submodule's history has another name


def absolute_pointer(dot_git: str) -> bytes | None:
    """The text of a `.git` file that holds wherever it is moved. None if this is no such file."""
    folder = _named_folder(dot_git)
    return os.fsencode(f"{_PREFIX}{folder}\n") if folder else None


def _named_folder(dot_git: str) -> str | None:
    text = _path_in(dot_git)
    if not text.startswith(_PREFIX):
        return None
    return os.path.realpath(os.path.join(os.path.dirname(dot_git), text[len(_PREFIX) :]))


def _path_in(file: str) -> str:
    """Not by `tree.read`: every `check` comes here, and that module is slow to import."""
    with contextlib.suppress(OSError):
        if os.path.isfile(file):
            with open(file, "rb") as stream:
                return os.fsdecode(stream.read(4096)).strip()
    return ""
