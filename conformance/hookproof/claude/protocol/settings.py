"""The hooks of a session: every layer's, added up, less those that a setting switches off."""

from collections.abc import Iterable, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from hookproof.claude.protocol.documents import Read, read_front_matter, read_plugin, read_settings
from hookproof.claude.protocol.handlers import Declared, Handler, LoadFailure
from hookproof.claude.protocol.schema import Object, as_text
from hookproof.claude.protocol.sources import Layer, Source

HOOKS_FOLDER = ".claude/hooks"  # where a project keeps its scripts, by custom


class Config(Struct, frozen=True):
    handlers: list[Handler]  # the dead ones too
    load_failures: list[LoadFailure]
    settings: list[tuple[Source, Object]]  # of the files that load, the weakest first

    def merged(self, *path: str) -> list[Any]:
        """The items of the lists at this path, from all layers."""
        found: list[Any] = [keys for _, keys in self.settings]
        for key in path:
            found = [holder[key] for holder in found if key in holder]
        return [item for items in found for item in items]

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
    home: str | None = None,
    managed: str | None = None,
    plugins: Sequence[str] = (),
    components: Iterable[Source] = (),
) -> Config:
    """Load from these folders. One that is None is left out. `components` are skills and agents."""
    files: list[tuple[Layer, str | None, str]] = [
        ("user", home, ".claude/settings.json"),
        ("project", root, ".claude/settings.json"),
        ("local", root, ".claude/settings.local.json"),
        ("managed", managed, "managed-settings.json"),
    ]
    found, settings = Declared(), []
    for layer, folder, name in files:
        if folder is not None and (text := read(f"{folder}/{name}")) is not None:
            source = Source(layer, f"{folder}/{name}", text)
            declared, keys = read_settings(source)
            found.add(declared)
            settings.append((source, keys))
    configs: Object = {}
    for source, keys in settings:
        configs |= keys.get("pluginConfigs", {}) if source.layer in ("user", "managed") else {}
    for plugin in plugins:
        found.add(read_plugin(read, plugin, configs))
    for source in components:
        found.add(read_front_matter(source))
    if switch := _switched_off(settings):
        spares_managed = switch.source.layer != "managed" or switch.path != ("disableAllHooks",)
        found.load_failures.append(switch)
        found.handlers = [
            one if spares_managed and one.layer == "managed" else replace(one, dead=one.dead or switch)
            for one in found.handlers
        ]
    return Config(found.handlers, found.load_failures, settings)


def _switched_off(settings: list[tuple[Source, Object]]) -> LoadFailure | None:
    for source, keys in reversed(settings):
        if keys.get("disableAllHooks"):
            return LoadFailure(
                "hooks-disabled", source, ("disableAllHooks",), "it switches hooks off", "others"
            )
        if source.layer == "managed" and keys.get("allowManagedHooksOnly"):
            cause = "only managed hooks run"
            return LoadFailure("hooks-disabled", source, ("allowManagedHooksOnly",), cause, "others")
        if "disableAllHooks" in keys and source.layer != "project":  # which cannot overrule the user
            break
    return None
