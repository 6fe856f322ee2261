"""Faults in how a hook reads the event."""

import re
from collections.abc import Iterator

from hookproof.check.facts.gathered import Facts
from hookproof.check.facts.given import Given
from hookproof.check.facts.routes import FieldPath, Pattern
from hookproof.check.finding import Finding
from hookproof.check.near_misses import near_miss
from hookproof.check.rules.section import Section
from hookproof.check.vocabulary import WRONG_FIELD_NAMES
from hookproof.claude.protocol.events import COMMON_FIELDS, EVENTS
from hookproof.claude.protocol.tools import TOOLS, response, tool_named
from hookproof.util.lazy_pattern import lazy_pattern

SECTION = Section("Input")

UNKNOWN_FIELD = SECTION.rule(
    "unknown-field",
    summary="The event has no such field. An error if a field that it has was meant.",
    advice="Read a field that `hookproof fire` shows.",
)
_TOOL_INPUT, _TOOL_RESPONSE = ("tool_input",), ("tool_response",)


@SECTION.checks_together
def fields_that_the_event_lacks(hooks: list[tuple[Given, Facts]]) -> Iterator[Finding]:
    for given, facts in hooks:
        if given.event.known == "named":
            continue
        for path, finding in _wrong_fields(given, facts):
            # A script that serves several handlers reads the fields of each.
            script = facts.fields[path].file
            if not any(script in theirs.scripts and _may_have(other, path) for other, theirs in hooks):
                yield finding


def _may_have(given: Given, path: FieldPath) -> bool:
    real = _real_fields(given)
    return all(name in real.get(path[:depth], {name}) for depth, name in enumerate(path))


def _wrong_fields(given: Given, facts: Facts) -> Iterator[tuple[FieldPath, Finding]]:
    real = _real_fields(given)
    wrong = [path for path in facts.fields if path[:-1] in real and path[-1] not in real[path[:-1]]]
    useful = {
        path for path in facts.fields if path not in wrong and path[:1] not in wrong and _tells_much(path)
    }
    for path in wrong:
        if path in facts.added_fields:
            continue
        meant = _field_meant(given, path, real)
        if useful and not meant and _is_read_just_in_case(facts, path):
            continue
        is_a_fallback = meant in facts.fields
        is_for_another_tool = path[:-1] == _TOOL_INPUT and bool(useful) and not meant
        if is_a_fallback or is_for_another_tool or _is_for_another_event(facts, path[-1]):
            continue
        event = given.event.name
        if len(path) > 1:
            event += f" of {', '.join(given.tools)}"
        cause = f"{event} has no `{'.'.join(path)}`"
        advice = f"Read `{'.'.join(meant)}`." if meant else ""
        certain = _cannot_do_without(given, facts, path, useful, has_a_real_twin=bool(meant))
        yield path, given.breakage(UNKNOWN_FIELD, facts.fields[path], cause, certain=certain, advice=advice)


def _real_fields(given: Given) -> dict[FieldPath, frozenset[str]]:
    """The members of the event, and of those of its members that we know for every tool of the handler."""
    real: dict[FieldPath, frozenset[str]] = {(): given.event.input_fields}
    tools = [tool_named(name) for name in given.tools if name != "MultiEdit"]
    if not tools or not all(tool.input_fields for tool in tools):
        return real
    real[_TOOL_INPUT] = frozenset({"edits"}).union(*(tool.input_fields for tool in tools))
    if "tool_response" in given.event.fields and all(
        tool.name in ("Bash", "Write", "Edit") for tool in tools
    ):
        real[_TOOL_RESPONSE] = frozenset(key for tool in tools for key in response(tool.name, tool.example))
    return real


def _tells_much(path: FieldPath) -> bool:
    """A hook that gets only the session's id or the tool's name has nothing to work on."""
    return path[-1] not in COMMON_FIELDS and path not in (_TOOL_INPUT, _TOOL_RESPONSE, ("tool_name",))


