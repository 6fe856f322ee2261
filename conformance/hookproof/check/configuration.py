"""Faults in how hooks are declared: files, events, matchers, conditions and handler keys."""

import json
import re
from collections.abc import Collection, Iterator
from functools import lru_cache

from hookproof.check.findings import Edit, Finding, Severity
from hookproof.claude.protocol.conditions import split_rule
from hookproof.claude.protocol.events import EVENTS, event_named
from hookproof.claude.protocol.handlers import HANDLER_KEYS, Handler, Problem
from hookproof.claude.protocol.launch import refusal
from hookproof.claude.protocol.matchers import exact_names, matches, matches_all, regex_error
from hookproof.claude.protocol.sources import Source
from hookproof.claude.protocol.tools import TOOLS, tool_named
from hookproof.util.json_spans import JsonPath, without_extras

_LOSSES = {
    "entry": "The host skips this entry.",
    "file": "The host silently drops the whole file, so none of its hooks run.",
    "plugin": "The plugin fails to load, so none of its hooks run.",
    "others": "No hook runs.",
}
# What other agents, and guesses, call the host's events and tools.
_ALIASES = {
    **dict.fromkeys(
        ("beforetool", "beforetooluse", "pretool", "prebash", "preedit", "precommit"), "PreToolUse"
    ),
    **dict.fromkeys(("aftertool", "aftertooluse", "posttool", "postedit", "afteredit"), "PostToolUse"),
    **dict.fromkeys(("onstop", "agentstop", "afteragent"), "Stop"),
    **dict.fromkeys(("start", "startup", "onstart"), "SessionStart"),
    **dict.fromkeys(("shell", "terminal", "bashtool", "runcommand", "runshellcommand"), "Bash"),
    **dict.fromkeys(("writefile", "filewrite", "create", "createfile"), "Write"),
    **dict.fromkeys(("editfile", "fileedit", "update", "strreplace", "multiedit"), "Edit"),
    **dict.fromkeys(("readfile", "view"), "Read"),
    "fetch": "WebFetch",
    "matchers": "matcher",
    "tools": "matcher",
    "tool": "matcher",
    "condition": "if",
}


def near_miss(word: str, known: Collection[str], cutoff: float = 0.75) -> str | None:
    from difflib import get_close_matches

    plain = {re.sub(r"[\W_]", "", name).lower(): name for name in known}
    word = re.sub(r"[\W_]", "", word).lower()
    if word not in plain and _ALIASES.get(word) in known:
        return _ALIASES[word]
    return next((plain[name] for name in get_close_matches(word, plain, 1, cutoff)), None)


def rewrite(source: Source, path: JsonPath, value: object) -> Edit | None:
    if source.layer in ("skill", "agent") or path not in source.spans:
        return None
    _, start, end = source.spans[path]
    return Edit("replace", start, end, json.dumps(value, ensure_ascii=False))


def _at(
    handler: Handler, path: JsonPath, rule: str, message: str, better: object = None, *, sure: bool = True
) -> Finding:
    edit = None if better is None else rewrite(handler.source, path, better)
    advice = "" if better is None else f"Write {json.dumps(better)}."
    severity: Severity = "error" if sure else "warning"
    return Finding(rule, severity, handler.file, handler.source.line(path), message, advice, edit)


def from_problem(problem: Problem, any_hooks: bool) -> Finding:
    source, cause = problem.source, str(problem)
    message = f"{cause[0].upper() + cause[1:] if not problem.path else cause}. {_LOSSES[problem.effect]}"
    sure, advice, edit = any_hooks or problem.kind != "hooks-disabled", "", None
    if problem.kind == "unknown-event":
        name = str(problem.path[-1])
        usual = re.sub(r"(?i)(?<=tool)_?(call|exec\w*|run|invoke)$", "Use", name)
        meant = near_miss(re.sub("(?i)^before", "Pre", re.sub("(?i)^after", "Post", usual)), EVENTS, 0.72)
        sure, advice = meant is not None, f"Write {meant}." if meant else ""
        span = source.spans.get(problem.path)
        if meant and span and (*problem.path[:-1], meant) not in source.spans:
            start = source.text.find(name, span.key, span.start)
            edit = Edit("replace", start, start + len(name), meant) if start >= 0 else None
    elif "trailing commas" in cause:
        pairs = enumerate(zip(source.text, without_extras(source.text), strict=True))
        first = next(index for index, (old, new) in pairs if old != new)
        edit = Edit("replace", first, first + 1) if source.text[first] == "," else None
    elif "byte order mark" in cause:
        edit = Edit("replace", 0, 1)
    return Finding(
        problem.kind, "error" if sure else "warning", problem.file, problem.line, message, advice, edit
    )


