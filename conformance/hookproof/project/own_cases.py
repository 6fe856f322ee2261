"""A user's own cases: where they are kept, and how they are planned."""

import os
from pathlib import Path

from msgspec.structs import replace

from hookproof.cases.case import Case, Step
from hookproof.cases.loader import load_cases
from hookproof.engine.planned_case import PlannedCase
from hookproof.project import CASES_FOLDER
from hookproof.project.project import PATH_KEYS, PLUGIN, Project


def case_files(folder: Path) -> list[Path]:
    return sorted((folder / CASES_FOLDER).glob("*.toml"))


def cases_in(project: Project, file: Path, data: bytes) -> list[PlannedCase]:
    return [planned_in(project, case) for case in load_cases(data, str(file), file.stem)]


def planned_in(project: Project, case: Case) -> PlannedCase:
    return PlannedCase(replace(case, steps=[_in_project(project, step) for step in case.steps]))


def _mapped(project: Project, path: str, cwd: str = "<root>") -> str:
    """A path that is relative, or inside the user's folder, as a case spells it."""
    if path.startswith(("<", "~")):
        return path
    for spelling in project.spellings:
        if f"{path}/".startswith(f"{spelling}/"):
            return os.path.normpath(f"<root>{path.removeprefix(spelling)}")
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
