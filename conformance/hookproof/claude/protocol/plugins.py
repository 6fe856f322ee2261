"""Load one plugin: its manifest, its hooks files, and what its marketplace says about it."""

import posixpath
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from hookproof.claude.protocol.documents import (
    HOOKS_FILE,
    MANIFEST,
    failures_in,
    hook_entries,
    parse_object,
    read_hooks_file,
)
from hookproof.claude.protocol.entry_hooks import with_the_entry
from hookproof.claude.protocol.handlers import Declared, LoadFailure, misplaced_hooks, read_hooks
from hookproof.claude.protocol.manifest_keys import MANIFEST_KEYS, NAME_AS_AN_ID
from hookproof.claude.protocol.marketplaces import MarketplaceEntry
from hookproof.claude.protocol.schema import Object, as_text
from hookproof.claude.protocol.sources import Plugin, Read, Source
from hookproof.util.json_spans import JsonPath

_FREE_FORM = ("metadata", "mcpServers", "lspServers")


class PluginFolder(Struct, frozen=True):
    """A plugin that is to be loaded."""

    root: str
    enabled_as: str | None = None  # NAME@MARKETPLACE, if the user's set-up loads it
    entry: MarketplaceEntry | None = None
    installed_with_it: frozenset[str] = frozenset()  # names that its marketplace can supply as dependencies


class Said(Struct, frozen=True):
    """A value in a manifest or an entry."""

    source: Source
    path: JsonPath
    value: Any


class LoadedPlugin(Struct, frozen=True):
    folder: PluginFolder
    plugin: Plugin
    descriptions: list[Said]  # its entry and its manifest, as far as it has them; the stronger first
    declared: Declared

    @property
    def failure(self) -> LoadFailure | None:
        """Why Claude Code loads nothing of it."""
        return self.declared.first("marketplace") or self.declared.first("plugin")

    @property
    def manifest(self) -> Source:
        """Its text is empty if there is none."""
        return self.descriptions[-1].source

    def said(self, key: str) -> Iterator[Said]:
        for description in self.descriptions:
            if key in description.value:
                yield Said(description.source, (*description.path, key), description.value[key])

    def paths(self, key: str) -> list[str] | None:
        """The files and folders that are listed under this key, if it is there."""
        values = [said.value for said in self.said(key)]
        listed = [item for value in values for item in (value if isinstance(value, list) else [value])]
        paths = [posixpath.normpath(item) for item in listed if isinstance(item, str)]
        return list(filter(_stays_inside, paths)) if values else None


def read_plugin(read: Read, folder: PluginFolder, configs: Object) -> LoadedPlugin:
    """A plugin needs no manifest. `configs` is `pluginConfigs`. Voiding its hooks is left to the caller."""
    file, entry = f"{folder.root}/{MANIFEST}", folder.entry
    written = read(file)
    unnamed = Source("plugin", file, written or "")
    manifest: Object = {}
    found = Declared()
    if written is not None:
        manifest, found = parse_object(unnamed, written.removeprefix("\ufeff"), "plugin")
    plugin = _identified(folder, manifest, configs)
    source = Source("plugin", file, written or "", plugin)

    if written is not None and not found.load_failures:
        found.load_failures += _manifest_failures(source, manifest, is_its_id=entry is None)
    found.add(misplaced_hooks(source, manifest, _FREE_FORM))
    found.add(_hooks(read, plugin, source, manifest))
    descriptions = [Said(source, (), manifest)]
    if entry:
        found = with_the_entry(read, found, plugin, entry, has_a_manifest=written is not None)
        descriptions.insert(0, Said(entry.source, entry.path, entry.keys))
    return LoadedPlugin(folder, plugin, descriptions, found)


def _identified(folder: PluginFolder, manifest: Object, configs: Object) -> Plugin:
    name = str(manifest.get("name", posixpath.basename(folder.root)))
    config = configs.get(folder.enabled_as or f"{name}@inline") or configs.get(name)
    values = config.get("options") if isinstance(config, dict) else None
    return Plugin(folder.root, name, _options(manifest.get("userConfig"), values), folder.enabled_as)


def _options(declared: Any, values: Any) -> tuple[tuple[str, str | None], ...]:
    """A manifest's `default` is only offered when the plugin is installed. It is no value."""
    options: dict[str, str | None] = dict.fromkeys(declared if isinstance(declared, dict) else ())
    for name, value in values.items() if isinstance(values, dict) else ():
        options[name] = ",".join(map(as_text, value if isinstance(value, list) else [value]))
    return tuple(options.items())


def _manifest_failures(source: Source, manifest: Object, is_its_id: bool) -> list[LoadFailure]:
    failures = failures_in("invalid-manifest", source, manifest, MANIFEST_KEYS, "plugin")
    if failures or not is_its_id:
        return failures
    return failures_in("invalid-manifest", source, manifest, {"name": NAME_AS_AN_ID}, "plugin")


def _hooks(read: Read, plugin: Plugin, source: Source, manifest: Object) -> Declared:
    """Each file loads once. One that the manifest names wrongly is still read, to tell what is lost."""
    found = Declared()
    files: dict[str, JsonPath] = {HOOKS_FILE: ()}
    for path, named in hook_entries(manifest.get("hooks"), ("hooks",)):
        if isinstance(named, dict):
            found.add(read_hooks(source, named, path))
        else:
            files.setdefault(posixpath.normpath(named), path)
    for name, path in files.items():
        written = read(f"{plugin.root}/{name}") if _stays_inside(name) else None
        if written is not None:
            found.add(read_hooks_file(read, Source("plugin", f"{plugin.root}/{name}", written, plugin)))
        elif path and name.endswith(".json"):
            cause = f"{name} is missing" if _stays_inside(name) else f"{name} is outside the plugin"
            found.load_failures.append(LoadFailure("missing-hooks-file", source, path, cause, "entry"))
    return found


def _stays_inside(normal_path: str) -> bool:
    return normal_path.partition("/")[0] not in ("..", "") and "\0" not in normal_path
