"""Where a session finds hooks outside the folder that it starts in."""

import os
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from hookproof.util.errors import HookproofError

# Gives the names in a folder, in order. There are none if it is no folder.
NamesIn = Callable[[str], list[str]]

CONFIG_VARIABLE = "CLAUDE_CONFIG_DIR"
PLUGIN_DIRS_VARIABLE = "CLAUDE_CODE_PLUGIN_DIRS"
MANAGED_VARIABLE = "HOOKPROOF_MANAGED_DIR"  # ours: Claude Code has no such variable
USUAL_MANAGED_FOLDER = (
    "/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code"
)


class Places(Struct, frozen=True, kw_only=True):
    """What is None or empty is left out."""

    start: str = ""  # the folder that the session starts in
    checkout: str | None = None  # the top of the repository's main worktree
    config: str | None = None  # ~/.claude
    state_file: str | None = None  # ~/.claude.json
    plugins: str | None = None  # ~/.claude/plugins
    plugin_dirs: str = ""  # a list of folders, spelled like a PATH
    user_skills: tuple[str, ...] = ()  # folders, each of which may be a plugin
    project_skills: tuple[str, ...] = ()
    managed: str | None = None
    managed_files: tuple[str, ...] = ()  # the weakest first


def whole_set(
    names_in: NamesIn, env: Mapping[str, str], root: str, *, checkout: str | None, managed: str
) -> Places:
    """Those of a Claude Code that is started with these variables."""
    config = env.get(CONFIG_VARIABLE) or f"{env['HOME']}/.claude"
    in_managed = names_in(managed)
    managed_files = [name for name in in_managed if name == "managed-settings.json"]
    if "managed-settings.d" in in_managed:
        drop_ins = _visible(names_in(f"{managed}/managed-settings.d"))
        managed_files += [f"managed-settings.d/{name}" for name in drop_ins if name.endswith(".json")]

    def skills_in(folder: str) -> tuple[str, ...]:
        return tuple(f"{folder}/skills/{name}" for name in _visible(names_in(f"{folder}/skills")))

    return Places(
        start=root,
        checkout=checkout,
        config=config,
        state_file=f"{env.get(CONFIG_VARIABLE) or env['HOME']}/.claude.json",
        plugins=env.get("CLAUDE_CODE_PLUGIN_CACHE_DIR") or f"{config}/plugins",
        plugin_dirs=env.get(PLUGIN_DIRS_VARIABLE, ""),
        user_skills=skills_in(config),
        project_skills=skills_in(f"{root}/.claude"),
        managed=managed,
        managed_files=tuple(f"{managed}/{name}" for name in managed_files),
    )


def _visible(names: list[str]) -> list[str]:
    return [name for name in names if not name.startswith(".")]


def callers_places(root: str, checkout: str | None) -> Places:
    """Those of the user who runs hookproof."""
    env = {"HOME": str(Path.home()), PLUGIN_DIRS_VARIABLE: os.environ.get(PLUGIN_DIRS_VARIABLE, "")}
    for name in (CONFIG_VARIABLE, "CLAUDE_CODE_PLUGIN_CACHE_DIR", MANAGED_VARIABLE):
        if value := os.environ.get(name):
            env[name] = os.path.abspath(os.path.expanduser(value))
    managed = env.get(MANAGED_VARIABLE, USUAL_MANAGED_FOLDER)
    if MANAGED_VARIABLE in env and not os.path.isdir(managed):
        raise HookproofError(f"{managed}: no such folder, but {MANAGED_VARIABLE} names it")
    return whole_set(local_names, env, root, checkout=checkout, managed=managed)


def local_names(folder: str) -> list[str]:
    try:
        with suppress(FileNotFoundError, NotADirectoryError):
            return sorted(os.listdir(folder))
    except OSError as error:
        raise HookproofError(f"{folder}: cannot read: {error.strerror}") from None
    return []
