"""Set what `check` read beside what a trial saw: one cause is shown once, and a launch beats a reading."""

from collections.abc import Iterable

from msgspec.structs import replace

from hookproof.check.finding import Finding, Rule
from hookproof.check.rules import (
    answers,
    configuration,
    control,
    filters,
    inputs,
    locations,
    startup,
    variables,
)
from hookproof.check.rules.portability import UNPORTABLE_FLAG
from hookproof.trials.breakdown import CRASH, HANG, NOT_TRIED, START
from hookproof.trials.ignored_output import IGNORED_OUTPUT
from hookproof.trials.relations.awkward_text import TEXT
from hookproof.trials.relations.cd import CD
from hookproof.trials.relations.env_for_hooks import ENV_FOR_HOOKS
from hookproof.trials.relations.failed_call import FAILED_CALL
from hookproof.trials.relations.indiscriminate import ALLOWS_EVERYTHING, BLOCKS_EVERYTHING
from hookproof.trials.relations.objection import NO_BLOCK
from hookproof.trials.relations.other_shell import SHELL
from hookproof.trials.relations.spaces import SPACES
from hookproof.trials.relations.stop_loop import STOP_LOOP
from hookproof.trials.relations.unheard_text import UNHEARD_TEXT
from hookproof.trials.relations.wrong_input import WRONG_INPUT
from hookproof.trials.target import Target

_CANNOT_RUN = {
    *startup.SECTION.rules.values(),
    *locations.SECTION.rules.values(),
    configuration.NOT_STARTED,
    UNPORTABLE_FLAG,
} - {locations.UNQUOTED_PATH}
_MISREADS = {*inputs.SECTION.rules.values(), *variables.SECTION.rules.values()}
_MISANSWERS = set(answers.SECTION.rules.values())
_LOSES_ITS_BLOCK = {
    *(control.EXIT_CODE, control.UNHEARD, control.BLOCK_SWALLOWED),
    *(control.CANNOT_BLOCK, control.ASYNC_BLOCK, control.NEVER_BLOCKS),
}

# For a rule of the trials, those of `check` that name the same fault.
_SAME_FAULT: dict[Rule, set[Rule]] = {
    START: {startup.BAD_SHEBANG, locations.MISSING_SCRIPT, UNPORTABLE_FLAG},
    CRASH: {control.ERREXIT, control.EXIT_CODE, startup.NO_TERMINAL, startup.DEV_STREAM, UNPORTABLE_FLAG},
    HANG: {control.OUTLASTS_TIMEOUT},
    IGNORED_OUTPUT: _MISANSWERS,
    NO_BLOCK: _LOSES_ITS_BLOCK,
    ALLOWS_EVERYTHING: {control.ALLOW_BY_DEFAULT},
    STOP_LOOP: {control.STOP_LOOP},
    WRONG_INPUT: _MISREADS,
    SPACES: {locations.UNQUOTED_PATH},
    CD: {locations.RELATIVE_PATH},
    SHELL: {startup.BASHISM},
    UNHEARD_TEXT: _LOSES_ITS_BLOCK | _MISANSWERS,
    FAILED_CALL: {inputs.UNKNOWN_FIELD},
    ENV_FOR_HOOKS: {variables.UNSET_VARIABLE},
    TEXT: {answers.UNESCAPED_JSON, inputs.MANGLED_INPUT, inputs.INPUT_NOT_PARSED},
}
# And those whose errors lead to it.
_FOLLOWS_FROM: dict[Rule, set[Rule]] = {
    START: _CANNOT_RUN,
    CRASH: _CANNOT_RUN | _MISREADS,
    NOT_TRIED: _CANNOT_RUN | _MISREADS | _MISANSWERS | _LOSES_ITS_BLOCK | set(filters.SECTION.rules.values()),
    NO_BLOCK: _CANNOT_RUN | _MISREADS | _MISANSWERS | {control.ERREXIT},
    BLOCKS_EVERYTHING: _CANNOT_RUN | _MISREADS,
    STOP_LOOP: _CANNOT_RUN | _MISREADS,
}


def is_explained(seen: Finding, readings: Iterable[Finding]) -> bool:
    """Whether a trial's finding only says again what one of `check` says."""
    for reading in readings:
        if reading.severity == "error" and reading.rule in _FOLLOWS_FROM.get(seen.rule, ()):
            return True
        if _is_the_same(seen, reading) and (reading.severity == "error" or seen.severity == "warning"):
            return True
    return False


def borne_out(seen: Finding, readings: Iterable[Finding]) -> list[Finding]:
    """The warnings of `check` that this error of a trial shows to be true, and so replaces."""
    return [reading for reading in readings if seen.severity == "error" and _is_the_same(seen, reading)]


def with_their_places(seen: Finding, readings: list[Finding]) -> Finding:
    clues = [f" {reading.file}:{reading.line}: {reading.message}" for reading in readings]
    return replace(seen, message=seen.message + "".join(clues))


def left_unmended(target: Target, readings: Iterable[Finding]) -> list[Finding]:
    """A fault that was mended for the trial explains nothing that the trial saw."""
    return [
        reading
        for reading in readings
        if not (reading.rule.id in target.mended_rules and (reading.edit or reading.file == target.file))
    ]


def _is_the_same(seen: Finding, reading: Finding) -> bool:
    return reading.rule in _SAME_FAULT.get(seen.rule, ())
