"""Fire a hook once, installed alone in a throw-away tree, to show that it is alive."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from hookproof.backends.backend import Cell, Provides
from hookproof.box import Box
from hookproof.cases.case import Case
from hookproof.cases.loader import load_cases
from hookproof.cells import Options
from hookproof.executor.messages import Entry
from hookproof.files import read_bytes
from hookproof.host.handlers import Problem
from hookproof.host.settings import load, read_local
from hookproof.install import handlers
from hookproof.install.changes import Installation
from hookproof.plan import Job, Plan
from hookproof.results import Result
from hookproof.runner import run_plan


@cache
def trial_for(name: str) -> Case:
    file = Path(__file__).with_name("trials.toml")
    return {case.id: case for case in load_cases(read_bytes(file), file.name, "add")}[f"add/{name}"]


def takes_command(name: str) -> bool:
    return bool(trial_for(name).steps[0].args)


class _Alone:
    """A project with the same name as the user's, and nothing of theirs in it."""

    shared: Sequence[Path] = ()

    def __init__(self, installation: Installation, words: Sequence[str]) -> None:
        self.name = installation.root.resolve().name or "project"
        settings = handlers.with_handlers("{}", installation.script, installation.installs, words)
        self.files = {installation.settings_name: settings, installation.script_name: installation.source}

    def turn(self, provides: Provides) -> AbstractContextManager[object]:
        return nullcontext()

    def furnish(self, box: Box, case: Case, provides: Provides) -> None:
        box.names["<root>"] = f"{box.base}/work/{self.name}"
        box.create({name: Entry(content=[(text, 1)]) for name, text in self.files.items()})


def obstacle(installation: Installation) -> Problem | None:
    """What else in the project's settings keeps the host from running the hook."""
    file = f"{installation.root}/{installation.settings_name}"
    declared = load(read_local, str(installation.root)).handlers
    ours = [one for one in declared if one.source.file == file and installation.script in str(one.keys)]
    return next((one.dead for one in ours if one.dead), None)


def fire_once(name: str, installation: Installation) -> Result:
    case = trial_for(name)
    (step,) = case.steps
    job = Job(case=replace(case, steps=[replace(step, args=[])]), project=_Alone(installation, step.args))
    return run_plan(
        Plan(subject=name, jobs=[job], is_all_ours=True), [Cell()], Options(), lambda _: None
    ).results[0]
