"""A user's project or plugin, as a subject. Hooks see it through an overlay, or as a copy."""

import json
import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cached_property
from pathlib import Path

from hookproof.backends.backend import Needs, Provides
from hookproof.cases.case import Case
from hookproof.claude import drivers
from hookproof.claude.protocol.documents import MANIFEST
from hookproof.engine.cell import OpenCell
from hookproof.engine.driver import Driver
from hookproof.engine.options import Options
from hookproof.engine.planned_case import PlannedCase
from hookproof.engine.proof import Host
from hookproof.engine.workspace import Workspace
from hookproof.executor import copies, overlays, workspaces
from hookproof.executor.messages import Entry
from hookproof.project.extent import Extent, folders_around
from hookproof.util.errors import HookproofError
from hookproof.util.files import read_text
from hookproof.util.text import announce, count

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


class Project:
    """A plugin stands beside an empty project: if `installed`, in a folder named after its version."""

    has_own_handlers = True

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

    def relative(self, file: str | Path) -> str:
        return min((os.path.relpath(file, spelling) for spelling in self.spellings), key=len)

    def needs(self, options: Options) -> Needs:
        return Needs(shared=[*map(Path, self._folders), *drivers.files_of_the_host(options)], own_tmp=True)

    def host(self, options: Options) -> Host | None:
        return drivers.host_for(options)

    def driver(self, cell: OpenCell, planned: PlannedCase) -> Driver:
        return drivers.project_driver(cell)

    @contextmanager
    def workspace(self, cell: OpenCell, planned: PlannedCase) -> Iterator[Workspace]:
        # A large folder is copied once, and the workers take turns with it.
        must_wait = not self._has_overlay(cell.provides) and self._extent.is_large
        turn = self._turn if must_wait else nullcontext()
        with turn, cell.empty_workspace(planned.case.has_other_owners) as workspace:
            self._furnish(workspace, planned.case, cell.provides)
            yield workspace

    def _furnish(self, workspace: Workspace, case: Case, provides: Provides) -> None:
        top = self._show(workspace, self._other_place(workspace, case), provides)
        if self._folders[0] != str(self.folder):
            workspace.names["<repository>"] = top
        workspace.names["<root>"] = f"{workspace.base}/work/{case.root or 'project'}"
        workspace.names[PLUGIN if self.is_plugin else "<root>"] = (
            top + str(self.folder)[len(self._folders[0]) :]
        )
        workspace.aliases["<session>"] = _new_session_id()  # hooks keep state in /tmp under this name
        workspace.is_watched = _asks_about_files(case)
        workspace.setup = {**workspace.setup, "env": self._environment(workspace.setup["env"])}
        home = {
            "<home>/.gitconfig": Entry(content=[(_GIT_SETTINGS, 1)]),
            "<home>/.cache": Entry(kind="folder"),
        }
        workspace.create()
        workspace.put(home)
        if cwds := {os.path.normpath(workspace.locate(step.cwd)) for step in case.steps} - {workspace.root}:
            workspace.executor.call(workspaces.make_folders, workspace.base, sorted(cwds))

    def _other_place(self, workspace: Workspace, case: Case) -> str | None:
        """Where hooks are to find the folder, if not at its own path."""
        if self.is_plugin and (case.root or self._version):
            return f"{workspace.base}/plugins/{case.root or self.name}{self._version}"
        return case.root and f"{workspace.base}/work/{case.root}"

    def _show(self, workspace: Workspace, place: str | None, provides: Provides) -> str:
        executor, folders = workspace.executor, self._folders
        if self._has_overlay(provides):
            executor.call(overlays.show, workspace.base, folders, place or folders[0])
            return place or folders[0]
        sources = [executor.path(Path(folder)) for folder in folders]
        spellings = dict.fromkeys(self.spellings, str(self.folder))
        while (done := executor.call(copies.make, folders, sources, spellings)) is not None:
            announce(f"copying {folders[0]}: {done:,} of {count(self._extent.files, 'file')}")
        return executor.call(copies.show, workspace.base, folders, place)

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
