"""How Claude Code turns a command handler into a process."""

import posixpath
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from hookproof.claude.protocol.events import PINNED
from hookproof.util.lazy_pattern import lazy_pattern

if TYPE_CHECKING:
    from hookproof.claude.protocol.handlers import Handler
    from hookproof.claude.protocol.sources import Plugin

_PLACEHOLDER = lazy_pattern(r"\$\{(CLAUDE_PROJECT_DIR|CLAUDE_PLUGIN_ROOT|CLAUDE_PLUGIN_DATA)\}")
_PLUGIN_PLACEHOLDER = lazy_pattern(r"\$\{(CLAUDE_PLUGIN_ROOT|CLAUDE_PLUGIN_DATA)\}")
_OPTION = lazy_pattern(r"\$\{user_config\.([^}]+)\}")
_OF_THE_SESSION = {
    "CLAUDE_CODE_CHILD_SESSION": "1",
    "AI_AGENT": f"claude-code_{PINNED.replace('.', '-')}_harness",
    "COREPACK_ENABLE_AUTO_PIN": "0",
    "CLAUDE_PID": "4194304",  # no process can have it
    # As in a terminal, since many hooks do nothing in print mode. That has "sdk-cli" and "0".
    "CLAUDE_CODE_ENTRYPOINT": "cli",
    "CLAUDE_CODE_SESSION_ATTENDED": "1",
}
WITH_AN_ENV_FILE = ("SessionStart", "Setup", "CwdChanged", "FileChanged")


def argv_for(command: str, args: list[str] | None, placeholders: Mapping[str, str]) -> list[str] | None:
    """Shell form without `args`, exec form with them. None if Claude Code would not start it."""
    if args is None:
        return ["/bin/sh", "-c", command]
    try:
        return [_PLACEHOLDER.sub(lambda name: placeholders[name[1]], word) for word in (command, *args)]
    except KeyError:
        return None


def refusal(handler: "Handler") -> str | None:
    """Why Claude Code does not even try to start this command handler."""
    if not handler.command:
        return "its command is empty"
    if handler.plugin is None or handler.layer == "skill":
        given = _plugin_variables(handler, "")
        missing = [name for name in _PLUGIN_PLACEHOLDER.findall(handler.name) if name not in given]
        return f"${{{missing[0]}}} has a value only in a plugin's own hooks" if missing else None
    for found in _OPTION.finditer(handler.name):
        if handler.args is None:
            return f"{found[0]} is only allowed in exec form"
        if found[1] not in dict(handler.plugin.options):
            return f"{found[0]} is not in the plugin's userConfig"
    return None


def handler_argv(handler: "Handler", env: Mapping[str, str]) -> list[str] | None:
    if handler.args is None and handler.keys.get("shell") == "powershell":
        return ["pwsh", "-NoProfile", "-NonInteractive", "-Command", handler.command]
    argv = argv_for(handler.command, handler.args, env)
    if argv and handler.plugin and handler.layer == "plugin":
        options = dict(handler.plugin.options)
        if any(options.get(name) is None for name in _OPTION.findall(handler.name)):
            return None
        return [_OPTION.sub(lambda name: options[name[1]] or "", word) for word in argv]
    return argv


def environment(handler: "Handler", root: str, home: str, env_file: str) -> dict[str, str]:
    """The variables that Claude Code adds to its own."""
    env = {"CLAUDECODE": "1", "CLAUDE_PROJECT_DIR": root}
    if handler.event in WITH_AN_ENV_FILE:
        env["CLAUDE_ENV_FILE"] = env_file
    return env | _plugin_variables(handler, home)


def _plugin_variables(handler: "Handler", home: str) -> dict[str, str]:
    """A skill gets only the root: its plugin's, or else its own folder."""
    plugin = handler.plugin
    if handler.source.is_a_skill_file:
        return {"CLAUDE_PLUGIN_ROOT": plugin.root if plugin else posixpath.dirname(handler.file)}
    if plugin is None:
        return {}
    options = {name.upper(): value for name, value in plugin.options if value is not None}
    env = {f"CLAUDE_PLUGIN_OPTION_{name}": value for name, value in options.items()}
    return env | {"CLAUDE_PLUGIN_ROOT": plugin.root, "CLAUDE_PLUGIN_DATA": plugin_data(plugin, home)}


def session_variables(payload: Mapping[str, Any]) -> dict[str, str]:
    """Those whose values depend on the session, so that `check` cannot count on them."""
    env = _OF_THE_SESSION | {"CLAUDE_CODE_SESSION_ID": str(payload.get("session_id", ""))}
    if isinstance(effort := payload.get("effort"), dict):
        env["CLAUDE_EFFORT"] = str(effort.get("level", ""))
    return env


def plugin_data(plugin: "Plugin", home: str) -> str:
    """The folder that Claude Code makes for a plugin."""
    return f"{home}/.claude/plugins/data/{re.sub('[^A-Za-z0-9_-]', '-', plugin.id)}"
