"""Where the skills and agents of a `.claude` folder or a plugin are."""

from collections.abc import Iterator
from pathlib import Path

from hookproof.claude.protocol.local_files import read_local
from hookproof.claude.protocol.sources import Layer, Plugin, Source

_COMPONENTS: dict[str, Layer] = {
    "skills/*/SKILL.md": "skill",
    "commands/**/*.md": "skill",
    "agents/**/*.md": "agent",
}


def local_components(folder: str, plugin: Plugin | None = None) -> Iterator[Source]:
    """The skills and agents in a `.claude` folder or a plugin. Claude Code ignores a plugin agent's hooks."""
    for pattern, layer in _COMPONENTS.items():
        for path in sorted(Path(folder).glob(pattern)):
            if not (plugin and layer == "agent") and (text := read_local(str(path))) is not None:
                yield Source(layer, str(path), text, plugin)
