"""The hooks of a session: every layer's, added up, less those that a setting switches off."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from hookproof.claude.protocol.component_hooks import read_front_matter
from hookproof.claude.protocol.enabled_plugins import EnabledPlugin, enabled_plugins
from hookproof.claude.protocol.handlers import Handler, LoadFailure
from hookproof.claude.protocol.layers import Settings, read_layers
from hookproof.claude.protocol.limits import within_the_budget
from hookproof.claude.protocol.marketplaces import read_marketplace
from hookproof.claude.protocol.plugin_set import hooks_of_plugins, read_plugins
from hookproof.claude.protocol.plugins import LoadedPlugin, PluginFolder
from hookproof.claude.protocol.schema import as_text
from hookproof.claude.protocol.session_places import Places
from hookproof.claude.protocol.sources import Read, Source
from hookproof.claude.protocol.switches import switched_off

HOOKS_FOLDER = ".claude/hooks"  # where a project keeps its scripts, by custom
_NOWHERE_ELSE = Places()


class Config(Struct, frozen=True):
    handlers: list[Handler]  # the dead ones too
    load_failures: list[LoadFailure]
    settings: Settings
    enabled: list[EnabledPlugin] = []  # also those that do not load
    plugins: list[LoadedPlugin] = []

    def merged(self, *path: str) -> list[Any]:
        """The items of the lists at this path, from all layers."""
        found: list[Any] = [keys for _, keys in self.settings]
        for key in path:
            found = [holder[key] for holder in found if key in holder]
        return [item for items in found if isinstance(items, list) for item in items]

    def sets(self, key: str) -> bool:
        return any(key in keys for _, keys in self.settings)

    @property
    def env(self) -> dict[str, str]:
        """The variables that the settings give to every hook."""
        pairs = (pair for _, keys in self.settings for pair in keys.get("env", {}).items())
        return {name: as_text(value) for name, value in pairs}


def load(
    read: Read,
    root: str | None,
    *,
    places: Places = _NOWHERE_ELSE,
    plugins: Sequence[PluginFolder] = (),
    components: Iterable[Source] = (),
    components_of: Callable[[LoadedPlugin], Iterable[Source]] = lambda _: (),
) -> Config:
    """`plugins` are loaded as by --plugin-dir. `components` are skills and agents.

    `components_of` gives those of a plugin.
    """
    found, settings = read_layers(read, root, places)
    given = [folder.root for folder in plugins]
    enabled = enabled_plugins(read, places, settings, given) if places.config else []
    folders = [*plugins, *_folders_of(read, [plugin for plugin in enabled if not plugin.why_not])]
    loaded = read_plugins(read, folders, settings)
    found.add(hooks_of_plugins(loaded, components_of))
    of_plugins = {handler.file for handler in found.handlers}  # a skill's folder can be a plugin
    for source in components:
        if source.file not in of_plugins:
            found.add(read_front_matter(source))
    found = switched_off(found, settings)
    config = Config(found.handlers, found.load_failures, settings, enabled, loaded)
    return replace(config, handlers=within_the_budget(config.handlers, config.env))


def _folders_of(read: Read, plugins: list[EnabledPlugin]) -> Iterator[PluginFolder]:
    listings = dict.fromkeys(plugin.listing for plugin in plugins)
    marketplaces = {file: read_marketplace(read, file) for file in listings if file}
    for plugin in plugins:
        entry = marketplaces[plugin.listing].entry(plugin.name) if plugin.listing else None
        yield PluginFolder(plugin.root, plugin.id, entry)
