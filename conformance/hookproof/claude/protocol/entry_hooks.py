"""What a marketplace's entry does to the hooks of its plugin."""

import posixpath
from collections.abc import Iterator

from msgspec.structs import replace

from hookproof.claude.protocol.documents import hook_entries, read_hooks_file
from hookproof.claude.protocol.events import event_named
from hookproof.claude.protocol.handlers import Declared, Effect, LoadFailure, read_hooks
from hookproof.claude.protocol.marketplaces import MarketplaceEntry, entry_failure
from hookproof.claude.protocol.schema import Object
from hookproof.claude.protocol.sources import Plugin, Read, Source
from hookproof.util.json_spans import JsonPath

_COMPONENT_KEYS = ("commands", "agents", "skills", "hooks", "outputStyles", "themes")


def with_the_entry(
    read: Read, own: Declared, plugin: Plugin, entry: MarketplaceEntry, has_a_manifest: bool
) -> Declared:
    """`own` are the hooks in the plugin's files."""
    source = replace(entry.source, plugin=plugin)
    found = Declared([], list(entry.load_failures))
    if has_a_manifest:
        found.load_failures += _conflicts(entry)
    if isinstance(entry.keys.get("hooks"), dict):
        inline = _inline(source, entry.keys["hooks"], (*entry.path, "hooks"))
        found.add(_replaced(own, inline, source, entry, has_a_manifest))
        found.add(inline)
    else:
        found.add(own)
        found.add(_ignored(read, own, source, plugin, entry))
    return found


def _conflicts(entry: MarketplaceEntry) -> Iterator[LoadFailure]:
    if entry.keys.get("strict") is not False:
        return
    experimental = entry.keys.get("experimental")
    has_themes = isinstance(experimental, dict) and "themes" in experimental
    for key in entry.keys:
        if key in _COMPONENT_KEYS or (key == "experimental" and has_themes):
            cause = f"it is false, and the entry has `{key}`, so the plugin may have no plugin.json"
            yield entry_failure(entry, "strict", cause)
            return


def _inline(source: Source, hooks: Object, path: JsonPath) -> Declared:
    """In an entry, any fault in the hooks is fatal."""
    found = read_hooks(source, hooks, path)
    fatal = {
        failure: replace(failure, effect="plugin")
        for failure in found.load_failures
        if failure.kind != "unsupported-type"
    }
    handlers = [replace(one, dead=one.dead and fatal.get(one.dead, one.dead)) for one in found.handlers]
    return Declared(handlers, [fatal.get(failure, failure) for failure in found.load_failures])


def _replaced(
    own: Declared, inline: Declared, source: Source, entry: MarketplaceEntry, has_a_manifest: bool
) -> Declared:
    """The entry's hooks are not added to the plugin's."""
    scope = "for the same events" if has_a_manifest else "altogether, since it has no plugin.json"
    cause = f"these take the place of the plugin's own hooks {scope}"
    failure = LoadFailure("replaced-hooks", source, (*entry.path, "hooks"), cause, "others")
    found = Declared([], list(own.load_failures))
    for handler in own.handlers:
        is_replaced = not has_a_manifest or handler.event in entry.keys["hooks"]
        found.handlers.append(replace(handler, dead=handler.dead or failure) if is_replaced else handler)
    if any(handler.dead is failure for handler in found.handlers):
        found.load_failures.append(failure)
    return found


def _ignored(read: Read, own: Declared, source: Source, plugin: Plugin, entry: MarketplaceEntry) -> Declared:
    """A path, or an array, which Claude Code accepts and then does not load."""
    loaded = {handler.file for handler in own.handlers}
    found = Declared()
    for path, named in hook_entries(entry.keys.get("hooks"), (*entry.path, "hooks")):
        effect: Effect = "entry"
        if isinstance(named, dict):
            inline = _inline(source, named, path)
            found.load_failures += inline.load_failures
            lost = inline.handlers
            if any(event_named(handler.event).guards for handler in lost):
                effect = "plugin"
        else:
            file = posixpath.normpath(f"{plugin.root}/{named}")
            written = None if file in loaded else read(file)
            lost = read_hooks_file(read, Source("plugin", file, written, plugin)).handlers if written else []
        if lost:
            cause = "an entry's hooks count only as one inline object"
            failure = LoadFailure("ignored-hooks", source, path, cause, effect)
            found.add(Declared(lost, [failure]).voided_by(failure))
    return found
