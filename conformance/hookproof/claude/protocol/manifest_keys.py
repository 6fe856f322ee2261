"""What Claude Code demands of a plugin's manifest. One fault in any of these keys drops the whole plugin."""

import unicodedata
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from msgspec import Meta

from hookproof.claude.protocol.schema import Faults, Object, Schema, Shape, faults
from hookproof.claude.protocol.shapes import closed, either, list_of, map_of, one_or_more, refined, text
from hookproof.util.json_spans import JsonPath

PLAIN_NAME = r"[A-Za-z0-9][A-Za-z0-9._-]*"
SOME_TEXT = text(".+", "a string that is not empty")
JSON_FILE = text(r"\./.*\.json", 'a path that starts with "./" and ends with ".json"')
_PATH = text(r"\./.*", 'a path that starts with "./"')
_PATHS = one_or_more(_PATH)
_POSITIVE_WHOLE = Annotated[float, Meta(gt=0, multiple_of=1)]


def _name_objections(name: str) -> Iterator[str]:
    if any(character.isspace() or unicodedata.category(character) in ("Cc", "Cf") for character in name):
        yield "a name may have no blanks and no invisible characters"


NAME = refined(SOME_TEXT, _name_objections)
# Where no marketplace names the plugin, the manifest's name becomes its id.
NAME_AS_AN_ID = text(r"[^@:/\\]*", "a name without `@`, `:`, `/` and `\\`")

_DEPENDENCY_NAME = text(PLAIN_NAME, "a name")
_DEPENDENCY = either(
    {
        str: text(rf"{PLAIN_NAME}(@{PLAIN_NAME})?(@\^[^@]*)?", "a plugin, as NAME or NAME@MARKETPLACE"),
        dict: {"name!": _DEPENDENCY_NAME, "marketplace": _DEPENDENCY_NAME},
    }
)


def _command_objections(command: Object) -> Iterator[str]:
    if bool(command.get("source")) == bool(command.get("content")):
        yield "it needs either `source` or `content`"


_COMMAND_KEYS: Schema = {
    "source": _PATH,
    "allowedTools": list[str],
    **dict.fromkeys(("content", "description", "argumentHint", "model"), str),
}
_COMMAND = refined(_COMMAND_KEYS, _command_objections)


def _option_objections(option: Object) -> Iterator[str]:
    choices = option.get("options")
    if choices is None:
        return
    if option["type"] != "string" or option.get("multiple") or option.get("sensitive"):
        yield "`options` is only for a single string that is not sensitive"
    elif not choices or len({choice.lower() for choice in choices}) < len(choices):
        yield "`options` needs values that differ in more than their case"
    elif "default" in option and option["default"] not in choices:
        yield "`default` is not among the `options`"
    elif "default" not in option and not option.get("required"):
        yield "with `options` it needs a `default`, or `required`"


_OPTION_KEYS: Schema = {
    "type!": Literal["string", "number", "boolean", "directory", "file"],
    "title!": str,
    "description!": str,
    "default": str | float | bool | list[str],
    "options": list_of(text(r"\S(.{0,62}\S)?", "1 to 64 characters, with no blank at either end")),
    **dict.fromkeys(("required", "sensitive", "multiple"), bool),
    **dict.fromkeys(("min", "max"), float),
}
_OPTION = refined(closed(_OPTION_KEYS), _option_objections)
_OPTION_NAME = text("[A-Za-z_][A-Za-z0-9_]*", "a name of letters, digits and `_`")

_ANY_SERVER: Schema = {"timeout": _POSITIVE_WHOLE, "alwaysLoad": bool}
_REMOTE_SERVER: Schema = {"url!": str, "headers": dict[str, str], "headersHelper": str, **_ANY_SERVER}
_HTTP_SERVER: Schema = {
    **_REMOTE_SERVER,
    "oauth": {"clientId": str, "callbackPort": _POSITIVE_WHOLE, "scopes": SOME_TEXT},
}
_SERVERS_BY_TYPE: dict[str, Schema] = {
    "stdio": {"command!": SOME_TEXT, "args": list[str], "env": dict[str, str], **_ANY_SERVER},
    **dict.fromkeys(("http", "streamable-http", "sse"), _HTTP_SERVER),
    "ws": _REMOTE_SERVER,
    "sdk": {"name!": str},
}
_SERVER_TYPE: Schema = {"type": Literal["stdio", "http", "streamable-http", "sse", "ws", "sdk"]}


