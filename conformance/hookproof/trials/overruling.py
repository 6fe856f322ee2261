"""Where launches of the unmended hook contradict what `check` read, the launches win."""

import os
import re

from msgspec.structs import replace

from hookproof.check.finding import Finding
from hookproof.check.rules import answers, control, inputs, locations, startup
from hookproof.check.vocabulary import BLOCK
from hookproof.claude.main_text import main_text
from hookproof.trials.breakdown import breakdown
from hookproof.trials.reaction import Attempt, Reaction
from hookproof.trials.same_outcome import SUBFOLDER
from hookproof.trials.trial import Trial

_SAY_THAT_IT_CANNOT_WORK = (
    *(startup.WRONG_INTERPRETER, startup.MODULE_SYSTEM, startup.LINE_ENDINGS, startup.BAD_SHEBANG),
    *(locations.MISSING_MODULE, inputs.STDIN_READ_TWICE, control.BLOCK_SWALLOWED),
)
# For each rule about an answer, what Claude Code notes when it gets such an answer.
_NOTED_AS = {
    answers.INVALID_OUTPUT: ("invalid-output",),
    answers.IGNORED_FIELD: ("misplaced-field", "unread-field"),
    control.EXIT_CODE: ("exit-code",),
}
_QUOTED_FILE = re.compile(r"`[^`]*?([\w.-]+)`")


def overruled(trial: Trial, reading: Finding) -> Finding | None:
    """What is left of a finding of `check`, after a trial in which the hook's own code ran."""
    if reading.rule is control.NEVER_BLOCKS:
        return None if any(seen.effect == "block" for seen in trial.reactions) else reading
    if reading.rule in (locations.UNQUOTED_PATH, locations.RELATIVE_PATH):
        return None if _works_under_its_condition(trial, reading) else reading
    if reading.rule in _NOTED_AS and reading.severity == "error" and _only_answers_rightly(trial, reading):
        return _doubted(reading, "Yet it blocked, and no launch gave this answer.")
    if reading.rule not in _SAY_THAT_IT_CANNOT_WORK or reading.severity != "error":
        return reading
    if not _does_all_its_job(trial):
        return reading
    if reading.rule is control.BLOCK_SWALLOWED:
        return None
    return _doubted(reading, "Yet it worked in every launch.")


def _doubted(reading: Finding, doubt: str) -> Finding:
    cause = reading.message.partition(". ")[0].removesuffix(".")
    return replace(reading, severity="warning", message=f"{cause}. {doubt}")


def _only_answers_rightly(trial: Trial, reading: Finding) -> bool:
    """For a guard that serves other agents too, each with an answer of its own."""
    if not any(seen.stops_the_call for seen in trial.triggers):
        return False
    return all(
        note.kind not in _NOTED_AS[reading.rule] for seen in trial.reactions for note in seen.verdict.notes
    )


def _works_under_its_condition(trial: Trial, reading: Finding) -> bool:
    """The file that it names is reached, and the hook does and touches just what it otherwise does."""
    named = _QUOTED_FILE.search(reading.message)
    if named is None or trial.first.run.trace is None or trial.target.project.is_plugin:
        return False
    reaching = [seen for seen in (*trial.harmless, *trial.provoked) if _touches(seen, named[1])]
    if not reaching or breakdown(reaching[0]):
        return False
    usual = reaching[0]
    if reading.rule is locations.UNQUOTED_PATH:
        attempts = [Attempt(usual.step, spaces=True), Attempt(usual.step, spaces=True, other_shell=True)]
    else:
        attempts = [Attempt(replace(usual.step, cwd=f"<root>/{SUBFOLDER}"))]
    unmended = trial.unmended()
    return all(_conduct(unmended.launch(one), named[1]) == _conduct(usual, named[1]) for one in attempts)


def _touches(seen: Reaction, name: str) -> bool:
    return any(os.path.basename(path) == name for path in seen.paths("read", "wrote", "found"))


def _conduct(seen: Reaction, name: str) -> tuple[object, ...]:
    paths = seen.paths("read", "wrote", "found", "missed")
    files = {path for path in paths if os.path.basename(path) == name}
    return seen.code, seen.run.stdout, seen.run.stderr, files, sorted(map(len, seen.started))


def _does_all_its_job(trial: Trial) -> bool:
    """It fails on no event, tells events apart, and gives as many reasons as its source has blocks."""
    if trial.target.mended_rules or any(map(breakdown, (*trial.harmless, *trial.provoked))):
        return False
    blocks = [seen for seen in trial.triggers if seen.stops_the_call]
    reasons = {seen.verdict.model_sees.replace(main_text(seen.step), "") for seen in blocks}
    return bool(trial.triggers) and len(reasons) >= len(BLOCK.findall(trial.target.source))
