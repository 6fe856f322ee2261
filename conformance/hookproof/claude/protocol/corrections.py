"""Where the real Claude Code and the simulator differ on whether a plugin loads, the real one is right."""

from collections.abc import Mapping

from msgspec.structs import replace

from hookproof.claude.protocol.handlers import Declared, Handler, LoadFailure
from hookproof.claude.protocol.plugins import LoadedPlugin
from hookproof.claude.protocol.settings import Config

# By a plugin's folder: why Claude Code refused it, or None if it loaded one that the simulator refuses.
Corrections = Mapping[str, str | None]


def corrected(config: Config, corrections: Corrections) -> Config:
    found = Declared(config.handlers, config.load_failures)
    for loaded in config.plugins:
        if loaded.plugin.root in corrections:
            cause = corrections[loaded.plugin.root]
            found = _revived(found, loaded) if cause is None else _refused(found, loaded, cause)
    return replace(config, handlers=found.handlers, load_failures=found.load_failures)


def _refused(found: Declared, loaded: LoadedPlugin, cause: str) -> Declared:
    failure = LoadFailure("refused-plugin", loaded.manifest, (), f"Claude Code says: {cause}", "plugin")
    handlers = [
        replace(one, dead=failure) if _is_of(one, loaded) and one.can_run else one for one in found.handlers
    ]
    return Declared(handlers, [*found.load_failures, failure])


def _revived(found: Declared, loaded: LoadedPlugin) -> Declared:
    """What its marketplace says against it stands, since the plugin may have been loaded without that."""
    listing = loaded.folder.entry.source.file if loaded.folder.entry else None
    wrong = {one for one in loaded.declared.load_failures if one.effect == "plugin" and one.file != listing}
    standing = [one for one in found.load_failures if one not in wrong]
    left = Declared([], [one for one in loaded.declared.load_failures if one not in wrong])
    failure = left.first("marketplace") or left.first("plugin")
    handlers = [replace(one, dead=failure) if one.dead in wrong else one for one in found.handlers]
    return Declared(handlers, standing)


def _is_of(handler: Handler, loaded: LoadedPlugin) -> bool:
    return handler.plugin is not None and handler.plugin.root == loaded.plugin.root
