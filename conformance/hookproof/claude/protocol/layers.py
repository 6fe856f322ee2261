"""The settings files of a session, and which of them has the last word."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from hookproof.claude.protocol.documents import read_settings
from hookproof.claude.protocol.handlers import Declared
from hookproof.claude.protocol.schema import Object
from hookproof.claude.protocol.session_places import Places
from hookproof.claude.protocol.sources import Layer, Read, Source

SHARED_SETTINGS = ".claude/settings.json"
LOCAL_SETTINGS = ".claude/settings.local.json"

# Each file with its keys, the weakest first. A file that Claude Code drops has none.
Settings = list[tuple[Source, Object]]


class Setting(Struct, frozen=True):
    source: Source
    value: object


def read_layers(read: Read, root: str | None, places: Places) -> tuple[Declared, Settings]:
    found = Declared()
    settings: Settings = []
    for file, layer in _files(root, places).items():
        if (text := read(file)) is not None:
            source = Source(layer, file, text)
            declared, keys = read_settings(source)
            found.add(_as_policy(declared) if layer == "managed" else declared)
            settings.append((source, keys))
    return found, settings


def _files(root: str | None, places: Places) -> dict[str, Layer]:
    """In the home folder, the project's settings are the user's."""
    files: dict[str, Layer] = {}
    if places.config:
        files[f"{places.config}/settings.json"] = "user"
    if root:
        files.setdefault(f"{root}/{SHARED_SETTINGS}", "project")
        files[f"{root}/{LOCAL_SETTINGS}"] = "local"
    if places.checkout not in (None, places.start):
        files[f"{places.checkout}/{LOCAL_SETTINGS}"] = "local"
    return files | dict.fromkeys(places.managed_files, "managed")


def _as_policy(declared: Declared) -> Declared:
    """Claude Code would rather not start than run without a policy."""
    failures = [
        replace(one, effect="session") if one.effect == "file" else one for one in declared.load_failures
    ]
    return Declared(declared.handlers, failures)


def said(settings: Settings, key: str, *layers: Layer) -> Iterator[Setting]:
    """What these layers, or all, say about the key. The strongest comes first."""
    for source, keys in reversed(settings):
        if keys.get(key) is not None and (not layers or source.layer in layers):
            yield Setting(source, keys[key])


def by_name(settings: Settings, key: str, *layers: Layer) -> dict[str, Setting]:
    """The members of an object that the layers merge, each from the strongest that has it."""
    members: dict[str, Setting] = {}
    for setting in reversed(list(said(settings, key, *layers))):
        if isinstance(setting.value, dict):
            members |= {name: Setting(setting.source, value) for name, value in setting.value.items()}
    return members
