"""Read one file that can declare hooks: settings, a plugin's files, or front matter."""

import contextlib
import posixpath
from collections.abc import Iterator
from functools import lru_cache
from typing import Annotated, Any

from msgspec import Meta

from hookproof.claude.protocol.front_matter import front_matter_hooks
from hookproof.claude.protocol.handlers import (
    Declared,
    Effect,
    Kind,
    LoadFailure,
    misplaced_hooks,
    read_hooks,
)
from hookproof.claude.protocol.schema import Object, Schema, as_text, faults, parse_json
from hookproof.claude.protocol.settings_keys import SETTINGS_KEYS
from hookproof.claude.protocol.sources import Plugin, Read, Source
from hookproof.util.errors import HookproofError
from hookproof.util.json_spans import JsonPath, without_extras

MANIFEST = ".claude-plugin/plugin.json"
HOOKS_FILE = "hooks/hooks.json"
_MOST_ALIASES = 20  # each can multiply the size of the value
_MANIFEST_KEYS: Schema = {
    "name!": Annotated[str, Meta(pattern="^[^ ]+$")],
    "version": str,
    "hooks": str | Object | list[str | Object],
}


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


def read_plugin(
    read: Read, root: str, configs: Object | None = None, enabled_as: str | None = None
) -> Declared:
    """The hooks of the plugin in this folder, which needs no manifest. `configs` is `pluginConfigs`."""
    file = f"{root}/{MANIFEST}"
    text = read(file)
    plugin = Plugin(root, posixpath.basename(root), enabled_as=enabled_as)
    manifest: Object = {}
    found = Declared()
    if text is not None:
        manifest, found = _parse(Source("plugin", file, text, plugin), text.removeprefix("\ufeff"), "plugin")
        name = str(manifest.get("name", plugin.name))
        config = (configs or {}).get(enabled_as or f"{name}@inline") or (configs or {}).get(name, {})
        plugin = Plugin(root, name, _options(manifest.get("userConfig"), config.get("options")), enabled_as)
    source = Source("plugin", file, text or "", plugin)
    if text is not None and not found.load_failures:
        found.load_failures += _load_failures("invalid-manifest", source, manifest, _MANIFEST_KEYS, "plugin")
    files: dict[str, JsonPath] = {HOOKS_FILE: ()}
    for path, entry in _hook_entries(manifest.get("hooks")):
        if isinstance(entry, dict):
            found.add(read_hooks(source, entry, path))
        elif entry.startswith("./") and entry.endswith(".json"):
            files.setdefault(posixpath.normpath(entry), path)
        else:
            cause = 'a path must start with "./" and end with ".json"'
            found.load_failures.append(LoadFailure("invalid-manifest", source, path, cause, "plugin"))
    for name, path in files.items():
        if (hooks := read(f"{root}/{name}")) is not None:
            found.add(_with_its_module(read, Source("plugin", f"{root}/{name}", hooks, plugin)))
        elif path:
            found.load_failures.append(
                LoadFailure("missing-hooks-file", source, path, f"{name} is missing", "entry")
            )
    return found.voided_by(found.first("plugin"))


def read_front_matter(source: Source) -> Declared:
    """The hooks of a skill or an agent."""
    text = front_matter_hooks(source.text)
    if not text:
        return Declared()
    import yaml

    try:
        if sum(isinstance(token, yaml.AliasToken) for token in yaml.scan(text)) > _MOST_ALIASES:
            raise HookproofError(f"{source.file}: more than the limit of {_MOST_ALIASES} YAML aliases")
        keys = yaml.safe_load(text)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = f"the front matter is not YAML: {getattr(error, 'problem', error)}"
        return Declared(
            [], [LoadFailure("invalid-syntax", source, (), cause, "file", mark and mark.line + 1)]
        )
    if not isinstance(keys, dict) or keys.get("hooks") is None:
        return Declared()
    found = read_hooks(source, keys["hooks"])
    return found.voided_by(found.first("file"))


def _with_its_module(read: Read, source: Source) -> Declared:
    keys, declared = _read_hooks_file(source)
    found = Declared()
    found.add(declared)
    if "modules" in keys:
        from hookproof.claude.protocol.function_hooks import read_modules

        found.add(read_modules(read, source, keys["modules"]))
    return found.voided_by(found.first("file"))


@lru_cache(maxsize=256)
def _read_hooks_file(source: Source) -> tuple[Object, Declared]:
    return _read(source, source.text, {"description": str}, "plugin")


def _read(source: Source, text: str, schema: Schema, effect: Effect) -> tuple[Object, Declared]:
    keys, found = _parse(source, text, "file")
    found.load_failures += _load_failures("invalid-setting", source, keys, schema, effect)
    found.add(misplaced_hooks(source, keys))
    if "hooks" in keys:
        found.add(read_hooks(source, keys["hooks"]))
    return keys, found


def _parse(source: Source, text: str, effect: Effect) -> tuple[Object, Declared]:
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
    load_failures += _load_failures("invalid-syntax", source, value, {}, effect)
    return value if isinstance(value, dict) else {}, Declared([], load_failures)


def _load_failures(
    kind: Kind, source: Source, value: Any, schema: Schema, effect: Effect
) -> list[LoadFailure]:
    return [LoadFailure(kind, source, path, cause, effect) for path, cause in faults(value, schema)]


def _hook_entries(hooks: Any) -> Iterator[tuple[JsonPath, str | Object]]:
    entries: list[tuple[JsonPath, Any]] = [(("hooks",), hooks)]
    if isinstance(hooks, list):
        entries = [(("hooks", index), entry) for index, entry in enumerate(hooks)]
    return ((path, entry) for path, entry in entries if isinstance(entry, str | dict))


def _options(declared: Any, values: Any) -> tuple[tuple[str, str | None], ...]:
    """A manifest's `default` is only offered when the plugin is installed. It is no value."""
    given = values if isinstance(values, dict) else {}
    names = declared if isinstance(declared, dict) else ()
    return tuple((name, as_text(given[name]) if name in given else None) for name in names)
