"""What --user adds to a workspace: the user's settings and plugins in its HOME, and managed policy.

Each file names the throw-away version of a folder where it named the real one. No credential file is read.
"""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from hookproof.check.layout import load_folder
from hookproof.claude.protocol.documents import MANIFEST
from hookproof.claude.protocol.enabled_plugins import (
    IN_SKILLS,
    INSTALLED_FILE,
    MARKETPLACES_FILE,
    EnabledPlugin,
)
from hookproof.claude.protocol.local_files import read_local
from hookproof.claude.protocol.session_places import (
    CONFIG_VARIABLE,
    PLUGIN_DIRS_VARIABLE,
    USUAL_MANAGED_FOLDER,
)
from hookproof.claude.protocol.sources import COMPONENT_LAYERS
from hookproof.claude.session_files import MANAGED
from hookproof.engine.workspace import Workspace
from hookproof.executor.messages import Entry
from hookproof.executor.places import is_within, is_within_any
from hookproof.project.true_tree import shown_at

CONFIG = "<home>/.claude"
_PLUGINS = f"{CONFIG}/plugins"
_LONG_AGO = "2020-01-01T00:00:00Z"


class UserSetup:
    def __init__(self, project: Path, with_plugins: bool) -> None:
        folder = load_folder(project, user=True)
        self._places, config = folder.places, folder.config
        self._settings = [source for source, _ in config.settings if source.layer in ("user", "managed")]
        self._plugins = [one for one in config.enabled if with_plugins and not one.why_not]
        self._has_hooks = {handler.plugin.id for handler in config.handlers if handler.plugin}
        places = self._places
        # The innermost comes first.
        self._names = {
            str(places.plugins): _PLUGINS,
            str(places.config): CONFIG,
            str(places.managed): MANAGED,
        }
        own = (one for one in config.handlers if one.layer in COMPONENT_LAYERS and not one.plugin)
        self._components = {os.path.dirname(one.file) for one in own if self.name_of(one.file)}

    def name_of(self, path: str) -> str | None:
        """What a workspace calls a path in Claude Code's own folders."""
        for folder, name in self._names.items():
            for spelling in (folder, os.path.realpath(folder)):
                if is_within(path, spelling):
                    return name + path.removeprefix(spelling)
        return None

    @property
    def policy_folder(self) -> str | None:
        """If there is a policy."""
        return self._places.managed if self._places.managed_files else None

    @property
    def files(self) -> list[Path]:
        """Those that may name a script in the home folder."""
        scripts = Path(str(self._places.config)).glob("hooks/*")
        return [*(Path(source.file) for source in self._settings), *scripts]

    def folders(self, in_a_container: bool) -> list[str]:
        """Those that hooks get a throw-away version of, as Claude Code spells them."""
        found = [f"{self._places.config}/hooks", *sorted(self._components)]
        found += [one.read_from or one.root for one in self._plugins if one.id in self._has_hooks]
        if in_a_container and self.policy_folder:  # elsewhere, hooks read its scripts in place
            found.append(self.policy_folder)
        return [folder for folder in dict.fromkeys(found) if os.path.isdir(folder)]

    def variables(self, workspace: Workspace, shown: dict[str, str]) -> dict[str, str]:
        env = {CONFIG_VARIABLE: CONFIG} if os.environ.get(CONFIG_VARIABLE) else {}
        if self._plugins and self._places.plugin_dirs:
            env[PLUGIN_DIRS_VARIABLE] = self._relocated(self._places.plugin_dirs, workspace, shown)
        return env

    def entries(self, workspace: Workspace, shown: dict[str, str]) -> dict[str, Entry]:
        """It also gives the folders their names, so that output is the same wherever they are."""
        entries: dict[str, Entry] = {}
        for folder in self.folders(in_a_container=False):
            name, place = self.name_of(folder), shown_at(folder, shown)
            if name and place and not is_within_any(name, entries):
                entries[name] = Entry(kind="link", target=place)
                if not is_within(place, workspace.root):
                    workspace.names[name] = place
        for name, text in self._texts(workspace, shown):
            if not is_within_any(name, entries):
                entries[name] = Entry(content=[(text, 1)])
        return entries

    def _texts(self, workspace: Workspace, shown: dict[str, str]) -> Iterator[tuple[str, str]]:
        for source in self._settings:
            yield str(self.name_of(source.file)), self._relocated(source.text, workspace, shown)
        installed = [plugin for plugin in self._plugins if plugin.listing]
        for file in (file for plugin in self._plugins for file in _describing(plugin)):
            if (name := self.name_of(file)) and (text := read_local(file)) is not None:
                yield name, text
        if installed:
            records = {one.id: [{"scope": "user", "installPath": one.root}] for one in installed}
            known = {
                one.marketplace: {
                    "source": one.origin,
                    "installLocation": one.location,
                    "lastUpdated": _LONG_AGO,
                }
                for one in installed
            }
            for name, value in (
                (INSTALLED_FILE, {"version": 2, "plugins": records}),
                (MARKETPLACES_FILE, known),
            ):
                text = json.dumps(value, ensure_ascii=False)
                yield f"{_PLUGINS}/{name}", self._relocated(text, workspace, shown)
        if any(one.marketplace == IN_SKILLS and not self.name_of(one.root) for one in self._plugins):
            trust = {"projects": {workspace.root: {"hasTrustDialogAccepted": True}}}
            yield f"{CONFIG if os.environ.get(CONFIG_VARIABLE) else '<home>'}/.claude.json", json.dumps(trust)

    def _relocated(self, text: str, workspace: Workspace, shown: dict[str, str]) -> str:
        places = {folder: workspace.expand(name) for folder, name in self._names.items()}
        if self._places.config == f"{self._places.start}/.claude":  # so that no hook runs in two spellings
            places[self._places.config] = f"{workspace.root}/.claude"
        managed = str(self._places.managed)
        places[managed] = places[USUAL_MANAGED_FOLDER] = shown_at(managed, shown) or managed
        for folder in (*shown, *self.folders(in_a_container=False)):
            places[folder] = shown_at(folder, shown) or folder
        paths = "|".join(map(re.escape, sorted(places, key=len, reverse=True)))
        return re.sub(rf"(?<![\w.}}])(?:{paths})(?![\w.-])", lambda found: places[found[0]], text)


def _describing(plugin: EnabledPlugin) -> list[str]:
    """All that Claude Code needs of a plugin with no hooks, for another that depends on it."""
    return [f"{plugin.root}/{MANIFEST}", *filter(None, [plugin.listing])]
