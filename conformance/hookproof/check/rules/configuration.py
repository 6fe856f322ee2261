"""Faults in the keys of a handler that Claude Code loads all the same."""

import re
from collections.abc import Iterator
from functools import lru_cache

from msgspec.structs import replace

from hookproof.check.finding import Finding, error_if
from hookproof.check.layout import Folder
from hookproof.check.near_misses import near_miss
from hookproof.check.rules.section import Section, at_key
from hookproof.claude.protocol.handlers import HANDLER_KEYS, Handler
from hookproof.claude.protocol.launch import refusal
from hookproof.claude.protocol.sources import COMPONENT_LAYERS, Source
from hookproof.util.json_spans import JsonPath

SECTION = Section("Configuration")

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
        if source.layer in COMPONENT_LAYERS:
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


UNKNOWN_RULE = SECTION.rule(
    "unknown-rule",
    summary="`.hookproof.toml` or `--ignore` names a rule that does not exist, or no longer does.",
    advice="Correct or remove the name. `hookproof check --rules` lists the rules.",
)
