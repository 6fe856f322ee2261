"""The plugins that a user's session loads without being told: installed ones, and those in `skills/`."""

import os
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from hookproof.claude.protocol.documents import MANIFEST
from hookproof.claude.protocol.layers import Setting, Settings, by_name, said
from hookproof.claude.protocol.marketplaces import MARKETPLACE
from hookproof.claude.protocol.schema import Object, parse_json
from hookproof.claude.protocol.session_places import PLUGIN_DIRS_VARIABLE, Places
from hookproof.claude.protocol.sources import Read, Source

INSTALLED_FILE = "installed_plugins.json"
MARKETPLACES_FILE = "known_marketplaces.json"
INLINE = "inline"  # stands for the marketplace of a plugin that is given by its folder
IN_SKILLS = "skills-dir"


class EnabledPlugin(Struct, frozen=True, kw_only=True):
    name: str
    marketplace: str
    enabled_in: Source | None = None  # None if it needs no setting
    root: str = ""
    # Of its marketplace: where it came from, where it is, and its file.
    origin: Object = {}
    location: str | None = None
    listing: str | None = None
    read_from: str | None = None  # the marketplace's folder, if it is loaded there and not from a copy
    why_not: str | None = None  # Claude Code loads it

    @property
    def id(self) -> str:
        return f"{self.name}@{self.marketplace}"


def enabled_plugins(
    read: Read, places: Places, settings: Settings, given: Sequence[str]
) -> list[EnabledPlugin]:
    """Of several with one name the first is loaded, and one whose folder is `given` stands in for all."""
    finder = _Finder(read, places, settings)
    replaced = {finder.in_folder(folder, INLINE).name for folder in given}
    first: dict[str, EnabledPlugin] = {}
    found = []
    for plugin in (*finder.inline(), *finder.installed(), *finder.in_skills()):
        if plugin.name in replaced:
            continue
        if not plugin.why_not and first.setdefault(plugin.name, plugin) is not plugin:
            plugin = replace(plugin, why_not=f"{first[plugin.name].id} has the same name")
        found.append(plugin)
    return found


