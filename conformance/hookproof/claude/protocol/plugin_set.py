"""Load a session's plugins together: some are off until the user enables them, and some need others."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, groupby

from msgspec import Struct
from msgspec.structs import replace

from hookproof.claude.protocol.component_hooks import read_front_matter
from hookproof.claude.protocol.handlers import Declared, Handler, LoadFailure
from hookproof.claude.protocol.layers import Setting, Settings, by_name
from hookproof.claude.protocol.plugins import LoadedPlugin, PluginFolder, Said, read_plugin
from hookproof.claude.protocol.sources import Read, Source
from hookproof.util.json_spans import JsonPath


class _Dependency(Struct, frozen=True):
    name: str
    marketplace: str | None
    said: Said


def read_plugins(read: Read, folders: Iterable[PluginFolder], settings: Settings) -> list[LoadedPlugin]:
    options = by_name(settings, "pluginConfigs", "user", "managed")
    configs = {name: setting.value for name, setting in options.items()}
    wishes = by_name(settings, "enabledPlugins")
    plugins = [read_plugin(read, folder, configs) for folder in folders]
    for loaded in plugins:
        if not loaded.failure:
            loaded.declared.load_failures += _disabled(loaded, wishes)
    _note_missing_dependencies(plugins)
    return [replace(loaded, declared=loaded.declared.voided_by(loaded.failure)) for loaded in plugins]


def hooks_of_plugins(
    plugins: list[LoadedPlugin], components_of: Callable[[LoadedPlugin], Iterable[Source]]
) -> Declared:
    """Several entries of a marketplace may share a folder. Its handlers are then given once."""
    handlers: dict[tuple[str, JsonPath], list[Handler]] = {}
    failures: dict[tuple[str, JsonPath, str], LoadFailure] = {}
    for loaded in plugins:
        found = Declared()
        found.add(loaded.declared)
        for source in components_of(loaded):
            found.add(read_front_matter(source).voided_by(loaded.failure))
        for place, together in groupby(found.handlers, lambda handler: (handler.file, handler.path)):
            if place not in handlers or not loaded.failure:
                handlers[place] = list(together)  # a module has several
        failures |= {(one.file, one.path, one.cause): one for one in found.load_failures}
    return Declared(list(chain.from_iterable(handlers.values())), list(failures.values()))


def _disabled(loaded: LoadedPlugin, wishes: Mapping[str, Setting]) -> Iterator[LoadFailure]:
    if loaded.plugin.enabled_as:
        return
    wish = wishes.get(loaded.plugin.id)
    default = next(loaded.said("defaultEnabled"), None)
    if wish and wish.value is False:
        path = ("enabledPlugins", loaded.plugin.id)
        yield LoadFailure("plugin-disabled", wish.source, path, "it is false", "plugin")
    elif not wish and default and default.value is False:
        cause = "it is false, and no setting enables the plugin"
        yield LoadFailure("plugin-disabled", default.source, default.path, cause, "plugin")


def _note_missing_dependencies(plugins: list[LoadedPlugin]) -> None:
    """A plugin that is off for want of another takes with it those that need it."""
    working = {_name_of(loaded) for loaded in plugins if not loaded.failure}
    needed_by: dict[str, list[tuple[LoadedPlugin, _Dependency]]] = defaultdict(list)
    for loaded in plugins:
        for dependency in () if loaded.failure else _dependencies(loaded):
            if dependency.name not in loaded.folder.installed_with_it:
                needed_by[dependency.name].append((loaded, dependency))
    missing = [name for name in needed_by if name not in working]
    while missing:
        for loaded, dependency in needed_by.pop(missing.pop(), ()):
            loaded.declared.load_failures.append(_failure(dependency))
            missing.append(_name_of(loaded))


def _name_of(loaded: LoadedPlugin) -> str:
    return loaded.folder.entry.name if loaded.folder.entry else loaded.plugin.name


def _dependencies(loaded: LoadedPlugin) -> Iterator[_Dependency]:
    """Of a plugin whose keys are valid. Versions are not compared."""
    for listed in loaded.said("dependencies"):
        for index, value in enumerate(listed.value):
            said = Said(listed.source, (*listed.path, index), value)
            if isinstance(value, dict):
                yield _Dependency(value["name"], value.get("marketplace"), said)
            else:
                name, _, marketplace = value.partition("@^")[0].partition("@")
                yield _Dependency(name, marketplace or None, said)


def _failure(dependency: _Dependency) -> LoadFailure:
    said = dependency.said
    if dependency.marketplace:
        cause = f"it needs the plugin `{dependency.name}` from the marketplace `{dependency.marketplace}`"
        return LoadFailure("outside-dependency", said.source, said.path, cause, "plugin")
    cause = f"it needs the plugin `{dependency.name}`, which is not loaded with it"
    return LoadFailure("missing-dependency", said.source, said.path, cause, "plugin")
