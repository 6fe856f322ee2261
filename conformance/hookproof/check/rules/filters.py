"""Faults in the matcher and the `if`, which choose the events that reach a handler."""

import re
from collections.abc import Collection, Iterator

from hookproof.check.facts.gathered import Facts
from hookproof.check.facts.given import Given
from hookproof.check.finding import Finding
from hookproof.check.near_misses import near_miss
from hookproof.check.rules.section import Section, at_key
from hookproof.claude.protocol.conditions import split_rule
from hookproof.claude.protocol.events import EVENTS, Event, event_named
from hookproof.claude.protocol.handlers import Handler
from hookproof.claude.protocol.matchers import exact_names, matches, matches_all, regex_error
from hookproof.claude.protocol.tools import TOOLS, tool_named
from hookproof.util.json_spans import JsonPath
from hookproof.util.lazy_pattern import lazy_pattern

SECTION = Section("Matchers")

MATCHER_NEVER_MATCHES = SECTION.rule(
    "matcher-never-matches",
    summary="The matcher, or a name in it, matches nothing that Claude Code sends.",
    advice="List exact names with `|`, or write a JavaScript regular expression. Case counts.",
)
MATCHER_IS_A_RULE = SECTION.rule(
    "matcher-is-a-rule",
    summary="The matcher is written as a permission rule.",
    advice="Match the tool's name, and put the rule in the handler's `if`.",
)


@SECTION.checks_handler
def matcher_that_misses(handler: Handler) -> Iterator[Finding]:
    event, matcher = event_named(handler.event), handler.matcher
    if not matcher or matches_all(matcher) or event.matches is None:
        return
    if error := regex_error(matcher, event.name):
        message = f"`{matcher}` is no JavaScript regular expression ({error}), so the hook never runs."
        yield at_key(MATCHER_NEVER_MATCHES, handler, _matcher_path(handler), message)
        return
    known = TOOLS if event.is_about_a_tool else event.values
    if not known:
        return
    reached = {name for name in known if matches(matcher, name, event.name)}
    names = exact_names(matcher, event.name)
    if names is None:
        yield from _regex_that_misses(handler, matcher, reached)
    else:
        yield from _names_that_miss(handler, names, known, reached)


def _matcher_path(handler: Handler) -> JsonPath:
    return (*handler.path[:-2], "matcher")


def _regex_that_misses(handler: Handler, matcher: str, reached: set[str]) -> Iterator[Finding]:
    event = EVENTS[handler.event]
    called = re.search(r"\b([A-Z]\w+)[(:]", matcher)  # `Bash(git *)`, `Bash:git`
    if called and called[1] in TOOLS and called[1] not in reached:
        message = f"A matcher sees only the tool's name, so `{matcher}` never matches a {called[1]} call."
        yield at_key(MATCHER_IS_A_RULE, handler, _matcher_path(handler), message)
    elif not reached and not (event.is_about_a_tool and _may_match_an_mcp_tool(matcher)):
        message = f"`{matcher}` matches no {event.matches} of {event.name}, so the hook never runs."
        yield at_key(MATCHER_NEVER_MATCHES, handler, _matcher_path(handler), message)


def _may_match_an_mcp_tool(matcher: str) -> bool:
    """`.*_query` may be meant for a server's tool, whose name can be anything but a path or an expression."""
    if re.search(r"\\\.|/|&&|==", matcher):
        return False
    words = re.findall(r"[A-Za-z]+", matcher)
    return "mcp" in words or "__" in matcher or not any(word.title() in TOOLS for word in words)


def _names_that_miss(
    handler: Handler, names: list[str], known: Collection[str], reached: set[str]
) -> Iterator[Finding]:
    event = EVENTS[handler.event]
    for name in names:
        if any(matches(name, one, event.name) for one in known) or re.fullmatch(r"mcp__.+__.+", name):
            continue
        meant = _name_meant(name, known)
        if meant in reached:
            continue
        better = None
        if name == "MultiEdit":  # old hosts had it, so it is a fault only if nothing else covers Edit
            certain = not reached and '"Edit' not in handler.source.text
        elif meant:
            certain = True
            better = "|".join(meant if one == name else one for one in names)
        else:
            certain = not reached and not _may_be_a_newer_tool(event, name)
        message = f"No {event.matches} of {event.name} is exactly `{name}`, so the hook never runs for it."
        path = _matcher_path(handler)
        yield at_key(MATCHER_NEVER_MATCHES, handler, path, message, certain=certain, better=better)


