"""Hooks that Claude Code does not load."""

import re
from collections.abc import Iterator

from hookproof.check.finding import Edit, Finding, error_if
from hookproof.check.layout import LOCAL_COMPONENTS, Folder
from hookproof.check.near_misses import near_miss
from hookproof.check.rules.section import Section
from hookproof.claude.protocol.component_hooks import read_front_matter
from hookproof.claude.protocol.events import EVENTS
from hookproof.claude.protocol.handlers import Handler, LoadFailure
from hookproof.claude.protocol.local_files import read_local
from hookproof.claude.protocol.sources import COMPONENT_LAYERS, Source
from hookproof.util.json_spans import JsonPath, without_extras

SECTION = Section("Loading")

# What Claude Code's loader rejects. The kind of its `LoadFailure` names the rule.

INVALID_SYNTAX = SECTION.rule(
    "invalid-syntax",
    summary="The file is not valid JSON or YAML, so Claude Code drops it.",
    advice="Correct the syntax. JSON has no comments and no trailing commas.",
)
INVALID_SETTING = SECTION.rule(
    "invalid-setting",
    summary="A setting has the wrong type, so Claude Code drops the file and its hooks.",
    advice="Give the setting the type that the message names.",
)
INVALID_MANIFEST = SECTION.rule(
    "invalid-manifest",
    summary="The plugin's manifest is not valid, so the plugin does not load.",
    advice="Correct the key that the message names.",
)
REFUSED_PLUGIN = SECTION.rule(
    "refused-plugin",
    summary="With `--claude`: the real Claude Code refuses a plugin in which `check` sees no fault.",
    advice="Correct what the message names. `claude plugin validate` says more.",
)
INVALID_MARKETPLACE = SECTION.rule(
    "invalid-marketplace",
    summary="The marketplace or one of its entries is not valid, so its plugins cannot be installed.",
    advice="Correct the key that the message names.",
)
MISSING_DEPENDENCY = SECTION.rule(
    "missing-dependency",
    summary="The plugin depends on a plugin that does not come with it, so it does not load.",
    advice="`dependencies` names plugins, not programs. List it in the same marketplace, or remove it.",
)
OUTSIDE_DEPENDENCY = SECTION.rule(
    "outside-dependency",
    summary="The plugin is off until a plugin of another marketplace is installed. A warning.",
    advice="Tell your users to add that marketplace. `--user` counts the plugins that you have enabled.",
)
PLUGIN_DISABLED = SECTION.rule(
    "plugin-disabled",
    summary="The plugin is off until the user enables it. A warning, since that may be meant.",
    advice="Remove the key, or tell your users to run `claude plugin enable`.",
)
REPLACED_HOOKS = SECTION.rule(
    "replaced-hooks",
    summary="The `hooks` of a marketplace's entry replace the plugin's own, and do not add to them.",
    advice="Declare all the hooks in one place, best in the plugin's `hooks/hooks.json`.",
)
IGNORED_HOOKS = SECTION.rule(
    "ignored-hooks",
    summary="The hooks are valid, but never run from here: a plugin's agent or a forked skill, for example.",
    advice="Move them to the plugin's `hooks/hooks.json`, or to the settings.",
)
INVALID_AGENT = SECTION.rule(
    "invalid-agent",
    summary="An agent has no valid `name` or `description`, so it is not loaded.",
    advice="Give the front matter both keys.",
)
MISSING_HOOKS_FILE = SECTION.rule(
    "missing-hooks-file",
    summary="The manifest names a hooks file that does not exist.",
    advice="Add the file, or correct the path.",
)
INVALID_MODULE = SECTION.rule(
    "invalid-module",
    summary="Claude Code cannot load the module that `modules` names, so its function hooks never run.",
    advice="Name one file beside `hooks.json` that exports `register` and imports only its own files.",
)
MISPLACED_HOOKS = SECTION.rule(
    "misplaced-hooks",
    summary="Events stand outside the `hooks` object.",
    advice='Write `{"hooks": {"EVENT": [...]}}`.',
)
UNKNOWN_EVENT = SECTION.rule(
    "unknown-event",
    summary="There is no such event. An error if it is a near miss of one.",
    advice="Use the name of an event.",
)
INVALID_ENTRY = SECTION.rule(
    "invalid-entry",
    summary="A matcher group is malformed. Under PreToolUse that voids the file.",
    advice='Write `{"matcher": "A|B", "hooks": [HANDLER]}`.',
)
INVALID_HANDLER = SECTION.rule(
    "invalid-handler",
    summary="A handler lacks a key, or has one of the wrong type.",
    advice="Correct the key that the message names.",
)
UNSUPPORTED_TYPE = SECTION.rule(
    "unsupported-type",
    summary="The event does not run handlers of this type.",
    advice="Use a command handler.",
)
HOOKS_DISABLED = SECTION.rule(
    "hooks-disabled",
    summary="A setting switches hooks off.",
    advice="Remove the setting.",
)
_LOSSES = {
    "entry": "Claude Code skips this entry.",
    "file": "Claude Code silently drops the whole file, so none of its hooks run.",
    "plugin": "The plugin fails to load, so none of its hooks run.",
    "marketplace": "Claude Code refuses the whole marketplace, so none of its plugins' hooks run.",
    "others": "`hookproof list` shows the hooks that never run.",
    "session": "Claude Code refuses to start with this policy.",
}