def _field_meant(given: Given, path: FieldPath, real: dict[FieldPath, frozenset[str]]) -> FieldPath | None:
    holder, name = path[:-1], path[-1]
    if not holder and given.event.is_about_a_tool and name in _fields_of_tools(real):
        return (*_TOOL_INPUT, name)
    for right, wrong in WRONG_FIELD_NAMES.items():
        if name in wrong and right in real[holder]:
            return (*holder, right)
    if not holder and _is_a_real_field(name):  # so `prompt` is no slip for `prompt_id`
        return None
    alike = near_miss(name, real[holder], 0.85)
    return (*holder, alike) if alike else None


def _is_a_real_field(name: str) -> bool:
    return any(name in event.fields for event in EVENTS.values())


def _is_read_just_in_case(facts: Facts, path: FieldPath) -> bool:
    """A hook that is shared with other agents or events reads their fields beside ours."""
    if len(path) > 1:
        return False
    is_known_elsewhere = _is_a_real_field(path[0]) or any(
        path[0] in one for one in WRONG_FIELD_NAMES.values()
    )
    return is_known_elsewhere or not _is_relied_on(facts, path)


def _is_relied_on(facts: Facts, path: FieldPath) -> bool:
    return any(used[: len(path)] == path for used in facts.relied_on)


def _fields_of_tools(real: dict[FieldPath, frozenset[str]]) -> frozenset[str]:
    if _TOOL_INPUT in real:
        return real[_TOOL_INPUT] - {"edits"}
    return frozenset(name for tool in TOOLS.values() for name in tool.input_fields)


def _is_for_another_event(facts: Facts, name: str) -> bool:
    """A script that asks which event it got also reads the fields of other events, and fallbacks for them."""
    if ("hook_event_name",) not in facts.fields:
        return False
    backed_up = {
        right for right, wrong in WRONG_FIELD_NAMES.items() if name in wrong and (right,) in facts.fields
    }
    return any(event.fields.keys() & {name, *backed_up} for event in EVENTS.values())


def _cannot_do_without(
    given: Given, facts: Facts, path: FieldPath, useful: set[FieldPath], *, has_a_real_twin: bool
) -> bool:
    """A guard that tests the field is off, while a logger that reads real ones too only has a gap."""
    is_relied_on = _is_relied_on(facts, path)
    if has_a_real_twin:
        return is_relied_on or not useful
    if not is_relied_on:
        return False
    if path[:-1] == _TOOL_RESPONSE:
        return useful <= {("tool_input", "command")}
    return not useful and _belongs_elsewhere(given, path)


def _belongs_elsewhere(given: Given, path: FieldPath) -> bool:
    """Another event or tool has this field, so it is a mix-up and not a field of a newer Claude Code."""
    if path[-1] in ("tool_input", "tool_response", "prompt") or path[:-1] == _TOOL_INPUT:
        return True
    return len(path) == 1 and {path[0], given.event.matches} <= {"source", "trigger", "reason"}


INPUT_NOT_ON_STDIN = SECTION.rule(
    "input-not-on-stdin",
    summary="The event is expected in a variable, an argument or a `{{template}}`.",
    advice="Read the event as JSON from stdin.",
)
_TEMPLATE = lazy_pattern(r"\{\{ *(tool[\w.]*|file\w*|path|command|prompt) *\}\}")
_EVENT_VARIABLE = lazy_pattern(
    r"(CLAUDE_(HOOK_)?)?(TOOL_\w+|USER_PROMPT)|CLAUDE_(FILE\w*|COMMAND|BASH_COMMAND|PROMPT|HOOK_\w+|EVENT\w*)"
)
_PLAIN_VARIABLE = lazy_pattern(r"(?i)(edited_|changed_)?file(_?(path|name))?s?|command|prompt")
# `[ "$1" = --quiet ]`, or a `case "$1"` with a flag among its patterns.
_TAKES_FLAGS = lazy_pattern(r"""(1|2|1:-)[]}]?"? *=+ *["']?-|case "?\$\{?1\b.*\s+.*(?<![\w*])--?[a-z-]+\)""")


@SECTION.checks_code
def event_in_a_template(given: Given, facts: Facts) -> Iterator[Finding]:
    """For `prettier {{file_path}}`."""
    template = _TEMPLATE.search(given.handler.name)
    if template and not facts.reads_stdin and not facts.partial:
        cause = f"Claude Code does not fill in `{template[0]}`: the event comes on stdin"
        yield given.breakage(INPUT_NOT_ON_STDIN, given.origin, cause)


