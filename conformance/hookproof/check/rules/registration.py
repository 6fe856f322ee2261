"""Hooks that are not registered where Claude Code looks, or are registered twice."""

import os
import shlex
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from hookproof.check.finding import Finding, error_if
from hookproof.check.layout import Folder
from hookproof.check.rules.section import Section, at_key
from hookproof.claude.protocol.documents import HOOKS_FILE, MANIFEST, read_settings
from hookproof.claude.protocol.events import event_named
from hookproof.claude.protocol.handlers import FUNCTION, Handler
from hookproof.claude.protocol.local_files import read_local
from hookproof.claude.protocol.matchers import identity, matches, matches_all
from hookproof.claude.protocol.sources import COMPONENT_LAYERS, Source
from hookproof.claude.protocol.tools import TOOLS
from hookproof.util.lazy_pattern import lazy_pattern

SECTION = Section("Registration")

UNREAD_FILE = SECTION.rule(
    "unread-file",
    summary="Hooks are in a file that Claude Code does not read.",
    advice="Move them to `.claude/settings.json`, or to `hooks/hooks.json` beside `.claude-plugin/`.",
)
_WRONG_PLACES = (
    *(".claude/*.json*", ".claude/*.y*ml", ".claude/hooks/hook*.json", ".claude/hooks/settings*.json"),
    *(".claude.json", "claude/settings*.json", ".claude-code/*.json", ".Claude/settings.json"),
    *("settings.json", "hooks.json", HOOKS_FILE, "hooks/hook.json", "plugin.json"),
    *(".claude-plugin/hooks.json", ".claude-plugin/hooks/hooks.json"),
)
_SPARE_COPY = lazy_pattern("example|sample|template|bak|orig|old|dist|disabled")


@SECTION.checks_folder
def hooks_in_the_wrong_file(folder: Folder) -> Iterator[Finding]:
    config = folder.config
    loaded = _script_names(config.handlers)
    for base in dict.fromkeys([folder.root, *folder.plugins]):
        for path in _unread_files(folder, base):
            source = Source("project", str(path), read_local(str(path)) or "")
            declared = _script_names(read_settings(source)[0].handlers)
            is_yaml_with_hooks = path.suffix in (".yaml", ".yml") and "PreToolUse:" in source.text
            if declared - loaded or is_yaml_with_hooks:
                is_meant_for_the_host = ".claude" in str(path.relative_to(base)) or not folder.own_handlers
                is_a_copy = bool(declared & loaded)
                message = "Claude Code does not read this file, so its hooks never run."
                yield Finding(
                    UNREAD_FILE, error_if(is_meant_for_the_host and not is_a_copy), str(path), 1, message
                )


def _unread_files(folder: Folder, base: Path) -> list[Path]:
    read = {source.file for source in folder.sources}
    found = {path for pattern in _WRONG_PLACES for path in base.glob(pattern)}
    return sorted(path for path in found if str(path) not in read and not _SPARE_COPY.search(path.name))


def _script_names(handlers: list[Handler]) -> set[str]:
    return {os.path.basename(handler.name).replace('"', "") for handler in handlers}


@SECTION.checks_folder
def modules_in_the_wrong_file(folder: Folder) -> Iterator[Finding]:
    if any(handler.type == FUNCTION for handler in folder.own_handlers):
        return
    manifests = [str(plugin / MANIFEST) for plugin in folder.plugins]
    sources = [Source("plugin", file, read_local(file) or "") for file in manifests]
    for source in (*sources, *(source for source, _ in folder.config.settings)):
        if '"modules"' in source.text and ("modules", 0) in source.spans:
            message = "Claude Code reads `modules` only in a plugin's hooks file, so this never runs."
            yield Finding(UNREAD_FILE, "error", source.file, source.line(("modules",)), message)