@SECTION.checks_folder
def rejected_by_the_loader(folder: Folder) -> Iterator[Finding]:
    beside_the_hooks = _of_plugins_without_hooks(folder)
    for failure in folder.config.load_failures:
        cause = str(failure) if failure.path else failure.cause[0].upper() + failure.cause[1:]
        message = f"{cause}. {_loss(failure)}"
        certain = failure not in beside_the_hooks and _is_certain(failure, folder.config.handlers)
        advice, edit = _remedy(failure)
        rule = SECTION.rules[failure.kind]
        yield Finding(rule, error_if(certain), failure.file, failure.line, message, advice, edit)


def _is_certain(failure: LoadFailure, handlers: list[Handler]) -> bool:
    rule = SECTION.rules[failure.kind]
    if rule is HOOKS_DISABLED:
        return bool(handlers)
    if rule is REPLACED_HOOKS:
        return _loses_a_hook(failure, handlers)
    if rule is UNKNOWN_EVENT:  # if it is no near miss, it may be an event of a newer Claude Code
        return _event_meant(str(failure.path[-1])) is not None
    return rule not in (PLUGIN_DISABLED, OUTSIDE_DEPENDENCY)


def _remedy(failure: LoadFailure) -> tuple[str, Edit | None]:
    """Advice that is more exact than the rule's, and what `--fix` does."""
    rule = SECTION.rules[failure.kind]
    is_front_matter = failure.source.layer in COMPONENT_LAYERS
    if is_front_matter and rule is INVALID_SYNTAX:
        return "Start the file with `---`, quote a value as a whole, and indent its further lines.", None
    if is_front_matter and "expected boolean" in failure.cause:
        return "Write `true` or `false`. To Claude Code, `yes`, `no`, `on` and `off` are text.", None
    if rule is INVALID_SYNTAX:
        return "", _mend_syntax(failure)
    if rule is UNKNOWN_EVENT and (meant := _event_meant(str(failure.path[-1]))):
        return f"Write {meant}.", _rename_key(failure.source, failure.path, meant)
    return "", None


def _of_plugins_without_hooks(folder: Folder) -> set[LoadFailure]:
    """In a marketplace whose other plugins have hooks, these faults cost none."""
    with_hooks = {one.plugin.root for one in folder.config.handlers if one.plugin}
    failures = []
    for loaded in folder.config.plugins:
        if with_hooks and loaded.plugin.root not in with_hooks:
            failures += [one for one in loaded.declared.load_failures if one.effect == "plugin"]
    about_keys = ("invalid-manifest", "invalid-marketplace", "missing-dependency")
    return {one for one in failures if one.kind in about_keys and "hooks" not in one.path}


def _loss(failure: LoadFailure) -> str:
    if failure.is_up_to_the_user:
        return "Until that changes the plugin is off, and none of its hooks run."
    if failure.effect == "file" and failure.source.layer in COMPONENT_LAYERS:
        return f"None of the {failure.source.layer}'s hooks run, and nobody is told."
    return _LOSSES[failure.effect]


def _loses_a_hook(failure: LoadFailure, handlers: list[Handler]) -> bool:
    """Not if the entry only repeats the plugin's handlers."""
    running = {(one.plugin, one.event, one.name) for one in handlers if one.can_run}
    lost = [one for one in handlers if one.dead == failure]
    return any((one.plugin, one.event, one.name) not in running for one in lost)


def _event_meant(name: str) -> str | None:
    """Other agents say `BeforeToolCall` for PreToolUse."""
    name = re.sub(r"(?i)(?<=tool)_?(call|exec\w*|run|invoke)$", "Use", name)
    name = re.sub("(?i)^before", "Pre", name)
    name = re.sub("(?i)^after", "Post", name)
    return near_miss(name, EVENTS, 0.72)


def _rename_key(source: Source, path: JsonPath, new: str) -> Edit | None:
    old, span = str(path[-1]), source.spans.get(path)
    is_taken = (*path[:-1], new) in source.spans
    if span is None or is_taken:
        return None
    start = source.text.find(old, span.key, span.start)
    return Edit("replace", start, start + len(old), new) if start >= 0 else None


def _mend_syntax(failure: LoadFailure) -> Edit | None:
    """Drop a byte order mark, or the first trailing comma. A comment is not ours to drop."""
    text = failure.source.text
    if "byte order mark" in failure.cause:
        return Edit("replace", 0, 1)
    if "trailing commas" not in failure.cause:
        return None
    blanked = without_extras(text)
    first = next(index for index, character in enumerate(text) if character != blanked[index])
    return Edit("replace", first, first + 1) if text[first] == "," else None


UNREAD_SKILL = SECTION.rule(
    "unread-skill",
    summary="A skill with hooks lies where Claude Code does not look for skills.",
    advice="Move it to `skills/NAME/SKILL.md`. A plugin can also list its folder under `skills`.",
)


@SECTION.checks_folder
def skills_in_the_wrong_place(folder: Folder) -> Iterator[Finding]:
    """A warning in a plugin, since a marketplace elsewhere may list the skill's folder."""
    loaded = {source.file for source in folder.sources}
    for base in (folder.root / ".claude", *folder.plugins):
        for file in LOCAL_COMPONENTS.markdown("skill", f"{base}/skills"):
            if (
                file not in loaded
                and read_front_matter(Source("skill", file, read_local(file) or "")).handlers
            ):
                message = "Claude Code does not load a skill from here, so its hooks never run."
                yield Finding(UNREAD_SKILL, error_if(base not in folder.plugins), file, 1, message)
