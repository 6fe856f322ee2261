"""The files in a bundle that record a project."""

import re
from pathlib import PurePosixPath

from hookproof.cases.case import Case
from hookproof.cases.loader import load_cases
from hookproof.engine.plan import Plan
from hookproof.engine.planned_case import PlannedCase
from hookproof.evidence.bag import DamagedError
from hookproof.evidence.entries import Files, below, decoded, pretty, within
from hookproof.project.recorded import RecordedProject, RunTerms
from hookproof.util.errors import HookproofError

_HASHES, _TERMS, _CASES = "sha256sums.txt", "terms.json", "cases/"
_HASH_LINE = re.compile(r"^([0-9a-f]{64})  (.+)$", re.MULTILINE)


def project_files(project: RecordedProject) -> dict[str, bytes]:
    hashes = "".join(f"{project.hashes[name]}  {name}\n" for name in sorted(project.hashes))
    files = within(_CASES, project.case_files)
    files[_HASHES] = hashes.encode(errors="surrogateescape")
    if project.terms:
        files[_TERMS] = pretty(project.terms)
    return files


def project_plan(name: str, ids: list[str], keyword: str | None, files: Files) -> Plan:
    hashes = files.get(_HASHES, b"").decode(errors="surrogateescape")
    project = RecordedProject(
        name=name,
        hashes={path: sha256 for sha256, path in _HASH_LINE.findall(hashes)},
        case_files=below(_CASES, files),
        terms=decoded(files, _TERMS, RunTerms) if _TERMS in files else None,
    )
    cases = _cases(project)
    accounted_for = {*ids, *(project.terms.not_run if project.terms else [])}
    if not keyword and cases.keys() - accounted_for:
        raise DamagedError("run.json does not list the cases that its case files call for")

    # The check and the trials are in no case file.
    planned = [PlannedCase(cases.get(one, Case(id=one))) for one in ids]
    return Plan(subject=project, cases=planned, keyword=keyword)


def _cases(project: RecordedProject) -> dict[str, Case]:
    cases = []
    for name, data in project.case_files.items():
        try:
            cases += load_cases(data, name, PurePosixPath(name).stem)
        except HookproofError as error:
            raise DamagedError(f"its cases cannot be read: {error}") from None
    return {case.id: case for case in cases}
