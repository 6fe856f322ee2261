"""Fire a hook once, installed alone in a throw-away tree, to show that it is alive."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from hookproof.backends.backend import Cell, Needs
from hookproof.cases.case import Case
from hookproof.cases.loader import load_cases
from hookproof.claude import drivers
from hookproof.claude.protocol.handlers import LoadFailure
from hookproof.claude.protocol.local_files import read_local
from hookproof.claude.protocol.settings import load
from hookproof.engine.cell import OpenCell
from hookproof.engine.driver import Driver
from hookproof.engine.options import Options
from hookproof.engine.plan import Plan
from hookproof.engine.planned_case import PlannedCase
from hookproof.engine.proof import Host
from hookproof.engine.results import Result
from hookproof.engine.runner import run_plan
from hookproof.engine.workspace import Workspace
from hookproof.executor.messages import Entry
from hookproof.install import settings_text
from hookproof.install.installation import Installation
from hookproof.util.files import read_bytes


@cache
def first_event_of(name: str) -> Case:
    file = Path(__file__).with_name("first_events.toml")
    return {case.id: case for case in load_cases(read_bytes(file), file.name, "add")}[f"add/{name}"]


def takes_command(name: str) -> bool:
    return bool(first_event_of(name).steps[0].args)


class _Alone:
    """A project with the same name as the user's, and nothing of theirs in it."""

    has_own_handlers = True

    def __init__(self, installation: Installation, words: Sequence[str]) -> None:
        self.name = installation.root.resolve().name or "project"
        settings = settings_text.with_handlers("{}", installation.script, installation.installs, words)
        self.files = {installation.settings_name: settings, installation.script_name: installation.source}

    def needs(self, options: Options) -> Needs:
        return Needs(shared=[], may_run_unconfined=True)

    def host(self, options: Options) -> Host | None:
        return None

    def driver(self, cell: OpenCell, planned: PlannedCase) -> Driver:
        return drivers.project_driver(cell)

    @contextmanager
    def workspace(self, cell: OpenCell, planned: PlannedCase) -> Iterator[Workspace]:
        with cell.empty_workspace() as workspace:
            workspace.create(self.name)
            workspace.put({name: Entry(content=[(text, 1)]) for name, text in self.files.items()})
            yield workspace


def obstacle(installation: Installation) -> LoadFailure | None:
    """What else in the project's settings keeps Claude Code from running the hook."""
    file = f"{installation.root}/{installation.settings_name}"
    declared = load(read_local, str(installation.root)).handlers
    ours = [one for one in declared if one.source.file == file and installation.script in str(one.keys)]
    return next((one.dead for one in ours if one.dead), None)


def fire_once(name: str, installation: Installation) -> Result:
    case = first_event_of(name)
    (step,) = case.steps
    planned = PlannedCase(replace(case, steps=[replace(step, args=[])]), is_shipped=True)
    plan = Plan(subject=_Alone(installation, step.args), cases=[planned])
    return run_plan(plan, [Cell()], Options(), lambda _: None).results[0]