class _Finder:
    def __init__(self, read: Read, places: Places, settings: Settings) -> None:
        self.read, self.places, self.settings = read, places, settings
        self.wishes = by_name(settings, "enabledPlugins")
        self._objects: dict[str, Object] = {}
        self._damage: dict[str, str] = {}  # by file

    def in_folder(self, folder: str, marketplace: str) -> EnabledPlugin:
        name = self._object(f"{folder}/{MANIFEST}").get("name", os.path.basename(folder))
        return EnabledPlugin(name=str(name), marketplace=marketplace, root=folder)

    def inline(self) -> Iterator[EnabledPlugin]:
        in_settings = by_name(self.settings, "env", "user", "managed").get(PLUGIN_DIRS_VARIABLE)
        folders = str(in_settings.value) if in_settings else self.places.plugin_dirs
        for folder in filter(os.path.isabs, folders.split(os.pathsep)):
            plugin = self.in_folder(os.path.normpath(folder), INLINE)
            if plugin.id not in self.wishes or self.wishes[plugin.id].value is True:
                yield plugin

    def installed(self) -> Iterator[EnabledPlugin]:
        for plugin_id, wish in self.wishes.items():
            name, _, marketplace = plugin_id.partition("@")
            if wish.value is True and marketplace not in (INLINE, IN_SKILLS, "builtin", "synced"):
                yield self._located(EnabledPlugin(name=name, marketplace=marketplace, enabled_in=wish.source))

    def _located(self, plugin: EnabledPlugin) -> EnabledPlugin:
        origin, location = self._marketplace(plugin.marketplace)
        if location is None:
            damage = self._damage.get(f"{self.places.plugins}/{MARKETPLACES_FILE}")
            return replace(plugin, why_not=damage or f"no marketplace `{plugin.marketplace}` was added")
        if not self._policy_allows(origin):
            return replace(plugin, why_not="managed policy does not allow its marketplace")
        listing_file = location if location.endswith(".json") else f"{location}/{MARKETPLACE}"
        listing = self._object(listing_file)
        entries = _objects_in(listing.get("plugins"))
        entry = next((one for one in entries if one.get("name") == plugin.name), None)
        if entry is None:
            return replace(plugin, why_not=self._damage.get(listing_file, f"{listing_file} does not list it"))
        plugin = replace(plugin, origin=origin, location=location, listing=listing_file)

        path = entry.get("source")
        if origin.get("source") in ("directory", "file") and isinstance(path, str):
            top = os.path.dirname(listing_file).removesuffix("/.claude-plugin")
            base = "." if path.startswith("./") else _member(listing, "metadata").get("pluginRoot", ".")
            return replace(plugin, root=os.path.normpath(f"{top}/{base}/{path}"), read_from=top)
        if copy := self._installed_copy(plugin.id):
            return replace(plugin, root=copy)
        damage = self._damage.get(f"{self.places.plugins}/{INSTALLED_FILE}")
        return replace(plugin, why_not=damage or "it is not installed for this project")

    def _marketplace(self, name: str) -> tuple[Object, str | None]:
        """Where it came from, and where it is. A folder that the user's settings name need not be added."""
        known = _member(self._object(f"{self.places.plugins}/{MARKETPLACES_FILE}"), name)
        if isinstance(location := known.get("installLocation"), str):
            return _member(known, "source"), location
        declared = by_name(self.settings, "extraKnownMarketplaces", "user", "managed").get(name)
        origin = _member(declared and declared.value, "source")
        is_local = origin.get("source") in ("directory", "file") and isinstance(origin.get("path"), str)
        return origin, origin["path"] if is_local else None

    def _installed_copy(self, plugin_id: str) -> str | None:
        """That of the first record which is for all projects, or for this one's repository."""
        records = _member(self._object(f"{self.places.plugins}/{INSTALLED_FILE}"), "plugins").get(plugin_id)
        for record in _objects_in(records if isinstance(records, list) else [records]):
            project, checkout = str(record.get("projectPath")), self.places.checkout
            is_here = project == self.places.start or (checkout and Path(project).is_relative_to(checkout))
            applies = is_here or record.get("scope") not in ("project", "local")
            if applies and isinstance(copy := record.get("installPath"), str):
                return copy
        return None

    def in_skills(self) -> Iterator[EnabledPlugin]:
        for folder in dict.fromkeys([*self.places.user_skills, *self.places.project_skills]):
            if self.read(f"{folder}/{MANIFEST}") is None:
                continue
            manifest = self._object(f"{folder}/{MANIFEST}")
            plugin = self.in_folder(folder, IN_SKILLS)
            wish = self.wishes.get(plugin.id)
            if not (wish.value is True if wish else manifest.get("defaultEnabled", True)):
                continue
            if not self._policy_allows({"source": IN_SKILLS}):
                plugin = replace(plugin, why_not="managed policy does not allow plugins in `skills/`")
            elif namesake := self._installed_namesake(plugin.name):
                plugin = replace(plugin, why_not=f"{namesake} has the same name")
            elif folder not in self.places.user_skills and not self._is_trusted():
                plugin = replace(plugin, why_not="you have not yet trusted this project in Claude Code")
            yield replace(plugin, enabled_in=wish.source if wish else None)

    def _installed_namesake(self, name: str) -> str | None:
        """It keeps the name even while it is switched off."""
        namesakes = (plugin_id for plugin_id in self.wishes if plugin_id.partition("@")[0] == name)
        return next(filter(self._installed_copy, namesakes), None)

    def _is_trusted(self) -> bool:
        projects = _member(self._object(str(self.places.state_file)), "projects")
        trusted = [path for path in projects if _member(projects, path).get("hasTrustDialogAccepted")]
        return any(
            Path(self.places.start).is_relative_to(path) or path == self.places.checkout for path in trusted
        )

    def _policy_allows(self, origin: Object) -> bool:
        blocked = _rules(said(self.settings, "blockedMarketplaces", "managed"))
        if any(_names(rule, origin) for rule in blocked or ()):
            return False
        allowed = _rules(said(self.settings, "strictKnownMarketplaces", "managed"))
        return allowed is None or any(_may_name(rule, origin) for rule in allowed)

    def _object(self, file: str) -> Object:
        """Claude Code takes a broken file of these kinds for an empty one."""
        if file not in self._objects:
            self._objects[file] = {}
            try:
                value = parse_json((self.read(file) or "{}").removeprefix("\ufeff"))
                self._objects[file] = value if isinstance(value, dict) else {}
            except ValueError:
                self._damage[file] = f"{file} is not valid JSON"
        return self._objects[file]


def _rules(settings: Iterator[Setting]) -> list[Object] | None:
    lists = [_objects_in(setting.value) for setting in settings]
    return [rule for rules in lists for rule in rules] if lists else None


def _names(rule: Object, origin: Object) -> bool:
    return all(fnmatchcase(str(origin.get(key)), str(value)) for key, value in rule.items())


def _may_name(rule: Object, origin: Object) -> bool:
    """A pattern is taken to fit: to try a hook that is off does less harm than to miss one that is on."""
    is_a_pattern = rule.get("source") in ("hostPattern", "pathPattern")
    return _names(rule, origin) or (is_a_pattern and origin.get("source") != IN_SKILLS)


def _member(value: Any, key: str) -> Object:
    member = value.get(key) if isinstance(value, dict) else None
    return member if isinstance(member, dict) else {}


def _objects_in(value: object) -> list[Object]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
