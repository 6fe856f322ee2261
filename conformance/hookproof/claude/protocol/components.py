"""Where the skills, commands and agents of a `.claude` folder or a plugin are."""

from collections.abc import Iterator

from hookproof.claude.protocol.plugins import LoadedPlugin
from hookproof.claude.protocol.session_places import NamesIn
from hookproof.claude.protocol.sources import Layer, Plugin, Read, Source

SKILL_FILE = "SKILL.md"
_DEEPEST = 8  # links can lead in a circle


class ComponentFinder:
    def __init__(self, read: Read, names_in: NamesIn) -> None:
        self._read, self._names_in = read, names_in

    def in_folder(self, folder: str) -> Iterator[Source]:
        """Those of a project's or the user's `.claude`."""
        yield from self._sources("skill", self._skills(f"{folder}/skills"))
        yield from self._sources("skill", self.markdown("skill", f"{folder}/commands"))
        yield from self._sources("agent", self.markdown("agent", f"{folder}/agents"))

    def in_plugin(self, loaded: LoadedPlugin) -> Iterator[Source]:
        """A manifest's `skills` add to the usual folder. Its `commands` and `agents` replace theirs."""
        plugin = loaded.plugin
        files: dict[str, Layer] = dict.fromkeys(self._skills_of(loaded), "skill")
        kinds: dict[str, Layer] = {"commands": "skill", "agents": "agent"}
        for key, layer in kinds.items():
            paths = loaded.paths(key)
            for path in [key] if paths is None else paths:
                files |= dict.fromkeys(self.markdown(layer, _below(plugin.root, path)), layer)
        for file, layer in files.items():
            yield from self._sources(layer, [file], plugin)

    def markdown(self, layer: Layer, path: str, depth: int = 0) -> list[str]:
        """The file itself, or the files in the folder. In a skill's folder, the others are only material."""
        names = self._names_in(path)
        if not names:
            return [path] if path.endswith(".md") else []
        if layer == "skill" and SKILL_FILE in names:
            return [f"{path}/{SKILL_FILE}"]
        below = names if depth < _DEEPEST else []
        return [file for name in below for file in self.markdown(layer, f"{path}/{name}", depth + 1)]

    def _skills_of(self, loaded: LoadedPlugin) -> Iterator[str]:
        root, paths = loaded.plugin.root, loaded.paths("skills")
        if paths is None and "skills" not in self._names_in(root):
            yield f"{root}/{SKILL_FILE}"
        for path in ["skills", *(paths or ())]:
            folder = _below(root, path)
            is_a_skill = SKILL_FILE in self._names_in(folder)
            yield from [f"{folder}/{SKILL_FILE}"] if is_a_skill else self._skills(folder)

    def _skills(self, folder: str) -> list[str]:
        return [f"{folder}/{name}/{SKILL_FILE}" for name in self._names_in(folder)]

    def _sources(self, layer: Layer, files: list[str], plugin: Plugin | None = None) -> Iterator[Source]:
        for file in files:
            if (text := self._read(file)) is not None:
                yield Source(layer, file, text, plugin)


def _below(root: str, normal_path: str) -> str:
    return root if normal_path == "." else f"{root}/{normal_path}"
