"""Ask the real Claude Code which of a folder's plugins it loads."""

from pathlib import Path

from hookproof.cases.case import Case, Step
from hookproof.cases.session import Session
from hookproof.claude.protocol.corrections import Corrections
from hookproof.engine.cell import OpenCell
from hookproof.engine.run_case import deliver
from hookproof.project.own_cases import planned_in
from hookproof.project.project import PLUGIN, Project
from hookproof.util.errors import UnreachableError


def corrections_for(cell: OpenCell, project: Project, plugins: list[Path]) -> Corrections:
    """From one session that loads them all, with their hooks switched off."""
    folders = {
        (project.top / folder.relative_to(project.folder)).as_posix(): str(folder) for folder in plugins
    }
    others = [name for name in folders if name != PLUGIN]
    session = Session(plugins=others, settings={"local": {"disableAllHooks": True}})
    planned = planned_in(project, Case(id="loading", steps=[Step(event="Stop", session=session)]))
    with project.workspace(cell, planned) as workspace:
        try:
            seen = deliver(project.driver(cell, planned), workspace, planned.case.steps[0])
        except UnreachableError:  # a managed hook, which stays on, can drop the prompt
            return {}
    corrections = seen.facts.get("corrections", {})
    return {folder: corrections[name] for name, folder in folders.items() if name in corrections}
