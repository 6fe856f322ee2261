"""A user's project or plugin, which hooks see through an overlay or as a copy."""

import json
import os
import re
import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cached_property
from pathlib import Path

from hookproof.backends.backend import Provides
from hookproof.box import Box
from hookproof.cases.case import Case
from hookproof.errors import HookproofError
from hookproof.executor import copies, overlays, workspaces
from hookproof.executor.messages import Entry
from hookproof.files import read_text
from hookproof.host.documents import MANIFEST
from hookproof.project.extent import Extent, folders_around
from hookproof.text import announce, count

PLUGIN = "<plugin>"
PATH_KEYS = ("file_path", "notebook_path")
_LOGIN = {"USER": "user", "LOGNAME": "user", "SHELL": "/bin/bash", "TERM": "dumb"}
# A copy's files have other inodes and owners than git remembers.
_GIT_SETTINGS = """\
[user]
\tname = hookproof
\temail = hookproof@example.invalid
[core]
\tcheckStat = minimal
\ttrustCtime = false
"""


class Copies:
    """A plugin stands beside an empty project: if `installed`, in a folder named after its version."""

    def __init__(self, folder: Path, installed: bool = True, is_plugin: bool | None = None) -> None:
        if not folder.is_dir():
            raise HookproofError(f"{folder}: no such folder")
        self.folder = folder.resolve()
        self.spellings = list(dict.fromkeys([str(self.folder), os.path.abspath(folder)]))
        self.is_plugin = (folder / MANIFEST).is_file() if is_plugin is None else is_plugin
        self.name = self.folder.name or "project"
        self._version = f"/{_version(folder)}" if self.is_plugin and installed else ""
        self._folders = [str(self.folder)] if self._version else folders_around(self.folder)
        self._turn = threading.Lock()

    @property
    def shared(self) -> Sequence[Path]:
        return [Path(folder) for folder in self._folders]

    def relative(self, file: str | Path) -> str:
        return min((os.path.relpath(file, spelling) for spelling in self.spellings), key=len)

    def turn(self, provides: Provides) -> AbstractContextManager[object]:
        """A large folder is copied once, and the workers take turns with it."""
        is_free = self._has_overlay(provides) or not self._extent.is_large
        return nullcontext() if is_free else self._turn

    def furnish(self, box: Box, case: Case, provides: Provides) -> None:
        top = self._show(box, self._other_place(box, case), provides)
        if self._folders[0] != str(self.folder):
            box.names["<repository>"] = top
        box.names["<root>"] = f"{box.base}/work/{case.root or 'project'}"
        box.names[PLUGIN if self.is_plugin else "<root>"] = top + str(self.folder)[len(self._folders[0]) :]
        box.aliases["<session>"] = _new_session_id()  # hooks keep state in /tmp under this name
        box.is_watched = _asks_about_files(case)
        box.setup = {**box.setup, "env": self._environment(box.setup["env"])}
        home = {
            "<home>/.gitconfig": Entry(content=[(_GIT_SETTINGS, 1)]),
            "<home>/.cache": Entry(kind="folder"),
        }
        box.create(home)
        if cwds := {os.path.normpath(box.locate(step.cwd)) for step in case.steps} - {box.root}:
            box.executor.call(workspaces.make_folders, box.base, sorted(cwds))

    def _other_place(self, box: Box, case: Case) -> str | None:
        """Where hooks are to find the folder, if not at its own path."""
        if self.is_plugin and (case.root or self._version):
            return f"{box.base}/plugins/{case.root or self.name}{self._version}"
        return case.root and f"{box.base}/work/{case.root}"

    def _show(self, box: Box, place: str | None, provides: Provides) -> str:
        executor, folders = box.executor, self._folders
        if self._has_overlay(provides):
            executor.call(overlays.show, box.base, folders, place or folders[0])
            return place or folders[0]
        sources = [executor.path(Path(folder)) for folder in folders]
        spellings = dict.fromkeys(self.spellings, str(self.folder))
        while (done := executor.call(copies.make, folders, sources, spellings)) is not None:
            announce(f"copying {folders[0]}: {done:,} of {count(self._extent.files, 'file')}")
        return executor.call(copies.show, box.base, folders, place)

    def _has_overlay(self, provides: Provides) -> bool:
        return provides.overlays and self._can_overlay

    @cached_property
    def _can_overlay(self) -> bool:
        return all(map(overlays.can_show, self._folders))

    @cached_property
    def _extent(self) -> Extent:
        return Extent.of(self._folders)

    def _environment(self, of_the_cell: dict[str, str]) -> dict[str, str]:
        env = _LOGIN | of_the_cell
        # If the project's own virtual environment is active, it would write byte code into the user's tree.
        if str(self.folder) in env["PATH"]:
            env["PYTHONDONTWRITEBYTECODE"] = "1"
        return env


def _new_session_id() -> str:
    return f"{os.urandom(4).hex()}-0000-4000-8000-{os.urandom(6).hex()}"


def _version(plugin: Path) -> str:
    with suppress(HookproofError, ValueError, RecursionError, LookupError, TypeError):
        version: str = json.loads(read_text(plugin / MANIFEST))["version"]
        if re.fullmatch(r"\w[\w.+-]{0,50}", version):
            return version
    return "1.0.0"


def _asks_about_files(case: Case) -> bool:
    return any(
        checks.files is not None or checks.other_files is not None
        for step in case.steps
        for expect in step.expect
        for checks in (expect, *expect.when)
    )
