"""Faults in how a handler reads the event."""

import re
from collections.abc import Iterator

from hookproof.check.configuration import near_miss
from hookproof.check.reading.facts import BLOCK, Facts, Fault, Place
from hookproof.check.reading.flow import Scene
from hookproof.check.reading.values import FieldPath
from hookproof.claude.protocol.events import COMMON_FIELDS, EVENTS
from hookproof.claude.protocol.handlers import Handler
from hookproof.claude.protocol.tools import TOOLS, response, tool_named

_EVENT_VARIABLE = re.compile(
    r"(CLAUDE_(HOOK_)?)?(TOOL_\w+|USER_PROMPT)|CLAUDE_(FILE\w*|COMMAND|BASH_COMMAND|PROMPT|HOOK_\w+|EVENT\w*)|[12]"
)
_PLAIN_VARIABLE = re.compile(r"(?i)(edited_|changed_)?file(_?(path|name))?s?|command|prompt")
_TEMPLATE = re.compile(r"\{\{ *(tool[\w.]*|file\w*|path|command|prompt) *\}\}")
_TAKES_FLAGS = re.compile(r"""(1|2|1:-)[]}]?"? *=+ *["']?-|case "?\$\{?1\b.*\s+.*(?<![\w*])--?[a-z-]+\)""")
_GUESSED_ROOT = re.compile(r"CLAUDE_(PROJECT_(ROOT|PATH)|PLUGIN_(DIR|PATH|ROOT)|WORKSPACE\w*)")
# What tutorials and other agents call the fields.
_GUESSES = {
    "prompt": ("user_prompt", "message", "user_message", "user_input", "text", "input", "content"),
    "tool_input": ("input", "parameters", "params", "arguments", "args", "tool_args"),
    "tool_response": ("tool_output", "tool_result", "output", "result", "response"),
    "tool_name": ("tool", "name"),
    "hook_event_name": ("event", "hook_event", "event_name", "hook_type"),
    "last_assistant_message": ("message", "response", "last_message"),
    "file_path": ("path", "file", "filename", "notebook_path"),
    "notebook_path": ("file_path",),
    "command": ("cmd",),
    "new_string": ("content", "new_content", "new_text"),
    "content": ("new_string", "text", "file_text"),
    "stdout": ("output",),
}


def faults(handler: Handler, scene: Scene, facts: Facts, origin: Place) -> Iterator[Fault]:
    if EVENTS[handler.event].matches is None and handler.matcher not in (None, "", "*", ".*"):
        is_the_only_filter = handler.event == "UserPromptSubmit" and not (facts.reads_stdin or facts.acts)
        cause = f"{handler.event} has nothing to match, so the hook runs every time."
        yield Fault("matcher-ignored", origin, cause, is_the_only_filter)
    yield from _variables(handler, facts, origin)
    if EVENTS[handler.event].known != "named":
        yield from _fields(scene, facts)
    yield from _comparisons(scene, facts)


def _variables(handler: Handler, facts: Facts, origin: Place) -> Iterator[Fault]:
    if (template := _TEMPLATE.search(handler.name)) and not facts.reads_stdin and not facts.partial:
        cause = f"The host does not fill in `{template[0]}`: the event comes on stdin"
        yield Fault("input-not-on-stdin", origin, cause)
    is_about_a_text = EVENTS[handler.event].is_about_a_tool or handler.event == "UserPromptSubmit"
    for name, place in facts.unset.items():
        if name.isdigit() and facts.mentions(_TAKES_FLAGS):
            continue
        is_guessed = place == origin and not facts.partial and _PLAIN_VARIABLE.fullmatch(name)
        if (is_guessed or _EVENT_VARIABLE.fullmatch(name)) and not facts.reads_stdin:
            what = f"Argument {name} is never given" if name.isdigit() else f"The host never sets ${name}"
            is_sure = not name.isdigit() or (is_about_a_text and not facts.partial)
            yield Fault("input-not-on-stdin", place, f"{what}: the event comes on stdin", is_sure)
        elif name.islower() and not (facts.partial or facts.patterns) and facts.mentions(BLOCK):
            cause = f"Nothing sets ${name} here, and nothing from the event is compared."
            yield Fault("never-blocks", place, cause, certain=False)
        elif _GUESSED_ROOT.fullmatch(name) and not facts.scripts:
            yield Fault("missing-script", place, f"The host does not set ${name} for this hook")