UNREGISTERED_SCRIPT = SECTION.rule(
    "unregistered-script",
    summary="There are no handlers, but the hooks folder holds a script. Being there does not run it.",
    advice="Name it in a handler, under `hooks` in `.claude/settings.json` or a plugin's `hooks/hooks.json`.",
)
_SCRIPT_SUFFIXES = (".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".cjs", ".ts", ".pl", ".rb", ".php", ".ps1")
_HELPER = lazy_pattern(r"^[._]|(^|[._-])(tests?|spec)[._-]")


@SECTION.checks_folder
def scripts_that_nothing_registers(folder: Folder) -> Iterator[Finding]:
    if folder.own_handlers or folder.config.load_failures:
        return
    for hooks in (folder.root / ".claude/hooks", *(plugin / "hooks" for plugin in folder.plugins)):
        for script in sorted(filter(_may_be_a_hook, hooks.glob("*"))):
            if not _is_named_elsewhere(folder, script):
                message = f"No handler names `{script.name}`, so Claude Code never runs it."
                yield Finding(UNREGISTERED_SCRIPT, "warning", str(script), 1, message)


def _may_be_a_hook(path: Path) -> bool:
    if not os.path.isfile(path) or _HELPER.search(path.name):
        return False
    return path.suffix in _SCRIPT_SUFFIXES or (not path.suffix and os.access(path, os.X_OK))


def _is_named_elsewhere(folder: Folder, script: Path) -> bool:
    """It may be the status line, or stand in a sample to copy, or in a file that has a finding of its own."""
    for pattern in (*_WRONG_PLACES, MANIFEST, *_OTHER_AGENTS):
        if any(script.name in (read_local(str(path)) or "") for path in folder.root.glob(pattern)):
            return True
    return False


OTHER_AGENTS_HOOKS = SECTION.rule(
    "other-agents-hooks",
    summary="There are no hooks for Claude Code, only for another agent. Those are not checked.",
    advice="If Claude Code is to run them too, register them in `.claude/settings.json`.",
)
_OTHER_AGENTS = {
    ".cursor/hooks.json": "Cursor",
    ".codex/hooks.json": "Codex",
    ".gemini/settings.json": "Gemini CLI",
    ".github/hooks/*.json": "GitHub Copilot",
    ".windsurf/hooks.json": "Windsurf",
}


@SECTION.checks_folder
def hooks_of_other_agents(folder: Folder) -> Iterator[Finding]:
    if folder.own_handlers:
        return
    for pattern, agent in _OTHER_AGENTS.items():
        for path in sorted(folder.root.glob(pattern)):
            if "hooks" in path.name or '"hooks"' in (read_local(str(path)) or ""):
                message = f"These hooks are for {agent}. Claude Code does not read this file."
                yield Finding(OTHER_AGENTS_HOOKS, "warning", str(path), 1, message)


PLUGIN_NOT_LOADED = SECTION.rule(
    "plugin-not-loaded",
    summary="With --user: a plugin is enabled, but Claude Code does not load it, so none of its hooks run.",
    advice="Install it with `claude plugin install`, or take it out of `enabledPlugins`.",
)


@SECTION.checks_folder
def enabled_in_vain(folder: Folder) -> Iterator[Finding]:
    for plugin in folder.config.enabled:
        if plugin.why_not:
            source = plugin.enabled_in
            file = source.file if source else f"{plugin.root}/{MANIFEST}"
            line = source.line(("enabledPlugins", plugin.id)) if source else 1
            message = f"The plugin `{plugin.id}` is not loaded: {plugin.why_not}."
            yield Finding(PLUGIN_NOT_LOADED, "warning", file, line, message)


REGISTERED_TWICE = SECTION.rule(
    "registered-twice",
    summary="One script is registered in two spellings, so it runs twice. Only equal commands are merged.",
    advice="Remove one of the two handlers.",
)
_INTERPRETER = lazy_pattern(r"env|(ba|da|z)?sh|python[\d.]*|node|bun|tsx|perl|ruby|uv|run")
_ROOT_VARIABLE = lazy_pattern(r"\$\{?CLAUDE_(PROJECT_DIR|PLUGIN_ROOT)\}?")


@SECTION.checks_folder
def one_script_in_two_spellings(folder: Folder) -> Iterator[Finding]:
    earlier: dict[object, list[Handler]] = defaultdict(list)
    for handler in folder.config.handlers:
        is_always_on = not handler.dead and handler.layer not in COMPONENT_LAYERS
        words = _script_and_arguments(handler, folder.root) if is_always_on else None
        if not words:
            continue
        alike = earlier[handler.plugin, handler.event, handler.condition, *words]
        for other in alike:
            if identity(other) != identity(handler) and _share_an_event(other, handler):
                place = f"{os.path.relpath(other.file, folder.root)}:{other.line}"
                message = f"`{os.path.basename(words[0])}` is also started by {place}, so it runs twice."
                yield at_key(REGISTERED_TWICE, handler, handler.path, message, certain=False)
                break
        alike.append(handler)


def _script_and_arguments(handler: Handler, project: Path) -> list[str] | None:
    """The same for `"$CLAUDE_PROJECT_DIR"/a.sh` and `bash ./a.sh`. None if it starts no script."""
    try:
        words = shlex.split(handler.command) if handler.args is None else [handler.command, *handler.args]
    except ValueError:
        return None
    while words and _INTERPRETER.fullmatch(os.path.basename(words[0])):
        words = words[1:]
    if not words:
        return None
    root = handler.plugin.root if handler.plugin else str(project)
    path = _ROOT_VARIABLE.sub(lambda _: root, words[0]).replace("$HOME", "~", 1)
    script = os.path.normpath(os.path.join(project, os.path.expanduser(path.replace("\0", ""))))
    return [script, *words[1:]] if os.path.isfile(script) else None


def _share_an_event(one: Handler, other: Handler) -> bool:
    if matches_all(one.matcher) or matches_all(other.matcher) or one.matcher == other.matcher:
        return True
    event = event_named(one.event)
    known = TOOLS if event.is_about_a_tool else event.values
    return any(
        matches(one.matcher, name, event.name) and matches(other.matcher, name, event.name) for name in known
    )
