"""A user's project or plugin, as a subject. Hooks see it through an overlay, or as a copy."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hookproof.backends.backend import Needs, Provides
from hookproof.cases.case import Case
from hookproof.check.given_path import require_a_top_folder
from hookproof.check.layout import is_a_plugin
from hookproof.claude import drivers
from hookproof.claude.protocol.documents import MANIFEST
from hookproof.claude.protocol.session_places import USUAL_MANAGED_FOLDER
from hookproof.engine.cell import OpenCell
from hookproof.engine.driver import Driver
from hookproof.engine.options import Options
from hookproof.engine.planned_case import PlannedCase
from hookproof.engine.proof import Host
from hookproof.engine.workspace import Workspace
from hookproof.executor import workspaces
from hookproof.project.extent import folders_around, linked_from
from hookproof.project.home import Home, home_for, offline_variables
from hookproof.project.true_tree import TrueTree
from hookproof.project.user_setup import UserSetup
from hookproof.util.errors import HookproofError
from hookproof.util.files import read_text

PLUGIN = "<plugin>"
_LOGIN = {"USER": "user", "LOGNAME": "user", "SHELL": "/bin/bash", "TERM": "dumb"}


class Project:
    """A plugin stands beside an empty project: if `installed`, in a folder named after its version."""

    has_own_handlers = True

    def __init__(
        self,
        folder: Path,
        installed: bool = True,
        is_plugin: bool | None = None,
        *,
        user: bool = False,
        with_plugins: bool = True,
    ) -> None:
        """With `user`, each workspace also has the user's settings, managed policy and enabled plugins."""
        require_a_top_folder(folder)
        self.folder = folder.resolve()
        self.user_setup = UserSetup(self.folder, with_plugins) if user else None
        self.spellings = list(dict.fromkeys([str(self.folder), os.path.abspath(folder)]))
        self.is_plugin = _is_taken_for_a_plugin(folder) if is_plugin is None else is_plugin
        self.top = PLUGIN if self.is_plugin else "<root>"  # the folder's name in a workspace
        self.name = self.folder.name or "project"
        self._version = f"/{_version(folder)}" if self.is_plugin and installed else ""
        self._folders = [str(self.folder)] if self._version else folders_around(self.folder)
        self._worlds: dict[bool, tuple[Home, TrueTree]] = {}

    def relative(self, file: str | Path) -> str:
        return min((os.path.relpath(file, spelling) for spelling in self.spellings), key=len)

    def shown(self, file: str) -> str:
        """As findings name it: from the folder, if it is inside it."""
        relative = self.relative(file)
        return file if relative.startswith("../") else relative

    def place_of(self, file: str | Path) -> str:
        """One of the user's files, as a workspace and a trace name it."""
        relative = self.relative(file)
        if relative.startswith("../") and self.user_setup and (name := self.user_setup.name_of(str(file))):
            return name
        return f"{self.top}/{relative}"

    def needs(self, options: Options) -> Needs:
        folders = self._folders
        if options.containers:
            folders = self._world_folders(self._home(in_a_container=True), in_a_container=True)
        return Needs(shared=[*map(Path, folders), *drivers.files_of_the_host(options)], own_tmp=True)

    def host(self, options: Options) -> Host | None:
        return drivers.host_for(options)

    def driver(self, cell: OpenCell, planned: PlannedCase) -> Driver:
        policy = self.user_setup.policy_folder if self.user_setup else None
        if policy and cell.options.claude and not self._real_cli_finds(policy, cell.provides):
            raise HookproofError(
                f"the real Claude Code would not find the policy in {policy}: it reads only "
                f"{USUAL_MANAGED_FOLDER}, for which --containers stands in at the top of a repository"
            )
        return drivers.project_driver(cell)

    def _real_cli_finds(self, policy: str, provides: Provides) -> bool:
        """In our images, the usual folder is a link that leads from `work/NAME` to the workspace's policy."""
        if provides.own_system:
            return self.is_plugin or self._folders[0] == str(self.folder)
        return policy == USUAL_MANAGED_FOLDER

    @contextmanager
    def workspace(self, cell: OpenCell, planned: PlannedCase) -> Iterator[Workspace]:
        home, tree = self._world(cell.provides)
        case = planned.case
        with tree.turn(cell.provides), cell.empty_workspace(case.has_other_owners) as workspace:
            shown = tree.show(workspace, self._other_place(workspace, case, cell.provides), cell.provides)
            self._name_folders(workspace, case, shown[self._folders[0]])
            workspace.aliases["<session>"] = _new_session_id()  # hooks keep state in /tmp under this name
            workspace.is_watched = _asks_about_files(case)
            env, added = self._environment(workspace, cell.provides), {}
            if self.user_setup:
                env |= self.user_setup.variables(workspace, shown)
                added = self.user_setup.entries(workspace, shown)
            workspace.setup = {**workspace.setup, "env": env}
            workspace.create()
            workspace.put(home.entries(shown, case, added))
            cwds = {os.path.normpath(workspace.locate(step.cwd)) for step in case.steps}
            cwds.discard(workspace.root)
            if cwds:
                workspace.executor.call(workspaces.make_folders, workspace.base, sorted(cwds))
            yield workspace

    def _world(self, provides: Provides) -> tuple[Home, TrueTree]:
        if provides.own_system not in self._worlds:
            home = self._home(provides.own_system)
            folders = self._world_folders(home, provides.own_system)
            tree = TrueTree(
                folders, list(home.caches.values()), dict.fromkeys(self.spellings, str(self.folder))
            )
            self._worlds.setdefault(provides.own_system, (home, tree))
        return self._worlds[provides.own_system]

    def _home(self, in_a_container: bool) -> Home:
        """A container has nothing of the user's home folder, but for the scripts that --user asks for."""
        if in_a_container and not self.user_setup:
            return Home()
        home = home_for(self.folder, self.user_setup.files if self.user_setup else [])
        return home.for_a_container() if in_a_container else home

    def _world_folders(self, home: Home, in_a_container: bool) -> list[str]:
        of_the_user = self.user_setup.folders(in_a_container) if self.user_setup else []
        scripts = home.scripts.values()
        linked = linked_from(self.folder) if in_a_container and self._version else []
        return list(dict.fromkeys([*self._folders, *linked, *scripts, *map(os.path.realpath, of_the_user)]))

    def _name_folders(self, workspace: Workspace, case: Case, top: str) -> None:
        folder = top + str(self.folder).removeprefix(self._folders[0])
        if folder != top:
            workspace.names["<repository>"] = top
        if self.is_plugin:
            workspace.names[PLUGIN] = folder
            workspace.names["<root>"] = f"{workspace.base}/work/{case.root or 'project'}"
        else:
            workspace.names["<root>"] = folder

    def _other_place(self, workspace: Workspace, case: Case, provides: Provides) -> str | None:
        """Where hooks are to find the folder, if not at its own path."""
        if self.is_plugin and (case.root or self._version):
            return f"{workspace.base}/plugins/{case.root or self.name}{self._version}"
        has_a_policy = provides.own_system and self.user_setup and self.user_setup.policy_folder
        if case.root or (has_a_policy and not self.is_plugin):
            return f"{workspace.base}/work/{case.root or self.name}"
        return None

    def _environment(self, workspace: Workspace, provides: Provides) -> dict[str, str]:
        env = _LOGIN | workspace.setup["env"]
        env["MISE_TRUSTED_CONFIG_PATHS"] = "<root>"  # mise keeps that in the real home folder
        if provides.refuses_network:
            env |= offline_variables()
            if (self.folder / ".venv").is_dir():  # in a copy, uv would fetch the tools to build it anew
                env["UV_NO_SYNC"] = "1"
        # If the project's own virtual environment is active, it would write byte code into the user's tree.
        if str(self.folder) in env["PATH"]:
            env["PYTHONDONTWRITEBYTECODE"] = "1"
        return env


def _is_taken_for_a_plugin(folder: Path) -> bool:
    """With no manifest, a folder that has settings is first of all a project."""
    has_settings = any(folder.glob(".claude/settings*.json"))
    return (folder / MANIFEST).is_file() or (is_a_plugin(folder) and not has_settings)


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
        for checks in step.checks
    )
