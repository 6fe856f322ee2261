"""Starter cases: for each handler, a harmless event and the first few that it reacts to."""

from collections.abc import Iterator
from pathlib import Path

from hookproof.cases.case import Step
from hookproof.engine.cell import OpenCell
from hookproof.engine.observation import Observation
from hookproof.engine.workers import Workers
from hookproof.project.delivery import fire_in
from hookproof.project.saving import save_cases, without_secrets
from hookproof.trials.stimuli.made_up_events import Stimuli
from hookproof.trials.target import Target
from hookproof.util.errors import HookproofError

_MOST_REACTIONS = 3
_HEADING = """\
# Each case expects what the hooks did when this file was written. Read it: is that what they should do?
# `expect` is "block", "ask", "allow" or "none" (no hook decides). Run the cases with `hookproof test`.
"""


def write_starters(file: Path, targets: list[Target], cell: OpenCell) -> list[str]:
    if file.exists():
        raise HookproofError(f"{file}: it exists, and is left as it is")
    with Workers([cell]) as workers:
        pending = [workers.submit(list, _starters(target, cell)) for target in targets]
        cases = {repr(step): (step, seen) for one in pending for step, seen in one.result()}
    if not cases:
        raise HookproofError("there is no command handler in the settings to write a case for")
    return save_cases(file, cases.values(), _HEADING)


def _starters(target: Target, cell: OpenCell) -> Iterator[tuple[Step, Observation]]:
    stimuli = Stimuli(target)
    if not stimuli.harmless:
        return
    usual = fire_in(cell, target.project, stimuli.harmless[0]).seen
    if not usual.handlers or usual.refusals:
        return
    yield stimuli.harmless[0], usual
    steps = [without_secrets(step) for step in stimuli.provoking]
    found = 0
    for step in steps:
        # The last holds all the words at once, and makes a poor example.
        if found == _MOST_REACTIONS or (found and step is steps[-1]):
            return
        seen = fire_in(cell, target.project, step).seen
        if (seen.decision, bool(seen.model_sees)) != (usual.decision, bool(usual.model_sees)):
            found += 1
            yield step, seen
