"""All that `test` does to one folder: the static check, the trials and the user's cases."""

import os
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from hookproof.backends.backend import Cell
from hookproof.cases.case import Case
from hookproof.check.checker import Survey, survey, survey_of
from hookproof.check.finding import Finding
from hookproof.check.policy import Policy
from hookproof.claude.protocol.corrections import corrected
from hookproof.claude.protocol.handlers import FUNCTION, Handler
from hookproof.engine.cell import OpenCell
from hookproof.engine.options import Options
from hookproof.engine.plan import Plan, select
from hookproof.engine.planned_case import PlannedCase
from hookproof.engine.proof import Proof
from hookproof.engine.results import Result
from hookproof.engine.runner import Run, in_order, open_cells, run_in
from hookproof.project.own_cases import case_files, cases_in
from hookproof.project.plugin_loading import corrections_for
from hookproof.project.project import Project
from hookproof.project.secrets import hide_secrets
from hookproof.trials import catalogue
from hookproof.trials.account import Account, account_of, without_a_trial
from hookproof.trials.case_findings import failed_cases, unreached_handlers
from hookproof.trials.conclusion import INTERRUPTED, Conclusion
from hookproof.trials.function_trials import FunctionTrial, try_function_hook
from hookproof.trials.judged import Judged, each_once, judged_trial, still_standing
from hookproof.trials.mending import as_it_is, mend
from hookproof.trials.progress import Progress
from hookproof.trials.scheduling import running_trials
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
    accounts: list[Account]  # one for each handler


class Interrupted(KeyboardInterrupt):
    def __init__(self, so_far: Outcome) -> None:
        self.so_far = so_far


class NoHooksError(HookproofError):
    def __init__(self, path: Path, found: Survey) -> None:
        looked = ", ".join(found.looked)
        super().__init__(f"{path}: there are no hooks here that Claude Code loads; looked in {looked}")
        self.warnings = found.findings  # such as of scripts that nothing registers
        self.folder = found.folder


