"""The hooks of a session: every layer's, added up, less those that a setting switches off."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from msgspec import Struct

from hookproof.claude.protocol.documents import read_front_matter, read_plugin
from hookproof.claude.protocol.enabled_plugins import EnabledPlugin, enabled_plugins
from hookproof.claude.protocol.handlers import Handler, LoadFailure
from hookproof.claude.protocol.layers import Settings, by_name, read_layers
from hookproof.claude.protocol.places import Places
from hookproof.claude.protocol.schema import as_text
from hookproof.claude.protocol.sources import Plugin, Read, Source
from hookproof.claude.protocol.switches import switched_off

HOOKS_FOLDER = ".claude/hooks"  # where a project keeps its scripts, by custom
_NOWHERE_ELSE = Places()


class Config(Struct, frozen=True):
    handlers: list[Handler]  # the dead ones too
    load_failures: list[LoadFailure]
    settings: Settings
    enabled: list[EnabledPlugin] = []  # also those that do not load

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
    plugins: Sequence[str] = (),
    components: Iterable[Source] = (),
    components_of: Callable[[Plugin], Iterable[Source]] = lambda _: (),
) -> Config:
    """`plugins` are folders, as for --plugin-dir. `components` are skills and agents.

    `components_of` gives those of a plugin that the settings enable.
    """
    found, settings = read_layers(read, root, places)
    options = by_name(settings, "pluginConfigs", "user", "managed")
    configs = {name: setting.value for name, setting in options.items()}
    for folder in plugins:
        found.add(read_plugin(read, folder, configs))
    enabled = enabled_plugins(read, places, settings, plugins) if places.config else []
    components = list(components)
    for plugin in enabled:
        if not plugin.why_not:
            found.add(read_plugin(read, plugin.root, configs, plugin.id))
            components += components_of(Plugin(plugin.root, plugin.name, enabled_as=plugin.id))
    for source in components:
        found.add(read_front_matter(source))
    found = switched_off(found, settings)
    return Config(found.handlers, found.load_failures, settings, enabled)
