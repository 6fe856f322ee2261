"""Read one file that can declare hooks: settings, or a plugin's hooks file."""

import contextlib
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from hookproof.claude.protocol.handlers import (
    Declared,
    Effect,
    Kind,
    LoadFailure,
    misplaced_hooks,
    read_hooks,
)
from hookproof.claude.protocol.schema import Object, Schema, faults, parse_json
from hookproof.claude.protocol.settings_keys import SETTINGS_KEYS
from hookproof.claude.protocol.sources import Read, Source
from hookproof.util.json_spans import JsonPath, without_extras

MANIFEST = ".claude-plugin/plugin.json"
HOOKS_FILE = "hooks/hooks.json"
_FREE_FORM_SETTINGS = (
    *("env", "mcpServers", "skillOverrides"),
    *("enabledPlugins", "pluginConfigs", "extraKnownMarketplaces"),
)


@lru_cache(maxsize=256)
def read_settings(source: Source) -> tuple[Declared, Object]:
    """The file's hooks, and its keys unless Claude Code drops it. The result is shared: leave it as it is."""
    text = source.text.replace("\ufeff", " ", 1) if source.text.startswith("\ufeff") else source.text
    # In a policy, Claude Code ignores a bad setting and enforces the rest.
    effect: Effect = "entry" if source.layer == "managed" else "file"
    keys, found = _read(source, text if text.strip() else "{}", SETTINGS_KEYS, effect)
    ignored = {one.path[0] for one in found.load_failures if one.kind == "invalid-setting"}
    keys = {key: value for key, value in keys.items() if key not in ignored}
    fatal = found.first("file")
    return found.voided_by(fatal), {} if fatal else keys


def read_hooks_file(read: Read, source: Source) -> Declared:
    """A plugin's, with the module that it names."""
    keys, declared = _read_hooks_file(source)
    found = Declared()
    found.add(declared)
    if "modules" in keys:
        from hookproof.claude.protocol.function_hooks import read_modules

        found.add(read_modules(read, source, keys["modules"]))
    return found.voided_by(found.first("file"))


@lru_cache(maxsize=256)
def _read_hooks_file(source: Source) -> tuple[Object, Declared]:
    return _read(source, source.text, {"description": str}, "file")


def _read(source: Source, text: str, schema: Schema, effect: Effect) -> tuple[Object, Declared]:
    keys, found = parse_object(source, text, "file")
    found.load_failures += failures_in("invalid-setting", source, keys, schema, effect)
    found.add(misplaced_hooks(source, keys, () if source.plugin else _FREE_FORM_SETTINGS))
    if "hooks" in keys:
        found.add(read_hooks(source, keys["hooks"]))
    return keys, found


def parse_object(source: Source, text: str, effect: Effect) -> tuple[Object, Declared]:
    """A broken file is still read as far as possible, to tell which handlers are lost."""
    value: Any = {}
    load_failures = []
    try:
        value = parse_json(text)
    except ValueError as error:
        cause = f"not valid JSON: {getattr(error, 'msg', error)}"
        with contextlib.suppress(ValueError):
            value = parse_json(without_extras(text.removeprefix("\ufeff")))
            cause = "not valid JSON: comments and trailing commas are not allowed"
        if text.startswith("\ufeff"):
            cause = "not valid JSON: it starts with a byte order mark"
        load_failures.append(
            LoadFailure("invalid-syntax", source, (), cause, effect, getattr(error, "lineno", 1))
        )
    load_failures += failures_in("invalid-syntax", source, value, {}, effect)
    return value if isinstance(value, dict) else {}, Declared([], load_failures)


def failures_in(
    kind: Kind, source: Source, value: Any, schema: Schema, effect: Effect, path: JsonPath = ()
) -> list[LoadFailure]:
    return [LoadFailure(kind, source, where, cause, effect) for where, cause in faults(value, schema, path)]


def hook_entries(hooks: Any, path: JsonPath) -> Iterator[tuple[JsonPath, str | Object]]:
    """The paths of files and the inline objects in the `hooks` of a manifest or a marketplace's entry."""
    entries: list[tuple[JsonPath, Any]] = [(path, hooks)]
    if isinstance(hooks, list):
        entries = [((*path, index), entry) for index, entry in enumerate(hooks)]
    return ((where, entry) for where, entry in entries if isinstance(entry, str | dict))
