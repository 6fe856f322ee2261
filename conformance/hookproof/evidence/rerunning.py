"""Run again what a bundle records, and say in its verdict how that went."""

import tempfile
from collections.abc import Callable, Container
from pathlib import Path

from msgspec.structs import replace

from hookproof import __version__
from hookproof.backends.backend import Cell, Flags
from hookproof.check.policy import load_policy
from hookproof.engine.options import Options
from hookproof.engine.proof import Proof
from hookproof.engine.results import Result, Summary
from hookproof.engine.runner import Run, run_plan
from hookproof.evidence.bundle import Bundle
from hookproof.evidence.comparing import cell_of, changed_entries, changed_statuses
from hookproof.evidence.grounds import project_hashes
from hookproof.evidence.recording import record_of
from hookproof.project.recorded import RecordedProject, RunTerms
from hookproof.project.secrets import hide_secrets
from hookproof.reports.verdict import RunVerdict
from hookproof.reports.wording import which_cells
from hookproof.trials import catalogue
from hookproof.trials.project_run import ProjectRun
from hookproof.util.errors import HookproofError
from hookproof.util.text import count

OnResult = Callable[[Result], None]


def rerun_suites(verdict: RunVerdict, flags: Flags, on_result: OnResult) -> RunVerdict:
    run = verdict.run
    options = _options(run, flags)
    cells = list(dict.fromkeys(map(cell_of, run.cells)))
    return _compared(verdict, run_plan(run.plan, cells, options, on_result), cell_of)


def rerun_project(
    bundle: Bundle, recorded: RecordedProject, checkout: Path, flags: Flags, on_result: OnResult
) -> RunVerdict:
    verdict = bundle.verdict
    run = verdict.run
    # Format 1 has no terms, and does not say where its cases came from.
    terms = recorded.terms or RunTerms(cases_given=True, shell_named=len(run.cells) > 1)
    tested = _as_tested(recorded, terms, checkout, run.plan.keyword)
    differing = changed_entries(project_hashes(recorded), project_hashes(record_of(tested, terms)))
    if objections := [f"{checkout} is not what was judged: {one}" for one in differing]:
        return replace(verdict, objections=objections, rerun="not rerun, since the project differs")

    def asked(proof: Proof) -> Cell:
        """A run that names no shell tries the other one too, so a rerun must not name it either."""
        shell = proof.shell if terms.shell_named else None
        python = proof.minor_python if terms.python_named else None
        return Cell(shell, proof.mode, python)

    cells = list(dict.fromkeys(map(asked, run.cells)))
    options = _options(run, flags)
    if terms.only_cases:
        cases = [planned for planned in tested.cases if planned.id not in terms.not_run]
        again = run_plan(replace(tested.plan, cases=cases), cells, options, on_result)
    else:
        again = tested.run(cells, options, on_result).run
    if bundle.maker == __version__:
        return _compared(verdict, again, asked)

    # A warning or a skip that only this version's check and trials give says nothing against the bundle.
    own_cases = {planned.id for planned in tested.cases}
    failed = {result.id for result in again.results if result.status == "fail"}
    excused = {result.id for result in again.results} - own_cases - failed
    verdict = _compared(verdict, again, asked, excused)
    caveat = f"hookproof {bundle.maker} had other rules and trials, so only their errors count"
    return replace(verdict, rerun=f"{verdict.rerun}; {caveat}")


def _as_tested(recorded: RecordedProject, terms: RunTerms, checkout: Path, keyword: str | None) -> ProjectRun:
    user = terms.included is not None
    hide_secrets(checkout, user=user, in_subfolders=False)
    policy = load_policy(checkout, terms.ignore, catalogue.rules)
    policy.baseline = frozenset(terms.baseline)
    if not terms.cases_given:
        return ProjectRun(checkout, [], keyword, policy, user)

    with tempfile.TemporaryDirectory() as folder:
        files = {Path(folder, Path(name).name): data for name, data in recorded.case_files.items()}
        for file, data in files.items():
            file.write_bytes(data)
        return ProjectRun(checkout, list(files), keyword, policy, user)


def _options(run: Run, flags: Flags) -> Options:
    """A stranger's bundle does not get to choose what is pulled, or to loosen the sandbox."""
    if run.options.image and not flags.image:
        raise HookproofError(
            f"it was made with --image {run.options.image}; give that flag if you trust the image"
        )
    return replace(
        run.options,
        **{name: getattr(flags, name) for name in Flags.__struct_fields__},
        claude=run.claude.version if run.claude else None,
        execute=run.options.execute and flags.containers,
    )


def _compared(
    verdict: RunVerdict, again: Run, asked: Callable[[Proof], Cell], excused: Container[str] = ()
) -> RunVerdict:
    run = verdict.run
    objections = []
    for change, cells in changed_statuses(run, again, asked).items():
        # A container can run more than the machine could.
        if (change.was, change.now) != ("skip", "pass") and change.id not in excused:
            where = which_cells(again, cells)
            objections.append(
                f"{change.id} is recorded as {change.was}, but the rerun gave {change.now} [{where}]"
            )
    for difference in changed_entries(_ids(run, asked, excused), _ids(again, asked, excused)):
        objections.append(f"the rerun has other cases or cells: {difference}")

    kind = "container" if again.options.containers else "cell"
    outcome = "NOT borne out" if objections else "borne out"
    text = f"{outcome} by a rerun in {count(len(again.cells), kind)}: {Summary.of(again.results)}"
    return replace(verdict, objections=objections, rerun=text)


def _ids(run: Run, asked: Callable[[Proof], Cell], excused: Container[str]) -> dict[str, None]:
    compared = [result for result in run.results if result.id not in excused]
    return dict.fromkeys(f"{result.id} [{asked(result.cell)}]" for result in compared)
