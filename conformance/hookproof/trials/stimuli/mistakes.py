"""An event in the forms that mistaken hooks expect. The source only says which are worth a launch."""

import json
from typing import Any

from msgspec.structs import replace

from hookproof.cases.case import Step
from hookproof.check.vocabulary import WRONG_FIELD_NAMES
from hookproof.claude.main_text import main_text
from hookproof.claude.protocol.tools import tool_named
from hookproof.util.lazy_pattern import lazy_pattern

_SPACED_MEMBER = lazy_pattern(r'"(tool_name|command|file_path|prompt|content)\\?": ')
_FIRST_ARGUMENT = lazy_pattern(r"\$\{?1\b|argv\[[12]\]")
_PARSED_ARGUMENT = lazy_pattern(r"(loads|parse)\((\w+\.)?argv|\$\{?1\b.*\bjq\b")
_INPUT_VARIABLE = lazy_pattern(
    r"\b(?:CLAUDE_|HOOK_|TOOL_)+(?!PROJECT|PLUGIN|CODE|ENV)\w*(?:INPUT|FILE|PATH|COMMAND|PROMPT|NAME)\w*"
)


def mistaken_forms(step: Step, source: str) -> dict[str, Step]:
    """By what the mistake is."""
    variables = sorted(set(_INPUT_VARIABLE.findall(source)))
    forms = {
        "under a field name that Claude Code does not use": _under_wrong_names(step),
        "with a blank after each colon, and Claude Code's JSON has none": _with_blanks(step, source),
        f"in a variable that Claude Code does not set (${min(variables, default='')})": _in(variables, step),
        "as an argument, and Claude Code sends it on stdin": _as_an_argument(step, source),
        "with a relative path, and Claude Code's are absolute": _with_a_relative_path(step),
        "with the tool's name in lower case": _in_lower_case(step, source),
    }
    return {mistake: form for mistake, form in forms.items() if form}


def _under_wrong_names(step: Step) -> Step | None:
    tool_input = _with_wrong_names(step.input)
    own = _own_fields(replace(step, input=tool_input))
    fields = _with_wrong_names(own) | tool_input
    return replace(step, fields=fields) if fields.keys() - own.keys() else None


def _with_blanks(step: Step, source: str) -> Step | None:
    return replace(step, stdin=_as_json(step)) if _SPACED_MEMBER.search(source) else None


def _in(variables: list[str], step: Step) -> Step | None:
    by_last_word = {"NAME": step.tool or "", "INPUT": json.dumps(step.input or {"prompt": step.prompt})}
    env: dict[str, Any] = {}
    for name in variables:
        env[name] = by_last_word.get(name.rpartition("_")[2], main_text(step))
    return replace(step, env=env) if env else None


def _as_an_argument(step: Step, source: str) -> Step | None:
    if not _FIRST_ARGUMENT.search(source):
        return None
    argument = _as_json(step) if _PARSED_ARGUMENT.search(source) else main_text(step)
    return replace(step, args=[argument])


def _with_a_relative_path(step: Step) -> Step | None:
    field = tool_named(step.tool or "").path_field
    if field is None or step.event != "PreToolUse":
        return None
    relative = step.input | {field: main_text(step).removeprefix("<root>/")}
    return replace(step, fields={"tool_input": relative})


def _in_lower_case(step: Step, source: str) -> Step | None:
    name = (step.tool or "").lower()
    is_named = name and (f'"{name}"' in source or f"'{name}'" in source)
    return replace(step, fields={"tool_name": name}) if is_named else None


def _with_wrong_names(given: dict[str, Any]) -> dict[str, Any]:
    wrong = {name: given[key] for key in given for name in WRONG_FIELD_NAMES.get(key, ())}
    return wrong | given


def _own_fields(step: Step) -> dict[str, Any]:
    return {"tool_name": step.tool, "tool_input": step.input} if step.tool else {"prompt": step.prompt}


def _as_json(step: Step) -> str:
    return json.dumps({"hook_event_name": step.event, "cwd": "<root>", **_own_fields(step)})
