"""Say which settings and plugins apply to a session that starts in a folder, and which do not."""

import os
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from hookproof.check.layout import Folder
from hookproof.claude.protocol.handlers import FUNCTION
from hookproof.claude.protocol.layers import LOCAL_SETTINGS, SHARED_SETTINGS, by_name
from hookproof.claude.protocol.sources import Layer
from hookproof.util.text import count, some


class SettingsFile(Struct, frozen=True):
    file: str
    layer: Layer
    why_not: str | None = None  # Claude Code reads it


def settings_files(folder: Folder) -> list[SettingsFile]:
    """Those that are read, the weakest first, and then those of the folders above that are not."""
    read = {source.file: source.layer for source, _ in folder.config.settings}
    found = [SettingsFile(file, layer) for file, layer in read.items()]
    names: dict[str, Layer] = {SHARED_SETTINGS: "project", LOCAL_SETTINGS: "local"}
    for above in _folders_above(folder):
        for name, layer in names.items():
            if os.path.isfile(above / name) and str(above / name) not in read:
                why_not = f"Claude Code reads it only when it starts in `{shown(above, folder.root)}`"
                found.append(SettingsFile(str(above / name), layer, why_not))
    return found


def _folders_above(folder: Folder) -> Iterator[Path]:
    """Up to the top of the repository. No session starts in a plugin."""
    below, home = folder.root, Path.home().resolve()
    for above in () if folder.plugins else folder.root.parents:
        if above == home or os.path.lexists(below / ".git"):
            return
        yield above
        below = above


def notes(folder: Folder, on_the_real_cli: bool = False) -> Iterator[str]:
    """What a reader would not expect to be taken in, or to be left out."""
    for one in settings_files(folder):
        name = shown(Path(one.file), folder.root)
        if one.why_not:
            yield f"{name} does not apply here: {one.why_not}."
        elif one.layer == "local" and not Path(one.file).is_relative_to(folder.root):
            yield f"{name} applies here: Claude Code reads it anywhere in the repository."
    functions = {one.name for one in folder.config.handlers if one.type == FUNCTION and not one.dead}
    if functions and not on_the_real_cli:
        yield (
            f"The simulator cannot run function hooks ({some(sorted(functions))}). "
            "`fire` and `test` judge them with --claude."
        )
    if not folder.places.config:
        wishes = by_name(folder.config.settings, "enabledPlugins")
        if ids := [plugin_id for plugin_id, wish in wishes.items() if wish.value is True]:
            yield f"The settings enable {count(len(ids), 'plugin')}, whose hooks --user adds: {some(ids)}."
    else:
        yield f"--user adds {', '.join(included(folder)) or 'no settings, policy or plugin'}."


def included(folder: Folder) -> list[str]:
    """What --user has added."""
    layers = {source.layer for source, _ in folder.config.settings}
    found = ["user settings"] if "user" in layers else []
    found += ["managed policy"] if "managed" in layers else []
    return found + [f"plugin {plugin.id}" for plugin in folder.config.enabled if not plugin.why_not]


def shown(path: Path, root: Path) -> str:
    """From the root, if it is inside the root or belongs to a folder above it."""
    owner = path.parents[1] if path.parent.name == ".claude" else path
    is_near = path.is_relative_to(root) or (root.is_relative_to(owner) and owner != Path.home())
    return os.path.relpath(path, root) if is_near else str(path)
