"""Where a folder keeps its hooks: settings, plugins, marketplaces, skills and agents."""

import os
from pathlib import Path

from msgspec import Struct

from hookproof.claude.protocol.components import local_components
from hookproof.claude.protocol.documents import HOOKS_FILE, MANIFEST
from hookproof.claude.protocol.handlers import Declared, Handler, LoadFailure, read_hooks
from hookproof.claude.protocol.local_files import read_local
from hookproof.claude.protocol.places import Places, callers_places
from hookproof.claude.protocol.schema import Object, parse_json
from hookproof.claude.protocol.settings import Config, load
from hookproof.claude.protocol.sources import Plugin, Source
from hookproof.executor.gitfiles import main_checkout

MARKETPLACE = ".claude-plugin/marketplace.json"
PLACES = (
    *(".claude/settings.json", ".claude/settings.local.json", ".claude/skills", ".claude/agents"),
    *(MANIFEST, MARKETPLACE),
)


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
        if handler.layer in ("skill", "agent"):
            return not handler.file.startswith(f"{self.root}/.claude/")
        return handler.layer in ("user", "managed")

    def may_fix(self, file: str) -> bool:
        """An installed plugin and a policy are somebody else's, even if they lie below the root."""
        path = (self.root / file).resolve()
        others = (self.places.plugins, self.places.managed)
        is_anothers = any(path.is_relative_to(os.path.realpath(other)) for other in others if other)
        return path.is_relative_to(self.root) and not is_anothers


class _Listed(Struct, frozen=True):
    """An entry of a marketplace."""

    index: int
    folder: Path
    keys: Object


def load_folder(root: Path, user: bool) -> Folder:
    """With `user`, also the user's settings, managed policy and enabled plugins."""
    file = str(root / MARKETPLACE)
    marketplace = Source("plugin", file, read_local(file) or "{}")
    listed, from_the_marketplace = _read_marketplace(marketplace, root)
    own = [root] if is_a_plugin(root) else []
    plugins = list(dict.fromkeys([*own, *(entry.folder for entry in listed)]))

    # No session starts in a plugin, so the settings of the repository around it are nothing to it.
    checkout = None if plugins else main_checkout(str(root), str(Path.home()))
    places = callers_places(str(root), checkout) if user else Places(start=str(root), checkout=checkout)
    components = list(local_components(f"{root}/.claude"))
    if places.config not in (None, f"{root}/.claude"):
        components += local_components(str(places.config))
    for plugin in plugins:
        components += local_components(str(plugin), Plugin(str(plugin), plugin.name))
    config = load(
        read_local,
        str(root),
        places=places,
        plugins=list(map(str, plugins)),
        components=components,
        components_of=lambda plugin: local_components(plugin.root, plugin),
    )

    handlers = config.handlers + from_the_marketplace.handlers
    load_failures = config.load_failures + from_the_marketplace.load_failures
    return Folder(root, plugins, Config(handlers, load_failures, config.settings, config.enabled), places)


def is_a_plugin(folder: Path) -> bool:
    """A plugin needs no manifest. Without one, it shows by what only a plugin's hooks can use."""
    if (folder / MANIFEST).is_file():
        return True
    hooks = read_local(str(folder / HOOKS_FILE)) or ""
    return "CLAUDE_PLUGIN_ROOT" in hooks or '"modules"' in hooks


def _read_marketplace(source: Source, root: Path) -> tuple[list[_Listed], Declared]:
    """Its entries that live in this folder, and the hooks that they declare inline."""
    try:
        listing = parse_json(source.text.removeprefix("\ufeff"))
    except ValueError as error:
        line = getattr(error, "lineno", 1)
        return [], Declared(
            [], [LoadFailure("invalid-syntax", source, (), f"not valid JSON: {error}", "file", line)]
        )
    try:
        listed = _entries_with_a_path(listing, root)
    except (AttributeError, TypeError):  # it does not have the shape of a marketplace
        listed = []
    listed = [entry for entry in listed if entry.folder.is_relative_to(root) and os.path.isdir(entry.folder)]
    declared = Declared()
    for entry in listed:
        if isinstance(entry.keys.get("hooks"), dict):
            plugin = Plugin(str(entry.folder), str(entry.keys.get("name")))
            own = Source("plugin", source.file, source.text, plugin)
            declared.add(read_hooks(own, entry.keys["hooks"], ("plugins", entry.index, "hooks")))
    return listed, declared


def _entries_with_a_path(listing: Object, root: Path) -> list[_Listed]:
    plugin_root = listing.get("metadata", {}).get("pluginRoot", ".")
    listed = []
    for index, keys in enumerate(listing.get("plugins", ())):
        path = keys.get("source")
        if isinstance(path, str):
            base = root if path.startswith("./") else root / plugin_root
            listed.append(_Listed(index, Path(os.path.normpath(base / path)), keys))
    return listed