def _name_meant(name: str, known: Collection[str]) -> str | None:
    if name == "mcp__":
        return "mcp__.*"
    if name.startswith("mcp__"):
        return f"{name.rstrip('_')}__.*"
    if " " in name and set(name.split()) <= set(known):
        return "|".join(name.split())
    return near_miss(name, known, 0.8 if len(name) > 4 else 0.74)


def _may_be_a_newer_tool(event: Event, name: str) -> bool:
    """`SendReport` is spelt as Claude Code's tools are."""
    return event.is_about_a_tool and bool(re.fullmatch(r"([A-Z][a-z]+){2,}", name))


MATCHER_IGNORED = SECTION.rule(
    "matcher-ignored",
    summary="The event takes no matcher.",
    advice="Remove it, and filter in the script.",
)


@SECTION.checks_code
def matcher_with_nothing_to_match(given: Given, facts: Facts) -> Iterator[Finding]:
    event = given.event
    if (
        event.known != "named"
        and event.matches is None
        and given.handler.matcher not in (None, "", "*", ".*")
    ):
        is_the_only_filter = event.name == "UserPromptSubmit" and not facts.reads_stdin and not facts.acts
        message = f"{event.name} has nothing to match, so the hook runs every time."
        yield given.finding(MATCHER_IGNORED, given.origin, message, certain=is_the_only_filter)


IF_NEVER_HOLDS = SECTION.rule(
    "if-never-holds",
    summary="No event can meet the handler's `if`.",
    advice="Give one rule, such as `Bash(git push *)`, for a tool that the matcher lets through.",
)
IF_AFTER_CD = SECTION.rule(
    "if-after-cd",
    summary="The path in an `if` stops matching when the agent changes folder.",
    advice="Start the path with `/`, which is the project's root, or with `**/`.",
)
_SECOND_RULE = lazy_pattern(r"\)\s*(\|\|?|&&|,|or|and)?\s*[A-Z]\w*\(")  # `Bash(a) || Bash(b)`
_RELATIVE_FOLDER = lazy_pattern(r"(\./)?[\w.-]+/.")


@SECTION.checks_handler
def condition_that_misses(handler: Handler) -> Iterator[Finding]:
    if handler.condition is None or handler.event not in EVENTS:
        return
    path = (*handler.path, "if")
    tool, pattern = split_rule(handler.condition)
    if cause := _why_it_never_holds(handler, handler.condition, tool):
        yield at_key(IF_NEVER_HOLDS, handler, path, f"{cause}, so with this `if` the hook never runs.")
    elif tool_named(tool).path_field and pattern and _RELATIVE_FOLDER.match(pattern):
        message = f"`{pattern}` is relative to the agent's folder, so after a `cd` the hook no longer runs."
        yield at_key(IF_AFTER_CD, handler, path, message, better=f"{tool}(/{pattern.removeprefix('./')})")


def _why_it_never_holds(handler: Handler, condition: str, tool: str) -> str | None:
    if not EVENTS[handler.event].is_about_a_tool:
        return f"{handler.event} is not about a tool"
    if _SECOND_RULE.search(condition) or re.search(r"[^\w-]", tool):
        return "It must be exactly one permission rule"
    is_known = tool in TOOLS or tool == "Task" or re.fullmatch(r"mcp__[\w-]+__[\w-]+", tool)
    if not is_known and (near_miss(tool, TOOLS) or tool.startswith("mcp__")):
        return f"There is no tool `{tool}`"
    if not matches(handler.matcher, tool, handler.event):
        return f"The matcher lets no {tool} call through"
    return None