@SECTION.checks_code
def event_in_a_variable_or_argument(given: Given, facts: Facts) -> Iterator[Finding]:
    """For a hook that reads `$TOOL_INPUT` or `$1`, and never stdin."""
    if facts.reads_stdin:
        return
    for name, place in facts.unset.items():
        is_bare_in_the_command = place == given.origin and not facts.partial
        if name in ("1", "2") and not facts.mentions(_TAKES_FLAGS):
            needs_the_event = given.event.is_about_a_tool or given.event.name == "UserPromptSubmit"
            cause = f"Argument {name} is never given: the event comes on stdin"
            yield given.breakage(
                INPUT_NOT_ON_STDIN, place, cause, certain=needs_the_event and not facts.partial
            )
        elif _EVENT_VARIABLE.fullmatch(name) or (is_bare_in_the_command and _PLAIN_VARIABLE.fullmatch(name)):
            cause = f"Claude Code never sets ${name}: the event comes on stdin"
            yield given.breakage(INPUT_NOT_ON_STDIN, place, cause)


STDIN_READ_TWICE = SECTION.rule(
    "stdin-read-twice",
    summary="The event is no longer on stdin when it is read.",
    advice="Read stdin once, into a variable.",
)
INPUT_NOT_PARSED = SECTION.rule(
    "input-not-parsed",
    summary="The event is used as an object, but was not parsed into one.",
    advice="Use `json.load(sys.stdin)`, or `JSON.parse(fs.readFileSync(0, 'utf8'))`.",
)
MANGLED_INPUT = SECTION.rule(
    "mangled-input",
    summary="The shell changes the event's backslashes before it is parsed.",
    advice="Use `input=$(cat)` and `printf '%s' \"$input\"`.",
)
NEVER_TRUE = SECTION.rule(
    "never-true",
    summary="A comparison with the event can never hold.",
    advice="Compare with what Claude Code sends: exact tool names, absolute paths, and `jq -r` for text.",
)
# How a literal of each kind starts, if it can only match a relative path.
_RELATIVE_START = {"equal": r"[\w.*]", "prefix": r"[\w.]", "glob": r"[\w.]", "regex": r"\^(\w|\\\.)[^|]*$"}


@SECTION.checks_code
def tool_names_that_never_come(given: Given, facts: Facts) -> Iterator[Finding]:
    """For `tool_name == "bash"`, and for a script that waits for a tool which its matcher keeps out."""
    if facts.partial:
        return
    tests = facts.patterns.items()
    awaited = {
        pattern.text: place for pattern, place in tests if pattern.direct and pattern.field == ("tool_name",)
    }
    for name, place in awaited.items():
        if name.title() in TOOLS and name.title() not in awaited:
            yield given.breakage(NEVER_TRUE, place, f"The tool is called `{name.title()}`, never `{name}`")
    does_nothing = not facts.says and not facts.acts and not any(one.code for one in facts.exits)
    knows_the_tools = bool(given.tools) and all(tool in TOOLS for tool in given.tools)
    gets_one = any(tool in name for tool in given.tools for name in awaited)
    if awaited and does_nothing and knows_the_tools and not gets_one:
        cause = (
            f"The script waits for {', '.join(awaited)}, but the matcher sends only {', '.join(given.tools)}"
        )
        yield given.breakage(NEVER_TRUE, next(iter(awaited.values())), cause)


@SECTION.checks_code
def only_relative_paths(given: Given, facts: Facts) -> Iterator[Finding]:
    """For `[ "$file" = .env ]`, with no test beside it that an absolute path could meet."""
    tests = [one for one in facts.patterns if one.field == ("tool_input", "file_path") and one.text != "null"]
    if tests and all(map(_needs_a_relative_path, tests)):
        cause = f"`file_path` is absolute, and never matches the literal `{tests[-1].text}`"
        yield given.breakage(NEVER_TRUE, facts.patterns[tests[-1]], cause)


def _needs_a_relative_path(pattern: Pattern) -> bool:
    if not pattern.direct or pattern.how not in _RELATIVE_START:
        return False
    if pattern.text.startswith("./"):  # how the analysis spells "$PWD"/
        return False
    return bool(re.match(_RELATIVE_START[pattern.how], pattern.text))
