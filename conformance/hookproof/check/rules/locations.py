"""Faults in how a hook names its files. The analysis reports most of them, as it opens each file."""

from collections.abc import Iterator

from hookproof.check.facts.gathered import Facts
from hookproof.check.facts.given import Given
from hookproof.check.finding import Finding
from hookproof.check.rules.section import Section
from hookproof.util.lazy_pattern import lazy_pattern

SECTION = Section("Paths and quoting")

MISSING_SCRIPT = SECTION.rule(
    "missing-script",
    summary="A file that the hook needs does not exist.",
    advice="Correct the path.",
)
_GUESSED_ROOT = lazy_pattern(
    r"CLAUDE_(PROJECT_(ROOT|PATH)|PLUGIN_(DIR|PATH|ROOT)|SKILL_(DIR|ROOT|PATH)|WORKSPACE\w*)"
)


@SECTION.checks_code
def script_below_a_guessed_variable(given: Given, facts: Facts) -> Iterator[Finding]:
    """For `"$CLAUDE_PROJECT_ROOT"/guard.sh` and `${CLAUDE_SKILL_DIR}/guard.sh`, if no script is reached."""
    if facts.scripts:
        return
    for name, place in facts.unset.items():
        if _GUESSED_ROOT.fullmatch(name):
            is_beside_its_hooks = given.in_plugin or given.handler.source.is_a_skill_file
            root = "CLAUDE_PLUGIN_ROOT" if is_beside_its_hooks else "CLAUDE_PROJECT_DIR"
            cause = f"Claude Code does not set ${name} for this hook"
            yield given.breakage(MISSING_SCRIPT, place, cause, advice=f'Start the path with "${root}".')


RELATIVE_PATH = SECTION.rule(
    "relative-path",
    summary="A relative path is looked up in the agent's current folder.",
    advice='Start it with `"$CLAUDE_PROJECT_DIR"` or `"$CLAUDE_PLUGIN_ROOT"`.',
)
UNQUOTED_PATH = SECTION.rule(
    "unquoted-path",
    summary="A path splits into several words when it has a space.",
    advice="Put it in double quotes. For xargs, use `-I{}`.",
)
UNEXPANDED_PATH = SECTION.rule(
    "unexpanded-path",
    summary="A variable or `~` is taken literally.",
    advice="Use double quotes in a shell, and `${CLAUDE_PROJECT_DIR}` with braces in `args`.",
)
EXEC_FORM = SECTION.rule(
    "exec-form",
    summary="With `args` there is no shell, and `command` is one program's name.",
    advice="Move the other words to `args`, or drop `args`.",
)
MISSING_MODULE = SECTION.rule(
    "missing-module",
    summary="An import cannot be found where the hook is installed.",
    advice="Import relative to the script's own folder, not through the name of a folder above it.",
)
