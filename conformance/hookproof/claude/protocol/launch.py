"""How Claude Code turns a command handler into a process."""

import posixpath
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hookproof.claude.protocol.handlers import Handler
    from hookproof.claude.protocol.sources import Plugin

_PLACEHOLDER = re.compile(r"\$\{(CLAUDE_PROJECT_DIR|CLAUDE_PLUGIN_ROOT|CLAUDE_PLUGIN_DATA)\}")
_PLUGIN_PLACEHOLDER = re.compile(r"\$\{CLAUDE_PLUGIN_(?:ROOT|DATA)\}")
_OPTION = re.compile(r"\$\{user_config\.([^}]+)\}")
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
    if handler.plugin is None:
        found = _PLUGIN_PLACEHOLDER.search(handler.name)
        if found and handler.layer == "skill" and "ROOT" in found[0]:
            return None
        return found and f"{found[0]} has a value only in a plugin's hooks"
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
    if argv and handler.plugin:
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
    if plugin := handler.plugin:
        env |= {"CLAUDE_PLUGIN_ROOT": plugin.root, "CLAUDE_PLUGIN_DATA": plugin_data(plugin, home)}
        env |= {f"CLAUDE_PLUGIN_OPTION_{name.upper()}": value for name, value in plugin.options if value}
    elif handler.layer == "skill":
        env["CLAUDE_PLUGIN_ROOT"] = posixpath.dirname(handler.file)
    return env


def session_variables(payload: Mapping[str, Any]) -> dict[str, str]:
    """Those that repeat a field of the event."""
    env = {"CLAUDE_CODE_SESSION_ID": str(payload.get("session_id", ""))}
    if isinstance(effort := payload.get("effort"), dict):
        env["CLAUDE_EFFORT"] = str(effort.get("level", ""))
    return env


def plugin_data(plugin: "Plugin", home: str) -> str:
    """The folder that Claude Code makes for a plugin."""
    return f"{home}/.claude/plugins/data/{re.sub('[^A-Za-z0-9_-]', '-', plugin.id)}"