def _fields(scene: Scene, facts: Facts) -> Iterator[Fault]:
    event, tools = EVENTS[scene.event], [tool_named(name) for name in scene.tools if name != "MultiEdit"]
    known: dict[FieldPath, frozenset[str]] = {(): event.input_fields}
    described = tools and all(tool.input_fields for tool in tools)
    if described:
        known["tool_input",] = frozenset({"edits"}).union(*(tool.input_fields for tool in tools))
        if "tool_response" in event.fields and all(tool.name in ("Bash", "Write", "Edit") for tool in tools):
            known["tool_response",] = frozenset(key for t in tools for key in response(t.name, t.example))
    nested = {name for tool in (tools if described else TOOLS.values()) for name in tool.input_fields}
    wrong = [path for path in facts.fields if path[-1] not in known.get(path[:-1], path)]
    useful = {p for p in facts.fields if p not in wrong and p[:1] not in wrong and p[-1] not in COMMON_FIELDS}
    useful -= {("tool_input",), ("tool_name",), ("tool_response",)}
    for path in wrong:
        *holder, name = path
        siblings = known[path[:-1]]
        guess = next((real for real in _GUESSES if name in _GUESSES[real] and real in siblings), None)
        meant = [*holder, guess or near_miss(name, siblings, 0.85)]
        if not holder and event.is_about_a_tool and name in nested:
            meant = ["tool_input", name]
        if tuple(meant) in facts.fields or (holder == ["tool_input"] and useful and not meant[-1]):
            continue  # a fallback, or for another tool that shares the script
        real_names = {
            name,
            *(real for real in _GUESSES if name in _GUESSES[real] and (real,) in facts.fields),
        }
        if ("hook_event_name",) in facts.fields and any(
            real_names & one.fields.keys() for one in EVENTS.values()
        ):
            continue  # for another event that shares the script
        is_relied_on = any(used[: len(path)] == path for used in facts.relied_on)
        elsewhere = name in {"tool_input", "tool_response", "prompt"} or holder == ["tool_input"]
        elsewhere |= not holder and {name, event.matches} <= {"source", "trigger", "reason"}
        certain = bool(meant[-1] and (is_relied_on or not useful)) or (
            is_relied_on and not useful and elsewhere
        )
        certain |= is_relied_on and holder == ["tool_response"] and not useful - {("tool_input", "command")}
        advice = f"Read `{'.'.join(map(str, meant))}`." if meant[-1] else ""
        cause = f"{scene.event}{' of ' + ', '.join(scene.tools) if holder else ''} has no `{'.'.join(path)}`"
        yield Fault("unknown-field", facts.fields[path], cause, certain, advice=advice)


def _comparisons(scene: Scene, facts: Facts) -> Iterator[Fault]:
    names = {p.text: place for p, place in facts.patterns.items() if p.field == ("tool_name",) and p.direct}
    for name, place in names.items():
        if name.title() in TOOLS.keys() - {name} - names.keys() and not facts.partial:
            yield Fault("never-true", place, f"The tool is called `{name.title()}`, never `{name}`")
    is_idle = not (facts.says or facts.acts or facts.partial or any(one.code for one in facts.exits))
    if (
        names
        and scene.tools
        and set(scene.tools) <= TOOLS.keys()
        and is_idle
        and not any(tool in name for tool in scene.tools for name in names)
    ):
        cause = (
            f"The script waits for {', '.join(names)}, but the matcher sends only {', '.join(scene.tools)}"
        )
        yield Fault("never-true", next(iter(names.values())), cause)
    paths = [pattern for pattern in facts.patterns if pattern.field == ("tool_input", "file_path")]
    start = {"equal": r"[\w.*]", "prefix": r"[\w.]", "glob": r"[\w.]", "regex": r"\^(\w|\\\.)[^|]*$"}
    paths = [one for one in paths if one.text != "null"]
    if paths and all(one.direct and re.match(start.get(one.how, "(?!)"), one.text) for one in paths):
        cause = f"`file_path` is absolute, and never matches the literal `{paths[-1].text}`"
        yield Fault("never-true", facts.patterns[paths[-1]], cause)
