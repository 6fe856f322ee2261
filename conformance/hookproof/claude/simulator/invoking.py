"""Find the hooks that a skill or an agent brings into a session when it is invoked."""

import posixpath
from collections.abc import Iterator

from hookproof.claude.protocol.component_hooks import read_front_matter
from hookproof.claude.protocol.components import SKILL_FILE, ComponentFinder
from hookproof.claude.protocol.front_matter import front_matter
from hookproof.claude.protocol.handlers import Declared
from hookproof.claude.protocol.settings import Config
from hookproof.claude.protocol.sources import Layer, Source
from hookproof.claude.protocol.switches import switched_off


def hooks_of(
    finder: ComponentFinder, config: Config, folders: list[str], layer: Layer, name: str
) -> Declared:
    """`folders` are `.claude` folders. What a plugin brings is called NAME or PLUGIN:NAME."""
    for source in _components(finder, config, folders):
        if source.layer == layer and name in _names_of(source):
            found = read_front_matter(source)
            return Declared(switched_off(found, config.settings).handlers, found.load_failures)
    return Declared()


def _components(finder: ComponentFinder, config: Config, folders: list[str]) -> Iterator[Source]:
    for folder in folders:
        yield from finder.in_folder(folder)
    for loaded in config.plugins:
        if not loaded.failure:
            yield from finder.in_plugin(loaded)


def _names_of(source: Source) -> set[str]:
    given = str(front_matter(source.text).keys.get("name"))
    path = source.file.removesuffix(f"/{SKILL_FILE}").removesuffix(".md")
    names = {posixpath.basename(path), path.rpartition("/commands/")[2].replace("/", ":")}
    if source.layer == "agent":
        names = {given}
    if source.plugin:
        names.add(given)
        names |= {f"{source.plugin.name}:{name}" for name in names}
    return names