def _server_faults(server: Any, path: JsonPath) -> Faults:
    found = list(faults(server, _SERVER_TYPE, path))
    yield from found or faults(server, _SERVERS_BY_TYPE[server.get("type", "stdio")], path)


_MCP_FILE = text(
    r"\./.*\.json|(\./|[A-Za-z][A-Za-z0-9+.-]*:).*\.(mcpb|dxt)",
    'a path that starts with "./" and ends with ".json", ".mcpb" or ".dxt"',
)


def _languages_objections(languages: Object) -> Iterator[str]:
    if not languages:
        yield "it needs at least one extension"


_LANGUAGES = map_of(SOME_TEXT, text(r"\..+", "an extension with its dot"))
_LANGUAGE_SERVER = closed(
    {
        "command!": text("/.*|[^ ]+", "one program, with its arguments in `args`"),
        "extensionToLanguage!": refined(_LANGUAGES, _languages_objections),
        "args": list_of(SOME_TEXT),
        "transport": Literal["stdio", "socket"],
        "env": dict[str, str],
        "workspaceFolder": str,
        "maxRestarts": Annotated[float, Meta(ge=0, multiple_of=1)],
        **dict.fromkeys(("initializationOptions", "settings"), Any),
        **dict.fromkeys(("startupTimeout", "shutdownTimeout", "requestTimeout"), _POSITIVE_WHOLE),
        **dict.fromkeys(("restartOnCrash", "diagnostics"), bool),
    }
)


def _monitors_objections(monitors: list[Object]) -> Iterator[str]:
    if len({monitor["name"] for monitor in monitors}) < len(monitors):
        yield "two monitors have the same name"


_MONITOR = closed(
    {
        **dict.fromkeys(("name!", "command!", "description!"), SOME_TEXT),
        "when": text("always|on-skill-invoke:.+", '"always" or "on-skill-invoke:SKILL"'),
    }
)
_MONITORS = either({str: JSON_FILE, list: refined(list_of(_MONITOR), _monitors_objections)})
_EXPERIMENTAL: Schema = {
    "monitors": _MONITORS,
    "themes": _PATHS,
    "outputStyles": _PATHS,
    "evals": one_or_more(str),
    "syntaxHighlighting": closed({"hljsLanguages!": list}),
}


def _experimental_faults(value: Any, path: JsonPath) -> Faults:
    """Claude Code ignores one that is no object."""
    if isinstance(value, dict):
        yield from faults(value, _EXPERIMENTAL, path)


def _files_or_inline(file: Shape, inline: Any) -> Shape:
    return either({str: file, dict: inline, list: list_of(either({str: file, dict: inline}))})


# A marketplace's entry may have these too. Other keys can hold anything in a manifest.
PLUGIN_KEYS: Schema = {
    "version": str,
    "defaultEnabled": bool,
    "dependencies": list_of(_DEPENDENCY),
    "hooks": _files_or_inline(JSON_FILE, {}),
    "commands": either({str: _PATH, list: list_of(_PATH), dict: map_of(_COMMAND)}),
    "agents": one_or_more(text(r"\./.*\.md", 'a file whose path starts with "./" and ends with ".md"')),
    "skills": one_or_more(text(r"\.|\./.*", 'a path that starts with "./"')),
    **dict.fromkeys(("outputStyles", "themes", "workflows"), _PATHS),
    "types": text(r"\.(?!.*/\.\./)/.*\.d\.ts", 'a path that starts with "./" and ends with ".d.ts"'),
    "settings": {},
    "userConfig": map_of(_OPTION, _OPTION_NAME),
    "channels": list_of(closed({"server!": SOME_TEXT, "displayName": str, "userConfig": map_of(_OPTION)})),
    "mcpServers": _files_or_inline(_MCP_FILE, map_of(Shape(_server_faults))),
    "lspServers": _files_or_inline(JSON_FILE, map_of(_LANGUAGE_SERVER)),
    "monitors": _MONITORS,
    "experimental": Shape(_experimental_faults),
}
MANIFEST_KEYS: Schema = {"name!": NAME, **PLUGIN_KEYS}