class ProjectRun:
    def __init__(
        self, path: Path, files: Sequence[Path], keyword: str | None, policy: Policy, user: bool = False
    ) -> None:
        hide_secrets(path, user=user)
        self.user = user
        self.path = path
        self.policy = policy
        self.project = Project(path, user=user)
        self.survey = survey(path, policy, user)
        has_errors = any(finding.severity == "error" for finding in self.survey.findings)
        if not has_errors and not any(handler.can_run for handler in self.survey.handlers):
            raise NoHooksError(path, self.survey)
        self.is_checked = (keyword or "") in CHECK
        self.progress = Progress()
        self.files = {file: read_bytes(file) for file in files or case_files(path)}
        cases = [case for file, data in self.files.items() for case in cases_in(self.project, file, data)]
        self._projects = {(self.project.folder, self.project.is_plugin): self.project}
        self._function_trials: dict[str, FunctionTrial] = {}
        self._own_cases = cases
        self._lay_out(cases, keyword)

    def _lay_out(self, cases: list[PlannedCase], keyword: str | None) -> None:
        """Plan the run from the survey."""
        self.targets = list(self._targets(cases))
        self._not_commands = _by_id(
            one for one in self.survey.handlers if one.type != "command" and not one.dead
        )
        self.plan = self._plan(cases, keyword)
        self.cases = [planned for planned in self.plan.cases if planned.case.steps]
        self._chosen = {planned.id for planned in self.plan.cases}
        spare(self._chosen)

    @property
    def own_targets(self) -> list[Target]:
        """Without those of a marketplace's plugins, which the project's cases do not reach, or of --user."""
        targets = (target for target in self.targets if target.project is self.project)
        return [one for one in targets if not self.survey.folder.is_from_the_users_setup(one.declared)]

    def run(self, cells: list[Cell], options: Options, on_result: Callable[[Result], None]) -> Outcome:
        """Ctrl-C ends it with `Interrupted`, which holds the results so far."""
        if options.claude and self.survey.folder.plugins:
            self._correct_the_survey(cells[0], options)
        conclusions: list[Conclusion] = []
        cases = Run(
            plan=replace(self.plan, cases=self.cases), options=options, cells=[], results=[], records={}
        )

        def on_case(result: Result) -> None:
            cases.results.append(result)
            self.progress.cases_done += 1
            on_result(result)

        targets = [target for target in self.targets if target.id in self._chosen]
        extra = _with_the_other_shell(cells[0]) if targets and not options.image else []
        try:
            with open_cells(self.plan, [*cells, *extra], options) as opened:
                usual = [cell for cell in opened if cell.asked not in extra] or opened
                other_shell = next((cell for cell in opened if cell not in usual), None)
                cases.cells = sorted(cell.proof for cell in usual)
                self.progress.cases = len(self.cases) * len(usual)
                with self.trying(targets, usual, other_shell) as coming:
                    conclusions.extend(coming)
                if options.claude:
                    self._try_function_hooks(usual[0])
                stops = options.exit_first and self.policy.fails(self._outcome(conclusions, cases).findings)
                cases = run_in(usual, replace(self.plan, cases=[] if stops else self.cases), on_case)
        except KeyboardInterrupt:
            cases.results = in_order(cases.results, self.plan)
            raise Interrupted(self._outcome(conclusions, cases)) from None
        return self._outcome(conclusions, cases)

    def _correct_the_survey(self, cell: Cell, options: Options) -> None:
        """The real Claude Code has the last word on which plugins load."""
        folder = self.survey.folder
        project = self._project_at(folder.root, is_plugin=folder.root in folder.plugins)
        with open_cells(self.plan, [cell], options) as opened:
            corrections = corrections_for(opened[0], project, folder.plugins)
        if corrections:
            self.survey = survey_of(
                replace(folder, config=corrected(folder.config, corrections)), self.policy
            )
            self._lay_out(self._own_cases, self.plan.keyword)

    def trying(
        self, targets: list[Target], cells: list[OpenCell], other_shell: OpenCell | None
    ) -> AbstractContextManager[Iterator[Conclusion]]:
        relations = catalogue.relations(self.policy.ignore)
        return running_trials(
            relations, targets, cells, other_shell, self.progress, is_checked=self.is_checked
        )

    def _targets(self, cases: list[PlannedCase]) -> Iterator[Target]:
        case_steps = [step for planned in cases for step in planned.case.steps]
        numbers: Counter[str] = Counter()
        for checked in self.survey.checked:
            event = checked.handler.event
            project = self._project_at(checked.root, is_plugin=checked.handler.plugin is not None)
            numbers[event] += 1
            name = f"trial/{event}/{numbers[event]}"
            # A fault that no finding reports must show in the trial.
            mended = mend(checked) if self.is_checked else as_it_is(checked)
            yield target_for(name, self.project, project, checked, mended, case_steps)

    def _project_at(self, root: Path, is_plugin: bool) -> Project:
        key = root.resolve(), is_plugin
        if key not in self._projects:
            self._projects[key] = Project(root, is_plugin=is_plugin, user=self.user, with_plugins=False)
        return self._projects[key]

    def _try_function_hooks(self, cell: OpenCell) -> None:
        """One cell is enough, since they use neither its shell nor its Python."""
        for name, handler in self._not_commands.items():
            if handler.type == FUNCTION and handler.plugin and name in self._chosen:
                project = self._project_at(Path(handler.plugin.root), is_plugin=True)
                file = self.project.shown(handler.file)
                self._function_trials[name] = try_function_hook(cell, project, handler, file)

    def _without_a_target(self, name: str, handler: Handler, cell: Proof) -> Judged:
        if trial := self._function_trials.get(name):
            return Judged(name, cell, self.policy.apply(trial.findings), trial.account.why_not)
        return Judged(name, cell, [], without_a_trial(handler))

    def _plan(self, cases: list[PlannedCase], keyword: str | None) -> Plan:
        """The check and each trial stand in it as a case without steps."""
        names = [CHECK, *(target.id for target in self.targets), *self._not_commands]
        every = [*(PlannedCase(Case(id=name)) for name in names), *cases]
        if len({planned.id for planned in every}) < len(every):
            raise HookproofError("two case files have the same name, so their cases have the same ids")
        return Plan(subject=self.project, cases=select(every, keyword), keyword=keyword)

    def _outcome(self, conclusions: list[Conclusion], cases: Run) -> Outcome:
        conclusions = sorted(
            conclusions, key=lambda one: (one.trial.cell, self.targets.index(one.trial.target))
        )
        judged = [judged_trial(conclusion, self.policy) for conclusion in conclusions]
        static = self._unreached(cases)
        if self.is_checked:
            static += self.policy.apply(still_standing(self.survey.findings, self.targets, conclusions))
        results = [one.result() for one in judged] + cases.results
        for cell in cases.cells:
            rest = [self._without_a_target(name, one, cell) for name, one in self._not_commands.items()]
            results += [
                one.result() for one in (Judged(CHECK, cell, static), *rest) if one.id in self._chosen
            ]
        of_functions = [one for trial in self._function_trials.values() for one in trial.findings]
        return Outcome(
            run=replace(cases, plan=self.plan, results=in_order(results, self.plan)),
            cases=cases,
            findings=[*static, *each_once(judged, cases.cells), *self.policy.apply(of_functions)],
            failed_cases=failed_cases(self.project, self.files, cases),
            trials=[conclusion.trial for conclusion in conclusions],
            accounts=[self._account(handler, conclusions) for handler in self.survey.handlers],
        )

    def _account(self, handler: Handler, conclusions: list[Conclusion]) -> Account:
        if own := [one for one in conclusions if one.trial.target.declared is handler]:
            return account_of(own)
        for trial in self._function_trials.values():
            if trial.account.handler is handler:
                return trial.account
        is_chosen = any(one.declared is handler and one.id in self._chosen for one in self.targets)
        why_not = without_a_trial(handler) or (INTERRUPTED if is_chosen else "-k leaves it out")
        return Account(handler, self.project.shown(handler.file), why_not)

    def _unreached(self, cases: Run) -> list[Finding]:
        all_were_run = cases.results and len(cases.results) == len(self.cases) * len(cases.cells)
        if self.plan.keyword or not all_were_run:
            return []
        return self.policy.apply(unreached_handlers(self.own_targets, cases))


def _by_id(handlers: Iterable[Handler]) -> dict[str, Handler]:
    """Such as prompt/Stop/1. Each has a skipped result, so that no evidence passes it off as tried."""
    found = {}
    numbers: Counter[str] = Counter()
    for handler in handlers:
        kind = f"{handler.type}/{handler.event}"
        numbers[kind] += 1
        found[f"{kind}/{numbers[kind]}"] = handler
    return found


def _with_the_other_shell(cell: Cell) -> list[Cell]:
    """If the user named no shell, the cell with the one that this machine's /bin/sh is not."""
    dash = shutil.which("dash")
    shell = "bash" if dash and os.path.samefile(dash, "/bin/sh") else "dash"
    return [replace(cell, shell=shell)] if cell.shell is None and shutil.which(shell) else []
