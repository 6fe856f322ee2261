"""All that `test` does to one folder: the static check, the trials and the user's cases."""

import os
import shutil
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from hookproof.backends.backend import Cell
from hookproof.cases.case import Case
from hookproof.check.checker import survey
from hookproof.check.finding import Finding
from hookproof.check.policy import Policy
from hookproof.engine.cell import OpenCell
from hookproof.engine.options import Options
from hookproof.engine.plan import Plan, select
from hookproof.engine.planned_case import PlannedCase
from hookproof.engine.results import Result
from hookproof.engine.runner import Run, in_order, open_cells, run_in
from hookproof.project.own_cases import case_files, cases_in
from hookproof.project.project import Project
from hookproof.project.secrets import hide_secrets
from hookproof.trials import catalogue
from hookproof.trials.breakdown import NOT_TRIED
from hookproof.trials.case_findings import failed_cases, unreached_handlers
from hookproof.trials.judged import Judged, each_once
from hookproof.trials.mending import as_it_is
from hookproof.trials.scheduling import run_trials
from hookproof.trials.target import Target, target_for
from hookproof.trials.trial import Trial
from hookproof.util.errors import HookproofError
from hookproof.util.files import read_bytes
from hookproof.util.masking import spare

CHECK = "check"


class Outcome(Struct, frozen=True):
    run: Run  # the check, the trials and the cases, as results
    cases: Run
    findings: list[Finding]  # of the check and the trials, and the handlers that no case reached
    failed_cases: list[Finding]  # for the formats that know only findings
    trials: list[Trial]
    tried: int  # handlers


class ProjectRun:
    def __init__(self, path: Path, files: Sequence[Path], keyword: str | None, policy: Policy) -> None:
        hide_secrets(path)
        self.path = path
        self.policy = policy
        self.project = Project(path)
        self.survey = survey(path, policy)
        self._refuse_an_empty_folder()
        self.files = {file: read_bytes(file) for file in files or case_files(path)}
        cases = [case for file, data in self.files.items() for case in cases_in(self.project, file, data)]
        self.targets = list(self._targets(cases))
        self.plan = self._plan(cases, keyword)
        self.cases = [planned for planned in self.plan.cases if planned.case.steps]
        self._chosen = {planned.id for planned in self.plan.cases}
        spare(self._chosen)

    @property
    def own_targets(self) -> list[Target]:
        """Without those of a marketplace's plugins, which the project's cases do not reach."""
        return [target for target in self.targets if target.project is self.project]

    def run(self, cells: list[Cell], options: Options, on_result: Callable[[Result], None]) -> Outcome:
        static = self.survey.findings if CHECK in self._chosen else []
        # A handler that the check has found broken would only fail again, for the same cause.
        chosen = [target for target in self.targets if target.id in self._chosen]
        known = {target.id: _errors_of(target, static) for target in chosen if _errors_of(target, static)}
        sound = [target for target in chosen if target.id not in known]
        if CHECK in self._chosen:
            known = {CHECK: static} | known
        extra = _with_the_other_shell(cells[0]) if sound else []
        with open_cells(self.plan, [*cells, *extra], options) as opened:
            usual = [cell for cell in opened if cell.asked not in extra] or opened
            other_shell = next((cell for cell in opened if cell not in usual), None)
            judged = [Judged(name, cell.proof, found) for name, found in known.items() for cell in usual]
            trials = self._try(sound, usual, other_shell, judged.append)
            results = [one.result() for one in judged]
            stops = options.exit_first and any(result.status == "fail" for result in results)
            cases = run_in(usual, replace(self.plan, cases=[] if stops else self.cases), on_result)
        return Outcome(
            run=replace(cases, plan=self.plan, results=in_order([*results, *cases.results], self.plan)),
            cases=cases,
            findings=[*each_once(judged, cases.cells), *self._unreached(cases)],
            failed_cases=failed_cases(self.project, self.files, cases),
            trials=trials,
            tried=len(sound) - len({one.id for one in judged if not one.was_tried}),
        )

    def _refuse_an_empty_folder(self) -> None:
        has_errors = any(finding.severity == "error" for finding in self.survey.findings)
        if not has_errors and all(handler.dead for handler in self.survey.handlers):
            looked = ", ".join(self.survey.looked)
            raise HookproofError(
                f"{self.path}: there are no hooks here that the host loads; looked in {looked}"
            )

    def _targets(self, cases: list[PlannedCase]) -> Iterator[Target]:
        projects = {(self.project.folder, self.project.is_plugin): self.project}
        case_steps = [step for planned in cases for step in planned.case.steps]
        numbers: Counter[str] = Counter()
        for checked in self.survey.checked:
            event, is_plugin = checked.handler.event, checked.handler.plugin is not None
            key = checked.root.resolve(), is_plugin
            if key not in projects:
                projects[key] = Project(checked.root, is_plugin=is_plugin)
            numbers[event] += 1
            name = f"trial/{event}/{numbers[event]}"
            yield target_for(name, self.project, projects[key], checked, as_it_is(checked), case_steps)

    def _plan(self, cases: list[PlannedCase], keyword: str | None) -> Plan:
        """The check and each trial stand in it as a case without steps."""
        names = [CHECK, *(target.id for target in self.targets)]
        every = [*(PlannedCase(Case(id=name)) for name in names), *cases]
        if len({planned.id for planned in every}) < len(every):
            raise HookproofError("two case files have the same name, so their cases have the same ids")
        return Plan(subject=self.project, cases=select(every, keyword), keyword=keyword)

    def _try(
        self,
        targets: list[Target],
        cells: list[OpenCell],
        other_shell: OpenCell | None,
        on_judged: Callable[[Judged], None],
    ) -> list[Trial]:
        trials = []

        def on_finished(trial: Trial, findings: list[Finding]) -> None:
            trials.append(trial)
            was_tried = all(finding.rule is not NOT_TRIED for finding in findings)
            on_judged(Judged(trial.target.id, trial.cell, self.policy.apply(findings), was_tried))

        run_trials(catalogue.relations(self.policy.ignore), targets, cells, other_shell, on_finished)
        return sorted(trials, key=lambda trial: (trial.cell, targets.index(trial.target)))

    def _unreached(self, cases: Run) -> list[Finding]:
        all_were_run = not self.plan.keyword and len(cases.results) == len(self.cases) * len(cases.cells)
        if not (self.cases and all_were_run):
            return []
        return self.policy.apply(unreached_handlers(self.own_targets, cases))


def _errors_of(target: Target, reported: list[Finding]) -> list[Finding]:
    return [one for one in target.static_findings if one.severity == "error" and one in reported]


def _with_the_other_shell(cell: Cell) -> list[Cell]:
    """If the user named no shell, the cell with the one that this machine's /bin/sh is not."""
    dash = shutil.which("dash")
    shell = "bash" if dash and os.path.samefile(dash, "/bin/sh") else "dash"
    return [replace(cell, shell=shell)] if cell.shell is None and shutil.which(shell) else []
