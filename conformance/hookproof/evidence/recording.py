"""Make the record of a project that a bundle holds."""

import json
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from hookproof.backends.backend import Cell
from hookproof.check import scope
from hookproof.check.finding import Finding
from hookproof.check.policy import POLICY_FILE
from hookproof.claude.protocol.function_hooks import module_files
from hookproof.claude.protocol.handlers import FUNCTION
from hookproof.claude.protocol.local_files import read_local
from hookproof.engine.runner import Run
from hookproof.evidence.bag import digest
from hookproof.project import CASES_FOLDER
from hookproof.project.own_cases import case_files
from hookproof.project.recorded import RecordedProject, RunTerms
from hookproof.project.secrets import is_env_file
from hookproof.trials.project_run import ProjectRun
from hookproof.util.errors import HookproofError
from hookproof.util.files import MIB, read_bytes, read_text
from hookproof.util.text import one_line

# Where a project says what it is called.
_NAMED_IN = {
    ".claude-plugin/plugin.json": ["name"],
    ".claude-plugin/marketplace.json": ["name"],
    "pyproject.toml": ["project", "name"],
    "package.json": ["name"],
    "Cargo.toml": ["package", "name"],
}


def as_recorded(run: Run, tested: ProjectRun, cells: Sequence[Cell], only_cases: bool = False) -> Run:
    """The run, with the record of its project as the subject. `cells` are those that were asked for."""
    terms = _terms_of_cases(run, tested) if only_cases else _terms_of_test(tested)
    terms = replace(
        terms,
        included=list(map(one_line, scope.included(tested.survey.folder))) if tested.user else None,
        shell_named=any(cell.shell for cell in cells),
        python_named=any(cell.python for cell in cells),
    )
    return replace(run, plan=replace(run.plan, subject=record_of(tested, terms)))


def record_of(tested: ProjectRun, terms: RunTerms) -> RecordedProject:
    return RecordedProject(
        name=one_line(_name(tested.path)),
        hashes=_hashes(tested),
        case_files={file.name: data for file, data in tested.files.items()},
        terms=terms,
    )


def _terms_of_test(tested: ProjectRun) -> RunTerms:
    own = {file.resolve(): file for file in case_files(tested.path)}
    used = {file.resolve() for file in tested.files}
    policy = tested.policy
    return RunTerms(
        rules_off=[one_line(rule) for rule in policy.ignore],
        findings_off=sorted({_described(finding) for finding in policy.silenced}),
        not_run=[one_line(f"{CASES_FOLDER}/{file.name}") for path, file in own.items() if path not in used],
        ignore=policy.wishes.ignore,
        baseline=sorted(policy.baseline),
        cases_given=used != own.keys(),
    )


def _terms_of_cases(run: Run, tested: ProjectRun) -> RunTerms:
    chosen = {planned.id for planned in run.plan.cases}
    return RunTerms(only_cases=True, not_run=[one.id for one in tested.cases if one.id not in chosen])


def _described(finding: Finding) -> str:
    place = f"{finding.file}:{finding.line}"
    return one_line(f"{finding.severity} {finding.rule.id} at {place}: {finding.message}")


def _hashes(tested: ProjectRun) -> dict[str, str]:
    files = {Path(handler.file) for handler in tested.survey.handlers}
    files |= {script for checked in tested.survey.checked for script in checked.scripts}
    modules = (one for one in tested.survey.handlers if one.type == FUNCTION and not one.dead)
    files |= {Path(file) for handler in modules for file in module_files(read_local, handler)}
    # A short .env file could be guessed from its hash.
    files = {file for file in files if not is_env_file(file.name)}
    files |= {tested.project.folder / name for name in (POLICY_FILE, f"{CASES_FOLDER}/spec.md")}

    hashes = {}
    for file in files:
        if name := _portable_name(file, tested):
            with suppress(HookproofError):
                hashes[one_line(name)] = digest(read_bytes(file, 128 * MIB))
    return dict(sorted(hashes.items()))


def _portable_name(file: Path, tested: ProjectRun) -> str | None:
    """None if it is this machine's, and no part of a checkout or of what --user adds."""
    relative = tested.project.relative(file)
    if not relative.startswith("../"):
        return relative
    for plugin in tested.survey.folder.config.enabled:
        if plugin.root and file.is_relative_to(plugin.root):
            return f"<{plugin.id}>/{file.relative_to(plugin.root)}"
    setup = tested.project.user_setup
    return setup.name_of(str(file)) if setup else None


def _name(folder: Path) -> str:
    """The folder's own name comes last, because it may differ from one checkout to the next."""
    for file, keys in _NAMED_IN.items():
        with suppress(HookproofError, ValueError, LookupError, TypeError, RecursionError):
            text = read_text(folder / file)
            value = json.loads(text) if file.endswith(".json") else tomllib.loads(text)
            for key in keys:
                value = value[key]
            if value and isinstance(value, str):
                return value
    return folder.resolve().name or "project"
