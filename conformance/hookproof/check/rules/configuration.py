"""Faults in the files that declare hooks."""

import re
from collections.abc import Iterator
from functools import lru_cache

from msgspec.structs import replace

from hookproof.check.finding import Edit, Finding, error_if
from hookproof.check.layout import LOCAL_COMPONENTS, Folder
from hookproof.check.near_misses import near_miss
from hookproof.check.rules.section import Section, at_key
from hookproof.claude.protocol.component_hooks import read_front_matter
from hookproof.claude.protocol.events import EVENTS
from hookproof.claude.protocol.handlers import HANDLER_KEYS, Handler, LoadFailure
from hookproof.claude.protocol.launch import refusal
from hookproof.claude.protocol.local_files import read_local
from hookproof.claude.protocol.sources import Source
from hookproof.util.json_spans import JsonPath, without_extras

SECTION = Section("Configuration")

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
        rule = SECTION.rules[failure.kind]
        cause = str(failure) if failure.path else failure.cause[0].upper() + failure.cause[1:]
        message = f"{cause}. {_loss(failure)}"
        certain, advice, edit = failure not in beside_the_hooks, "", None
        if rule is HOOKS_DISABLED:
            certain = bool(folder.config.handlers)
        elif rule in (PLUGIN_DISABLED, OUTSIDE_DEPENDENCY):
            certain = False
        elif rule is REPLACED_HOOKS:
            certain = _loses_a_hook(failure, folder.config.handlers)
        elif rule is INVALID_SYNTAX and failure.source.layer in ("skill", "agent"):
            advice = "Put the whole value in quotes, indent the lines that go on with it, and avoid `---`."
        elif failure.source.layer in ("skill", "agent") and "expected boolean" in failure.cause:
            advice = "Write `true` or `false`. To Claude Code, `yes`, `no`, `on` and `off` are text."
        elif rule is INVALID_SYNTAX:
            edit = _mend_syntax(failure)
        elif rule is UNKNOWN_EVENT:
            meant = _event_meant(str(failure.path[-1]))
            certain = meant is not None  # or else it may be an event of a newer Claude Code
            if meant:
                advice, edit = f"Write {meant}.", _rename_key(failure.source, failure.path, meant)
        yield Finding(rule, error_if(certain), failure.file, failure.line, message, advice, edit)


def _of_plugins_without_hooks(folder: Folder) -> set[LoadFailure]:
    """In a marketplace whose other plugins have hooks, these faults cost none."""
    with_hooks = {one.plugin.root for one in folder.config.handlers if one.plugin}
    others = [loaded for loaded in folder.config.plugins if loaded.plugin.root not in with_hooks]
    failures = (failure for loaded in others if with_hooks for failure in loaded.declared.load_failures)
    about_keys = ("invalid-manifest", "invalid-marketplace", "missing-dependency")
    return {
        one
        for one in failures
        if one.kind in about_keys and one.effect == "plugin" and "hooks" not in one.path
    }


def _loss(failure: LoadFailure) -> str:
    if failure.is_up_to_the_user:
        return "Until that changes the plugin is off, and none of its hooks run."
    if failure.effect == "file" and failure.source.layer in ("skill", "agent"):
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


UNKNOWN_KEY = SECTION.rule(
    "unknown-key",
    summary="Claude Code ignores this key. An error if a filter or `onFailure` is lost.",
    advice="Correct, move or remove the key.",
)
_REMARK = re.compile(r"[_$/]|(description|comment|name|id|note)$")  # JSON has no comments, so people add keys


@SECTION.checks_handler
def keys_that_the_host_ignores(handler: Handler) -> Iterator[Finding]:
    if handler.type not in HANDLER_KEYS:
        return
    known = {"type", *(key.removesuffix("!") for key in HANDLER_KEYS[handler.type])}
    if handler.keys.get("asyncRewake"):
        known |= {"rewakeMessage", "rewakeSummary"}  # undocumented, but Anthropic's own plugins set them
    group = handler.path[:-2]
    beside = _members(handler.source).get(group, [])
    unknown = [(*handler.path, str(key)) for key in handler.keys if key not in known]
    unknown += [(*group, str(key)) for key in beside if key not in ("matcher", "hooks")]
    for path in unknown:
        key = str(path[-1])
        meant = near_miss(key, known | {"matcher"}, 0.8)
        message = f"Claude Code ignores `{key}` here."
        if meant == "matcher":
            message += " `matcher` belongs beside `hooks`."
        elif meant:
            message += f" `{meant}` belongs in the handler."
        if meant or not _REMARK.match(key):
            yield at_key(UNKNOWN_KEY, handler, path, message, certain=_is_missed(handler, meant))


