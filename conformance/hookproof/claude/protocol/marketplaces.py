"""Read a marketplace: where its plugins are, and which of them Claude Code refuses to install."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from hookproof.claude.protocol.documents import failures_in, parse_object
from hookproof.claude.protocol.handlers import LoadFailure
from hookproof.claude.protocol.manifest_keys import PLAIN_NAME, PLUGIN_KEYS, SOME_TEXT
from hookproof.claude.protocol.schema import Object, Schema
from hookproof.claude.protocol.shapes import refined, text
from hookproof.claude.protocol.sources import Read, Source
from hookproof.util.json_spans import JsonPath
from hookproof.util.lazy_pattern import lazy_pattern

MARKETPLACE = ".claude-plugin/marketplace.json"

# Only Anthropic's own repositories may have these names.
_RESERVED_NAMES = (
    *("claude-code-marketplace", "claude-code-plugins", "claude-community", "claude-plugins-community"),
    *("claude-plugins-official", "anthropic-marketplace", "anthropic-plugins"),
    *("agent-skills", "anthropic-agent-skills"),
    *("knowledge-work-plugins", "life-sciences", "claude-for-legal", "claude-for-financial-services"),
    *("financial-services-plugins", "first-party-plugins", "healthcare"),
)
_INTERNAL_NAMES = ("inline", "builtin", "skills-dir", "synced")
_LOOKS_OFFICIAL = lazy_pattern(
    r"^(claude|anthropic)[._-]*(plugins|marketplace)|official[._-]*(claude|anthropic)"
    r"|(claude|anthropic)[._-]*official"
)


def _name_objections(name: str) -> Iterator[str]:
    name = name.lower()
    if ".." in name or name in _INTERNAL_NAMES:
        yield "a marketplace cannot have this name"
    elif _LOOKS_OFFICIAL.search(name) and name not in _RESERVED_NAMES:
        yield "the name could pass for one of Anthropic's own"


_NAME = text(PLAIN_NAME, "a name of letters, digits, `.`, `_` and `-`")
_PERSON: Schema = {"name!": SOME_TEXT, "email": str, "url": str}
_MARKETPLACE_KEYS: Schema = {
    "name!": refined(_NAME, _name_objections),
    "owner!": _PERSON,
    "plugins!": list,
    "metadata": dict.fromkeys(("pluginRoot", "version", "description"), str),
    "forceRemoveDeletedPlugins": bool,
    "allowCrossMarketplaceDependenciesOn": list[str],
    **dict.fromkeys(("$schema", "version", "description"), str),
}
# Unlike in a manifest, the keys that only describe the plugin must be right too.
_ENTRY_KEYS: Schema = {
    "name!": _NAME,
    "source!": str | Object,
    **PLUGIN_KEYS,
    "strict": bool,
    "author": _PERSON,
    "homepage": text(r"\s*[A-Za-z][A-Za-z0-9+.-]*:.+", "a URL"),
    "headers": dict[str, str],
    **dict.fromkeys(("keywords", "tags"), list[str]),
    **dict.fromkeys(("$schema", "displayName", "description", "repository"), str),
    **dict.fromkeys(("license", "category", "headersHelper"), str),
}


class MarketplaceEntry(Struct, frozen=True):
    """One plugin of a marketplace."""

    source: Source
    path: JsonPath
    keys: Object
    folder: str | None  # None if it is fetched from elsewhere. In a faulty entry, the one that was meant
    load_failures: list[LoadFailure]  # its own, or else the whole marketplace's

    @property
    def name(self) -> str:
        return str(self.keys.get("name"))


class Marketplace(Struct, frozen=True):
    source: Source = Source("plugin", "", "")
    keys: Object = {}
    entries: list[MarketplaceEntry] = []
    load_failures: list[LoadFailure] = []  # those that drop it whole

    def entry(self, name: str) -> MarketplaceEntry | None:
        return next((entry for entry in self.entries if entry.name == name), None)

    def misused_name(self) -> list[LoadFailure]:
        """Claude Code goes by where it was fetched from. The files show only who owns it."""
        if self.keys.get("name") not in _RESERVED_NAMES or "anthropic" in str(self.keys.get("owner")).lower():
            return []
        cause = "the name is reserved for Anthropic"
        return [LoadFailure("invalid-marketplace", self.source, ("name",), cause, "marketplace")]


def read_marketplace(read: Read, file: str) -> Marketplace:
    written = read(file)
    if written is None:
        return Marketplace()
    source = Source("plugin", file, written)
    keys, found = parse_object(source, written.removeprefix("\ufeff"), "marketplace")
    failures = found.load_failures
    if not failures:
        failures = failures_in("invalid-marketplace", source, keys, _MARKETPLACE_KEYS, "marketplace")

    top = posixpath.dirname(file).removesuffix("/.claude-plugin")
    plugin_root = _member(keys.get("metadata"), "pluginRoot")
    listed = keys["plugins"] if isinstance(keys.get("plugins"), list) else []
    entries, names = [], set()
    for index, entry_keys in enumerate(listed):
        if isinstance(entry_keys, dict):
            entry = _entry(source, ("plugins", index), entry_keys, top, plugin_root)
            if entry.name in names:
                entry.load_failures.append(entry_failure(entry, "name", "an earlier entry has this name"))
            if failures:
                entry.load_failures[:0] = failures
            names.add(entry.name)
            entries.append(entry)
    return Marketplace(source, keys, entries, failures)


def entry_failure(entry: MarketplaceEntry, key: str, cause: str) -> LoadFailure:
    return LoadFailure("invalid-marketplace", entry.source, (*entry.path, key), cause, "plugin")


def _entry(
    source: Source, path: JsonPath, keys: Object, top: str, plugin_root: str | None
) -> MarketplaceEntry:
    failures = failures_in("invalid-marketplace", source, keys, _ENTRY_KEYS, "plugin", path)
    folder, cause = _located(keys.get("source"), plugin_root)
    entry = MarketplaceEntry(
        source, path, keys, folder and posixpath.normpath(posixpath.join(top, folder)), failures
    )
    if cause:
        failures.append(entry_failure(entry, "source", cause))
    return entry


def _located(origin: Any, plugin_root: str | None) -> tuple[str | None, str | None]:
    """The plugin's folder in the marketplace, and why Claude Code does not accept this way of naming it."""
    wanted = 'a folder of the marketplace is a string that starts with "./"'
    if not isinstance(origin, str):
        is_remote = _member(origin, "source") == "git-subdir"
        folder = None if is_remote else _member(origin, "path")
        is_meant_as_a_folder = folder and _member(origin, "source") not in ("github", "url")
        return (folder, wanted) if is_meant_as_a_folder else (None, None)
    folder = origin
    if origin != "." and not origin.startswith("./"):
        if not plugin_root or not re.fullmatch("[^/]+", origin):
            return origin or ".", wanted
        folder = f"{plugin_root}/{origin}"
    if ".." in folder.split("/"):
        return folder, 'the path may not have a ".."'
    return folder, None


def _member(value: Any, key: str) -> str | None:
    member = value.get(key) if isinstance(value, dict) else None
    return member if isinstance(member, str) else None
