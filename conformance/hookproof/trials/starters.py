"""Starter cases: for each handler, a harmless event and the first few that it reacts to, blocks first."""

from collections.abc import Iterator
from pathlib import Path

from hookproof.backends.backend import Cell
from hookproof.cases.case import Step
from hookproof.claude.main_text import main_text
from hookproof.engine.cell import OpenCell
from hookproof.engine.observation import Observation
from hookproof.engine.options import Options
from hookproof.engine.runner import open_cells
from hookproof.engine.workers import Workers
from hookproof.project.delivery import fire_in
from hookproof.project.saving import save_cases, without_secrets
from hookproof.trials.guards.seeds import seeds_of
from hookproof.trials.project_run import ProjectRun
from hookproof.trials.reaction import Reaction
from hookproof.trials.trial import Trial
from hookproof.util.errors import HookproofError

_MOST_REACTIONS = 3
_MOST_CANDIDATES = 12
_LONGEST_EVENT = 3000  # characters
_HEADING = """\
# Each case expects what the hooks did when this file was written. Read it: is that what they should do?
# `expect` is "block", "ask", "allow" or "none" (no hook decides). Run the cases with `hookproof test`.
"""


def write_starters(file: Path, project_run: ProjectRun, cell: Cell, options: Options) -> list[str]:
    """The trials find the events. Each is then sent to the hooks as they are, as its case will be."""
    if file.exists():
        raise HookproofError(f"{file}: it exists, and is left as it is")
    with open_cells(project_run.plan, [cell], options) as (opened,), Workers([opened]) as workers:
        targets = project_run.own_targets
        with project_run.trying(targets, [opened], None) as conclusions:
            trials = sorted((one.trial for one in conclusions), key=lambda one: targets.index(one.target))
            candidates = {trial: _candidates(trial) for trial in trials if trial.stimuli.harmless}
        pending = [workers.submit(list, _starters(*found, opened)) for found in candidates.items()]
        cases = {repr(step): (step, seen) for one in pending for step, seen in one.result()}
    if not cases:
        raise HookproofError("there is no command handler in the settings to write a case for")
    return save_cases(file, cases.values(), _HEADING)


def _starters(trial: Trial, candidates: list[Step], cell: OpenCell) -> Iterator[tuple[Step, Observation]]:
    project, harmless = trial.target.project, trial.stimuli.harmless[0]
    usual = fire_in(cell, project, harmless).seen
    if not usual.handlers or usual.refusals:
        return
    yield harmless, usual
    found = 0
    for step in map(without_secrets, candidates[:_MOST_CANDIDATES]):
        seen = fire_in(cell, project, step).seen
        stands_out = (seen.decision, bool(seen.model_sees)) != (usual.decision, bool(usual.model_sees))
        if stands_out and not seen.refusals:
            found += 1
            yield step, seen
        if found == _MOST_REACTIONS:
            return


def _candidates(trial: Trial) -> list[Step]:
    """One for each main text. A guard's seeds are best, since they read as real calls."""
    reactions = [seen for seen in trial.reactions if seen.effect != trial.first.effect and _is_plain(seen)]
    real_calls = _seeds(trial) if any(seen.stops_the_call for seen in reactions) else []
    others = [seen.step for seen in sorted(reactions, key=_unlikeliness)]
    steps: dict[str, Step] = {}
    for step in real_calls or others:
        steps.setdefault(main_text(step), step)
    return list(steps.values())


def _seeds(trial: Trial) -> list[Step]:
    seeds = seeds_of(trial)
    return [*seeds.commands, *(access.step for access in seeds.accesses), *seeds.contents, *seeds.addresses]


def _is_plain(seen: Reaction) -> bool:
    """As Claude Code would send it, and short enough to read."""
    step = seen.step
    is_bent = step.stdin is not None or step.pad_to or step.env or step.args or "tool_input" in step.fields
    return not (is_bent or seen.earlier) and len(repr((step.input, step.prompt))) < _LONGEST_EVENT


def _unlikeliness(seen: Reaction) -> tuple[bool, bool, int]:
    return seen.effect != "block", seen.step.cwd != "<root>", len(main_text(seen.step))
