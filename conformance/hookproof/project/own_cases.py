"""A user's own cases: where they are kept, and how they are planned."""

import os
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from hookproof.cases.case import Case, Step
from hookproof.cases.loader import load_cases
from hookproof.engine.planned_case import PlannedCase
from hookproof.executor.claude.tool_files import PATH_KEYS
from hookproof.executor.places import is_within
from hookproof.project import CASES_FOLDER
from hookproof.project.project import PLUGIN, Project
from hookproof.suites.lint import lint
from hookproof.suites.suite import CaseSource, Clause, Spec
from hookproof.util.files import read_bytes


def case_files(folder: Path) -> list[Path]:
    return sorted((folder / CASES_FOLDER).glob("*.toml"))


def cases_in(project: Project, file: Path, data: bytes) -> list[PlannedCase]:
    """A file in a `hook-tests/` has that folder's spec, and any other the project's."""
    spec = spec_of(file.parents[1] if file.parent.name == CASES_FOLDER else project.folder)
    cases = load_cases(data, str(file), file.stem)
    return [planned_in(project, case, spec.clauses_of(case) if spec else ()) for case in cases]


def spec_path(folder: Path) -> Path:
    return folder / CASES_FOLDER / "spec.md"


@cache
def spec_of(folder: Path) -> Spec | None:
    """It is linted against all the case files beside it, whichever of them are run."""
    path = spec_path(folder)
    if not os.path.lexists(path):
        return None
    spec = Spec(read_bytes(path), str(path))
    sources = []
    for file in case_files(folder):
        data = read_bytes(file)
        sources.append(CaseSource(str(file), data, load_cases(data, str(file), file.stem)))
    lint(spec, sources, each_case_needs_a_clause=False)  # a saved case has none
    return spec


def planned_in(project: Project, case: Case, clauses: tuple[Clause, ...] = ()) -> PlannedCase:
    return PlannedCase(replace(case, steps=[_in_project(project, step) for step in case.steps]), clauses)


def _mapped(project: Project, path: str, cwd: str = "<root>") -> str:
    """A path that is relative, or inside the user's folder, as a case spells it."""
    if path.startswith(("<", "~")):
        return path
    for spelling in project.spellings:
        if is_within(path, spelling):
            return os.path.normpath(f"<root>/{path.removeprefix(spelling)}")
    joined = os.path.join(cwd, path)
    return joined if ".." in path.split("/") else os.path.normpath(joined)


def within_project(project: Project, step: Step) -> Step:
    """The step with its folder and file mapped into the workspace."""
    cwd = _mapped(project, step.cwd)
    paths = {
        key: _mapped(project, path, cwd) for key in PATH_KEYS if isinstance(path := step.input.get(key), str)
    }
    return replace(step, cwd=cwd, input=step.input | paths)


def _in_project(project: Project, step: Step) -> Step:
    step = within_project(project, step)
    if project.is_plugin:
        return replace(step, session=replace(step.session, plugins=[PLUGIN, *step.session.plugins]))
    return step
