"""Where a folder keeps its hooks: settings, plugins, marketplaces, skills and agents."""

import os
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from hookproof.claude.protocol.components import ComponentFinder
from hookproof.claude.protocol.documents import HOOKS_FILE, MANIFEST
from hookproof.claude.protocol.handlers import Handler, LoadFailure
from hookproof.claude.protocol.layers import LOCAL_SETTINGS, SHARED_SETTINGS
from hookproof.claude.protocol.local_files import names_to_search, read_local
from hookproof.claude.protocol.marketplaces import MARKETPLACE, Marketplace, entry_failure, read_marketplace
from hookproof.claude.protocol.plugins import PluginFolder
from hookproof.claude.protocol.session_places import Places, callers_places
from hookproof.claude.protocol.settings import Config, load
from hookproof.claude.protocol.sources import COMPONENT_LAYERS, Source
from hookproof.executor.gitfiles import main_checkout

LOCAL_COMPONENTS = ComponentFinder(read_local, names_to_search)
PLACES = (SHARED_SETTINGS, LOCAL_SETTINGS, ".claude/skills", ".claude/agents", MANIFEST, MARKETPLACE)


class Folder(Struct, frozen=True):
    """The folder that is being checked, and what Claude Code loads from it."""

    root: Path
    plugins: list[Path]  # the root itself, if it is one, and those that its marketplace lists
    config: Config
    places: Places

    @property
    def sources(self) -> list[Source]:
        """The files that Claude Code reads hooks or settings from."""
        settings = [source for source, _ in self.config.settings]
        return list(dict.fromkeys([*settings, *(handler.source for handler in self.config.handlers)]))

    @property
    def own_handlers(self) -> list[Handler]:
        return [one for one in self.config.handlers if not self.is_from_the_users_setup(one)]

    def is_from_the_users_setup(self, handler: Handler) -> bool:
        """Whether only --user brings it in."""
        if handler.plugin:
            return handler.plugin.enabled_as is not None
        if handler.layer in COMPONENT_LAYERS:
            return not handler.file.startswith(f"{self.root}/.claude/")
        return handler.layer in ("user", "managed")

    def may_fix(self, file: str) -> bool:
        """An installed plugin and a policy are somebody else's, even if they lie below the root."""
        path = (self.root / file).resolve()
        others = (self.places.plugins, self.places.managed)
        is_anothers = any(path.is_relative_to(os.path.realpath(other)) for other in others if other)
        return path.is_relative_to(self.root) and not is_anothers


def load_folder(root: Path, user: bool) -> Folder:
    """With `user`, also the user's settings, managed policy and enabled plugins."""
    marketplace = read_marketplace(read_local, str(root / MARKETPLACE))
    folders, unlisted = _plugins_in(root, marketplace)
    plugins = list(dict.fromkeys(Path(folder.root) for folder in folders))

    # No session starts in a plugin, so the settings of the repository around it are nothing to it.
    checkout = None if plugins else main_checkout(str(root), str(Path.home()))
    places = callers_places(str(root), checkout) if user else Places(start=str(root), checkout=checkout)
    components = list(LOCAL_COMPONENTS.in_folder(f"{root}/.claude"))
    if places.config not in (None, f"{root}/.claude"):
        components += LOCAL_COMPONENTS.in_folder(str(places.config))
    config = load(
        read_local,
        str(root),
        places=places,
        plugins=folders,
        components=components,
        components_of=LOCAL_COMPONENTS.in_plugin,
    )
    failures = dict.fromkeys([*config.load_failures, *unlisted])
    return Folder(root, plugins, replace(config, load_failures=list(failures)), places)


def is_a_plugin(folder: Path) -> bool:
    """A plugin needs no manifest. Without one, it shows by what only a plugin's hooks can use."""
    if (folder / MANIFEST).is_file():
        return True
    hooks = read_local(str(folder / HOOKS_FILE)) or ""
    return "CLAUDE_PLUGIN_ROOT" in hooks or '"modules"' in hooks


def _plugins_in(root: Path, marketplace: Marketplace) -> tuple[list[PluginFolder], list[LoadFailure]]:
    """The plugins in this folder, and the faults of its marketplace that belong to none of them."""
    siblings = _names_in(marketplace)
    folders, failures = [], [*marketplace.load_failures, *marketplace.misused_name()]
    for entry in marketplace.entries:
        if entry.folder is None:
            failures += entry.load_failures if "hooks" in entry.keys else []
        elif Path(entry.folder).is_relative_to(root) and os.path.isdir(entry.folder):
            folders.append(PluginFolder(entry.folder, entry=entry, installed_with_it=siblings))
        else:
            failures += entry.load_failures or [entry_failure(entry, "source", "there is no such folder")]
    if is_a_plugin(root) and str(root) not in (folder.root for folder in folders):
        folders.insert(0, PluginFolder(str(root), installed_with_it=siblings | _listed_beside(root)))
    return folders, failures


def _listed_beside(plugin: Path) -> frozenset[str]:
    """The plugins of a marketplace further up that lists this one."""
    for folder in plugin.parents:
        marketplace = read_marketplace(read_local, str(folder / MARKETPLACE))
        if any(entry.folder == str(plugin) for entry in marketplace.entries):
            return _names_in(marketplace)
    return frozenset()


def _names_in(marketplace: Marketplace) -> frozenset[str]:
    return frozenset(entry.name for entry in marketplace.entries)
