"""Where a folder keeps its hooks: settings, plugins, marketplaces, and files that the host never reads."""

import os
from collections.abc import Iterator
from pathlib import Path

from hookproof.claude.protocol.documents import HOOKS_FILE, MANIFEST, read_settings
from hookproof.claude.protocol.handlers import Declared, Handler, Problem, read_hooks
from hookproof.claude.protocol.schema import Object, parse_json
from hookproof.claude.protocol.settings import Config, load, local_components, read_local
from hookproof.claude.protocol.sources import Plugin, Source

MARKETPLACE = ".claude-plugin/marketplace.json"
LOOKED = (".claude/settings.json", ".claude/settings.local.json", ".claude/skills", ".claude/agents")
LOOKED += (MANIFEST, MARKETPLACE)  # type: ignore[assignment]
_STRAYS = (
    *(".claude/*.json*", ".claude/*.y*ml", ".claude/hooks/hook*.json", ".claude/hooks/settings*.json"),
    *(".claude.json", "claude/settings*.json", ".claude-code/*.json", ".Claude/settings.json"),
    *("settings.json", "hooks.json", HOOKS_FILE, "hooks/hook.json", "plugin.json"),
    *(".claude-plugin/hooks.json", ".claude-plugin/hooks/hooks.json"),
)
_SPARES = ("example", "sample", "template", "bak", "orig", "old", "dist", "disabled")


def _marketplace(root: Path) -> tuple[Source, list[tuple[int, Path, Object]]]:
    """Its entries that live in this folder."""
    source = Source("plugin", str(root / MARKETPLACE), read_local(str(root / MARKETPLACE)) or "{}")
    try:
        listing = parse_json(source.text.removeprefix("\ufeff"))
        base = listing.get("metadata", {}).get("pluginRoot", ".")
        entries = [
            (index, Path(os.path.normpath(root / ("." if place.startswith("./") else base) / place)), entry)
            for index, entry in enumerate(listing.get("plugins", ()))
            if isinstance(place := entry.get("source"), str)
        ]
    except (ValueError, AttributeError, TypeError):
        return source, []
    return source, [entry for entry in entries if entry[1].is_relative_to(root) and os.path.isdir(entry[1])]


def plugin_folders(root: Path) -> list[Path]:
    own = [root] if (root / MANIFEST).is_file() else []
    return list(dict.fromkeys([*own, *(folder for _, folder, _ in _marketplace(root)[1])]))


def load_folder(root: Path, user: bool) -> Config:
    plugins = [str(folder) for folder in plugin_folders(root)]
    home = str(Path.home()) if user else None
    components = [s for base in filter(None, (root, home)) for s in local_components(f"{base}/.claude")]
    for folder in plugins:
        components += local_components(folder, Plugin(folder, os.path.basename(folder)))
    config = load(read_local, str(root), home=home, plugins=plugins, components=components)
    found = Declared(config.handlers, config.problems)
    source, entries = _marketplace(root)
    for index, place, entry in entries:
        if isinstance(entry.get("hooks"), dict):
            own = Source("plugin", source.file, source.text, Plugin(str(place), str(entry.get("name"))))
            found.add(read_hooks(own, entry["hooks"], ("plugins", index, "hooks")))
    try:
        parse_json(source.text.removeprefix("\ufeff"))
    except ValueError as error:
        line = getattr(error, "lineno", 1)
        found.problems.append(Problem("invalid-syntax", source, (), f"not valid JSON: {error}", "file", line))
    return Config(found.handlers, found.problems, config.settings)


def _script_names(handlers: list[Handler]) -> set[str]:
    return {os.path.basename(one.name).replace('"', "") for one in handlers}


def unread_files(root: Path, config: Config) -> Iterator[tuple[Source, bool]]:
    """Files with hooks that the host never opens, and whether they seem meant for it."""
    read = {one.file for one in config.handlers} | {source.file for source, _ in config.settings}
    live = _script_names(config.handlers)
    plugins = plugin_folders(root)
    for folder in dict.fromkeys([root, *plugins]):
        for path in sorted({path for pattern in _STRAYS for path in folder.glob(pattern)}):
            if str(path) in read or any(word in path.name for word in _SPARES):
                continue
            source = Source("project", str(path), read_local(str(path)) or "")
            declared = _script_names(read_settings(source)[0].handlers)
            if declared - live or (path.suffix in (".yaml", ".yml") and "PreToolUse:" in source.text):
                is_ours = ".claude" in str(path.relative_to(folder)) or not config.handlers
                yield source, is_ours and not declared & live
