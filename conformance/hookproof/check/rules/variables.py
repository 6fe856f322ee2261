"""Variables that a hook counts on, and never gets. They are found in its text, whatever its language."""

import re
from collections.abc import Iterator
from functools import cache

from hookproof.check.facts.effects import Location
from hookproof.check.facts.gathered import Facts
from hookproof.check.facts.given import Given
from hookproof.check.finding import Finding
from hookproof.check.rules.section import Section
from hookproof.claude.protocol.events import IN_THE_AGENTS_LOOP
from hookproof.util.lazy_pattern import lazy_pattern

SECTION = Section("Variables")

UNSET_VARIABLE = SECTION.rule(
    "unset-variable",
    summary="The hook reads a variable that hooks never get.",
    advice="Take the value from the event on stdin, from a file, or from `env` in the settings.",
)
# What people guess at, and the field of the event that holds it.
_GUESSES = {
    "CLAUDE_SESSION_ID": "session_id",
    "CLAUDE_CONVERSATION_ID": "session_id",
    "CLAUDE_TRANSCRIPT_PATH": "transcript_path",
    "CLAUDE_CWD": "cwd",
    "CLAUDE_WORKING_DIR": "cwd",
    "CLAUDE_PERMISSION_MODE": "permission_mode",
    "CLAUDE_AGENT_ID": "agent_id",
    "CLAUDE_AGENT_TYPE": "agent_type",
    "CLAUDE_STOP_HOOK_ACTIVE": "stop_hook_active",
}
_OPTION = "CLAUDE_PLUGIN_OPTION_"
_ENV_FILE = "CLAUDE_ENV_FILE"
_EXPORT = lazy_pattern(r"\bexport +([A-Z][A-Z0-9_]+)=")
_USUALLY_SET = lazy_pattern(r".*PATH|.*HOME|LANG|LC_\w+|TZ|TMPDIR|EDITOR|CI")
_COMMENT_LINE = lazy_pattern(r"\s*(#|//|/?\*)")


def _code_of(given: Given, facts: Facts) -> Iterator[tuple[Location, str]]:
    """The command, and each line of the scripts that is no comment."""
    yield given.origin, given.handler.name
    for script, text in facts.scripts.items():
        for number, line in enumerate(text.split("\n"), 1):
            if not _COMMENT_LINE.match(line):
                yield Location(script, number), line


def _mentions(given: Given, facts: Facts, name: str) -> bool:
    return name in given.handler.name or any(name in text for text in facts.scripts.values())


def _first_read(given: Given, facts: Facts, name: str) -> Location | None:
    """Unless the settings or the hook itself give the variable a value."""
    if name in given.environment or not _mentions(given, facts, name):
        return None
    lines = [(place, line) for place, line in _code_of(given, facts) if name in line]
    if any(re.search(rf"\b{name}=", line) for _, line in lines):
        return None
    return next((place for place, line in lines if _read_of(name).search(line)), None)


@cache
def _read_of(name: str) -> re.Pattern[str]:
    """`$NAME`, `os.environ.get("NAME")`, `process.env.NAME`, `$ENV{NAME}` and their like."""
    return re.compile(rf"""(\$\{{?|(?i:env|environ)(\.get|\.fetch)?[.\[({{]["']?){name}\b""")


@SECTION.checks_code
def guessed_variable(given: Given, facts: Facts) -> Iterator[Finding]:
    """For `${CLAUDE_SESSION_ID:-$$}`, but not where it is the last resort after the event's own field."""
    for name, field in _GUESSES.items():
        place = _first_read(given, facts, name)
        if place and not _has_the_real_thing(given, facts, field):
            message = f"Hooks do not get ${name}, so it is always empty here."
            advice = f"Read `{field}` from the event on stdin."
            yield given.finding(UNSET_VARIABLE, place, message, certain=False, advice=advice)


def _has_the_real_thing(given: Given, facts: Facts, field: str) -> bool:
    if (field,) in facts.fields or _mentions(given, facts, f"CLAUDE_CODE_{field.upper()}"):
        return True
    # The code may not have been followed: `.id`, `["id"]`, `->{id}` and `{ id } =` count too.
    spellings = rf"""\.{field}\b|["']{field}["'][\]),]|->\{{{field}|\b{field}\b[\w\s,:]*\}} *="""
    return facts.mentions(re.compile(spellings))


@SECTION.checks_code
def effort_outside_the_loop(given: Given, facts: Facts) -> Iterator[Finding]:
    place = facts.unset.get("CLAUDE_EFFORT")
    if place and given.event.context != IN_THE_AGENTS_LOOP:
        message = f"A {given.event.name} hook does not get $CLAUDE_EFFORT, so it is always empty here."
        advice = "Read it on a tool's event or on Stop."
        yield given.finding(UNSET_VARIABLE, place, message, certain=False, advice=advice)


@SECTION.checks_code
def variable_of_a_plugin(given: Given, facts: Facts) -> Iterator[Finding]:
    """For a plugin's skill that counts on the data folder, and for an option in the wrong spelling."""
    plugin = given.handler.plugin
    if plugin is None:
        return
    options = [f"{_OPTION}{name.upper()}" for name, _ in plugin.options]
    for name, place in facts.unset.items():
        if given.handler.layer == "skill" and name.startswith((_OPTION, "CLAUDE_PLUGIN_DATA")):
            message = f"A skill's hook does not get ${name}, even in a plugin."
            advice = "Declare the hook in the plugin's `hooks/hooks.json`."
            yield given.finding(UNSET_VARIABLE, place, message, certain=False, advice=advice)
        elif name.startswith(_OPTION) and name not in options and (meant := _option_meant(name, options)):
            message = f"No option of the plugin is exported as ${name}, so it is always empty."
            yield given.finding(UNSET_VARIABLE, place, message, certain=False, advice=f"Write ${meant}.")


def _option_meant(name: str, options: list[str]) -> str | None:
    """`apiKey` is exported as APIKEY."""
    letters = name.upper().replace("_", "")
    return next((option for option in options if option.replace("_", "") == letters), None)


@SECTION.checks_together
def variable_from_the_env_file(hooks: list[tuple[Given, Facts]]) -> Iterator[Finding]:
    """For a guard that reads what a SessionStart hook has exported."""
    exported: set[str] = set()
    readers = []
    for given, facts in hooks:
        if not _mentions(given, facts, _ENV_FILE):
            readers.append((given, facts))
        elif _ENV_FILE in given.environment:
            exported.update(name for _, line in _code_of(given, facts) for name in _EXPORT.findall(line))
    for name in sorted(name for name in exported if not _USUALLY_SET.fullmatch(name)):
        for given, facts in readers:
            if place := _first_read(given, facts, name):
                message = f"${name} is written to {_ENV_FILE}, which reaches Bash calls but not hooks."
                yield given.finding(UNSET_VARIABLE, place, message, certain=False)


@SECTION.checks_together
def env_file_on_another_event(hooks: list[tuple[Given, Facts]]) -> Iterator[Finding]:
    """For a prompt hook that exports a variable, unless its script also serves an event that has the file."""
    served = {script for given, facts in hooks if _ENV_FILE in given.environment for script in facts.scripts}
    for given, facts in hooks:
        place = facts.unset.get(_ENV_FILE)
        if place and place.file not in served:
            message = f"A {given.event.name} hook does not get ${_ENV_FILE}, so nothing is exported."
            advice = "Export it from a SessionStart hook."
            yield given.finding(UNSET_VARIABLE, place, message, certain=False, advice=advice)
