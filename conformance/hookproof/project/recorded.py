"""A project as a bundle knows it: by its case files, and only hashes of the rest, which may hold secrets."""

from contextlib import AbstractContextManager
from typing import NoReturn

from msgspec import Struct

from hookproof.backends.backend import Needs
from hookproof.check.baseline import Accepted
from hookproof.engine.cell import OpenCell
from hookproof.engine.driver import Driver
from hookproof.engine.options import Options
from hookproof.engine.plan import Plan
from hookproof.engine.planned_case import PlannedCase
from hookproof.engine.proof import Host
from hookproof.engine.workspace import Workspace
from hookproof.util.errors import HookproofError


class RunTerms(Struct, frozen=True, kw_only=True):
    """What the run left out, and what a rerun has to be told."""

    rules_off: list[str] = []
    findings_off: list[str] = []  # by those rules, a comment or the baseline
    not_run: list[str] = []  # case files or cases of the project
    only_cases: bool = False  # as under pytest: no check and no trials
    ignore: list[str] = []
    baseline: list[Accepted] = []
    cases_given: bool = False  # with --cases, in place of the project's own
    shell_named: bool = False
    python_named: bool = False
    included: list[str] | None = None  # what --user added, if it was given


class RecordedProject(Struct, frozen=True):
    """A subject that can be shown, but not run."""

    name: str
    hashes: dict[str, str]  # of settings and scripts, by their paths in the project
    case_files: dict[str, bytes]
    terms: RunTerms | None  # format 1 has none
    has_own_handlers: bool = True

    def needs(self, options: Options) -> Needs:
        _refuse()

    def host(self, options: Options) -> Host | None:
        _refuse()

    def workspace(self, cell: OpenCell, planned: PlannedCase) -> AbstractContextManager[Workspace]:
        _refuse()

    def driver(self, cell: OpenCell, planned: PlannedCase) -> Driver:
        _refuse()


def recorded_project(plan: Plan) -> RecordedProject | None:
    return plan.subject if isinstance(plan.subject, RecordedProject) else None


def _refuse() -> NoReturn:
    raise HookproofError("the record of a project cannot be run")
