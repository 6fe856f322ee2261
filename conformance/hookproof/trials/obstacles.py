"""Why a handler was not tried. It counts as tried only if its own code ran, with all that it needs."""

import os
from pathlib import PurePath

from hookproof.check.finding import Finding
from hookproof.check.rules.startup import MISSING_PROGRAM
from hookproof.engine import refusals
from hookproof.trials import complaints
from hookproof.trials.breakdown import NOT_TRIED, START, breakdown
from hookproof.trials.footprint import RUNS_OR_PARSES
from hookproof.trials.lacks import lack_of, may_be_a_program, not_installed
from hookproof.trials.reaction import Reaction
from hookproof.trials.target import Target, scripts_named_by
from hookproof.trials.trial import Trial


def obstacle(trial: Trial) -> str | None:
    """By its launches so far. Such as: `bun` is not installed here."""
    if not trial.stimuli.harmless:
        return "no event could be made up for its matcher"
    first, reactions = trial.first, trial.reactions
    if first.run.refusals:
        return refusals.describe(first.run.refusals)
    trouble = breakdown(first)
    if trouble and trouble.rule is NOT_TRIED:
        return f"{lack_of(first)}; it {first.story}"
    does_not_load = first.code != 0 and complaints.fails_to_load(first.run.stderr)
    if trouble and (trouble.rule is START or does_not_load):
        return f"it does not start; it {first.story}"
    if first.run.trace is None or first.run.state == "timed-out":
        return None
    if any(seen.effect for seen in reactions):
        return None
    return _silent_obstacle(trial.target, reactions)


def not_tried(trial: Trial) -> Finding | None:
    why = obstacle(trial)
    return trial.target.warning(NOT_TRIED, f"was not tried: {why}") if why else None


def program_of(finding: Finding) -> str:
    """That `check` misses on this machine."""
    return finding.message.split("`")[1] if finding.rule is MISSING_PROGRAM else ""


def _silent_obstacle(target: Target, reactions: list[Reaction]) -> str | None:
    """For `runner guard.ts 2>/dev/null || true`, which looks like a hook that has no objection."""
    missing = list(dict.fromkeys(name for seen in reactions for name in seen.missing))
    started = {os.path.basename(argv[0]) for seen in reactions for argv in seen.started}
    unread = _unread_script(target, reactions)
    for name in filter(may_be_a_program, missing):
        if unread or _is_vital(name, target, started):
            return not_installed(name)
    if unread:
        said = f"; it {reactions[0].story}" if reactions[0].unheard else ""
        return f"its command never got as far as {unread}{said}"
    return None


def _unread_script(target: Target, reactions: list[Reaction]) -> str | None:
    """The last that its command names. By its stem, since it may be a link or another's fallback."""
    scripts = scripts_named_by(target.handler, target.project.folder)
    if not scripts:
        return None
    paths = [path for seen in reactions for path in seen.paths("read")]
    paths += [word for seen in reactions for call in seen.called for word in call.args]  # `pytest test_a.py`
    was_read = {scripts[-1].stem, scripts[-1].resolve().stem} & {PurePath(path).stem for path in paths}
    return None if was_read else scripts[-1].name


def _is_vital(program: str, target: Target, started: set[str]) -> bool:
    if program in map(program_of, target.static_findings):
        return True
    if RUNS_OR_PARSES.fullmatch(program):
        return not any(map(RUNS_OR_PARSES.fullmatch, started))  # or else it has a fallback
    return not target.scripts and program == target.handler.name.split()[0]