def _is_missed(handler: Handler, key: str | None) -> bool:
    """Without this key the hook runs for other calls, with other words, or lets a failure through."""
    if key == "matcher":
        return handler.matcher is None and key not in handler.keys
    return key in ("if", "onFailure", "args") and key not in handler.keys


@lru_cache(maxsize=4)
def _members(source: Source) -> dict[JsonPath, list[str | int]]:
    members: dict[JsonPath, list[str | int]] = {}
    for path in filter(None, source.spans):
        members.setdefault(path[:-1], []).append(path[-1])
    return members


REPEATED_KEY = SECTION.rule(
    "repeated-key",
    summary="A key stands twice in one object, and only its last value counts.",
    advice="Merge the two values.",
)
_HANDLER_KEY_DEPTH = 6  # hooks, event, group, hooks, handler, key


@SECTION.checks_folder
def keys_that_stand_twice(folder: Folder) -> Iterator[Finding]:
    for source in folder.sources:
        if source.layer in ("skill", "agent"):
            continue
        for path, lost in _lost_values(source):
            message = f"`{path[-1]}` stands here a second time, so Claude Code drops its earlier value."
            is_vital = '"type"' in lost or path[-1] in ("matcher", "command", "if")
            yield Finding(REPEATED_KEY, error_if(is_vital), source.file, source.line(path), message)


def _lost_values(source: Source) -> Iterator[tuple[JsonPath, str]]:
    for path, span in source.json_values:
        kept = source.spans[path]
        if span == kept or path[:1] != ("hooks",) or len(path) > _HANDLER_KEY_DEPTH:
            continue
        is_in_the_same_object = source.spans.get(path[:-1], kept).start < span.start
        lost = source.text[span.start : span.end]
        if is_in_the_same_object and lost != source.text[kept.start : kept.end]:
            yield path, lost


NOT_STARTED = SECTION.rule(
    "not-started",
    summary="The command has a placeholder with no value here, so it is not started.",
    advice="Use `${CLAUDE_PROJECT_DIR}` in settings, and `${user_config.*}` only in a plugin's `args`.",
)


@SECTION.checks_handler
def refused_command(handler: Handler) -> Iterator[Finding]:
    if handler.type == "command" and handler.can_run and (reason := refusal(handler)):
        message = f"Claude Code does not start it: {reason}."
        yield at_key(NOT_STARTED, handler, (*handler.path, "command"), message)


TIMEOUT_IN_MILLISECONDS = SECTION.rule(
    "timeout-in-milliseconds",
    summary="`timeout` is 1000 or more, in round thousands or halves. A warning, since it may be meant.",
    advice="Give it in seconds.",
)


@SECTION.checks_handler
def long_round_timeout(handler: Handler) -> Iterator[Finding]:
    timeout = handler.timeout
    if 1000 <= timeout < 1e12 and timeout % 500 == 0:
        message = f"`timeout` is in seconds, so a stuck hook is waited for {timeout / 60:,.0f} minutes."
        finding = at_key(TIMEOUT_IN_MILLISECONDS, handler, (*handler.path, "timeout"), message, certain=False)
        yield replace(finding, advice=f"If milliseconds were meant, write {timeout / 1000:g}.")


TIMEOUT_IGNORED = SECTION.rule(
    "timeout-ignored",
    summary="A SessionEnd handler gets less time than its `timeout`: 1.5 s in a plugin, 60 s in settings.",
    advice='Keep the hook short, or give the handler `"async": true`.',
)


@SECTION.checks_handler
def timeout_beyond_the_budget(handler: Handler) -> Iterator[Finding]:
    if handler.can_run and (handler.stated_timeout or 0) > handler.timeout:
        message = (
            f"Claude Code stops this SessionEnd hook after {handler.timeout:g} s, whatever `timeout` says."
        )
        yield at_key(TIMEOUT_IGNORED, handler, (*handler.path, "timeout"), message, certain=False)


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


UNKNOWN_RULE = SECTION.rule(
    "unknown-rule",
    summary="`.hookproof.toml` or `--ignore` names a rule that does not exist, or no longer does.",
    advice="Correct or remove the name. `hookproof check --rules` lists the rules.",
)