def repeated_keys(source: Source) -> Iterator[Finding]:
    """Of two members with one name, the host keeps the last."""
    if source.layer in ("skill", "agent"):
        return
    for path, span in source.json_values:
        if path[:1] != ("hooks",) or len(path) > 6 or span == (last := source.spans[path]):
            continue
        holder, lost = source.spans.get(path[:-1], last), source.text[span.start : span.end]
        if holder.start < span.start and lost != source.text[last.start : last.end]:
            message = f"`{path[-1]}` stands here a second time, so the host drops its earlier value."
            is_vital = '"type"' in lost or path[-1] in ("matcher", "command", "if")
            yield Finding(
                "repeated-key", "error" if is_vital else "warning", source.file, source.line(path), message
            )


def of_handler(handler: Handler) -> Iterator[Finding]:
    if handler.event in EVENTS:
        yield from _matcher(handler)
        yield from _condition(handler)
    yield from _keys(handler)
    if handler.type == "command" and not handler.dead and (reason := refusal(handler)):
        yield _at(
            handler, (*handler.path, "command"), "not-started", f"The host does not start it: {reason}."
        )
    if 1000 <= (timeout := handler.timeout) < 1e12 and timeout % 500 == 0:
        message = f"`timeout` is in seconds, so a stuck hook is waited for {timeout / 60:,.0f} minutes."
        seconds = int(timeout // 1000) if timeout % 1000 == 0 else timeout / 1000
        path = (*handler.path, "timeout")
        yield _at(handler, path, "timeout-in-milliseconds", message, seconds, sure=not handler.is_async)


def reaching_tools(handler: Handler) -> tuple[str, ...]:
    """The tools whose calls reach the handler, if they are few and all known."""
    if not event_named(handler.event).is_about_a_tool:
        return ()
    if handler.condition and (tool := split_rule(handler.condition)[0]) in TOOLS:
        return (tool,)
    names = exact_names(re.sub(r"^\^?\(([^()]*)\)\$?$|^\^(\w+)\$$", r"\1\2", handler.matcher or "")) or ()
    return tuple({tool.former_name: tool.name for tool in TOOLS.values()}.get(name, name) for name in names)


def _matcher(handler: Handler) -> Iterator[Finding]:
    event, matcher, path = event_named(handler.event), handler.matcher, (*handler.path[:-2], "matcher")
    if not matcher or matches_all(matcher) or event.matches is None:
        return
    if error := regex_error(matcher, event.name):
        message = f"`{matcher}` is no JavaScript regular expression ({error}), so the hook never runs."
        yield _at(handler, path, "matcher-never-matches", message)
    elif known := (TOOLS if event.is_about_a_tool else event.values):
        yield from _alternatives(handler, matcher, known)


def _alternatives(handler: Handler, matcher: str, known: Collection[str]) -> Iterator[Finding]:
    event, path = event_named(handler.event), (*handler.path[:-2], "matcher")
    names = exact_names(matcher, event.name)
    reached = {name for name in known if matches(matcher, name, event.name)}
    called = re.search(r"\b([A-Z]\w+)[(:]", matcher)
    if names is None and called and called[1] in TOOLS.keys() - reached:
        message = f"A matcher sees only the tool's name, so `{matcher}` never matches a {called[1]} call."
        yield _at(handler, path, "matcher-is-a-rule", message)
    elif names is None and not reached and not _may_be_mcp(matcher, event.is_about_a_tool):
        message = f"`{matcher}` matches no {event.matches} of {event.name}, so the hook never runs."
        yield _at(handler, path, "matcher-never-matches", message)
    for name in names or ():
        if any(matches(name, one, event.name) for one in known) or re.fullmatch(r"mcp__.+__.+", name):
            continue
        meant = near_miss(name, known, 0.8 if len(name) > 4 else 0.74)
        if name.startswith("mcp__"):
            meant = f"{name.rstrip('_')}__.*" if name != "mcp__" else "mcp__.*"
        elif " " in name and set(name.split()) <= set(known):
            meant = "|".join(name.split())
        if meant not in reached:
            better = "|".join(meant if one == name else one for one in names or ()) if meant else None
            sure = bool(meant) or not (
                reached or (event.is_about_a_tool and re.fullmatch(r"([A-Z][a-z]+){2,}", name))
            )
            message = (
                f"No {event.matches} of {event.name} is exactly `{name}`, so the hook never runs for it."
            )
            if name == "MultiEdit":  # which old hosts had
                sure, better = not reached and '"Edit' not in handler.source.text, None
            yield _at(handler, path, "matcher-never-matches", message, better, sure=sure)


def _may_be_mcp(matcher: str, is_about_a_tool: bool) -> bool:
    """An MCP tool can have any name after its prefix."""
    if not is_about_a_tool or re.search(r"\\\.|/|&&|==", matcher):
        return False
    words = re.findall(r"[A-Za-z]+", matcher)
    return "mcp" in words or "__" in matcher or not any(word.title() in TOOLS for word in words)


def _condition(handler: Handler) -> Iterator[Finding]:
    if (rule := handler.condition) is None:
        return
    (name, pattern), path = split_rule(rule), (*handler.path, "if")
    tool, cause = tool_named(name), ""
    is_known = name in TOOLS or name == "Task" or re.fullmatch(r"mcp__[\w-]+__[\w-]+", name)
    if not event_named(handler.event).is_about_a_tool:
        cause = f"{handler.event} is not about a tool"
    elif re.search(r"\)\s*(\|\|?|&&|,|or|and)?\s*[A-Z]\w*\(", rule) or re.search(r"[^\w-]", name):
        cause = "It must be exactly one permission rule"
    elif not is_known and (near_miss(name, TOOLS) or name.startswith("mcp__")):
        cause = f"There is no tool `{name}`"
    elif not matches(handler.matcher, name, handler.event):
        cause = f"The matcher lets no {name} call through"
    if cause:
        yield _at(handler, path, "if-never-holds", f"{cause}, so with this `if` the hook never runs.")
    elif tool.path_field and pattern and re.match(r"(\./)?[\w.-]+/.", pattern):
        message = f"`{pattern}` is relative to the agent's folder, so after a `cd` the hook no longer runs."
        better = f"{name}(/{pattern.removeprefix('./')})"
        yield _at(handler, path, "if-after-cd", message, better)


@lru_cache(maxsize=4)
def _members(source: Source) -> dict[JsonPath, list[str | int]]:
    members: dict[JsonPath, list[str | int]] = {}
    for path in filter(None, source.spans):
        members.setdefault(path[:-1], []).append(path[-1])
    return members


def _keys(handler: Handler) -> Iterator[Finding]:
    own = {key.removesuffix("!") for key in HANDLER_KEYS.get(handler.type, ())} | {"type"}
    if handler.keys.get("asyncRewake"):
        own |= {"rewakeMessage", "rewakeSummary"}  # undocumented, but Anthropic's own plugins set them
    group = handler.path[:-2]
    beside = _members(handler.source).get(group, ())
    for holder, keys, known in ((handler.path, handler.keys, own), (group, beside, {"matcher", "hooks"})):
        for key in (str(key) for key in keys if key not in known and own != {"type"}):
            meant = near_miss(key, own | {"matcher"}, 0.8)
            if meant or not re.match(r"[_$/]|(description|comment|name|id|note)$", key):
                hint = f" `{meant}` belongs {'beside `hooks`' if meant == 'matcher' else 'in the handler'}."
                message = f"The host ignores `{key}` here.{hint if meant else ''}"
                is_set = meant in handler.keys or (meant == "matcher" and handler.matcher is not None)
                sure = meant in ("matcher", "if", "onFailure", "args") and not is_set
                yield _at(handler, (*holder, key), "unknown-key", message, sure=sure)
