"""All that `test` does to one folder: the static check, the launch trials and the user's cases."""

import hashlib
import os
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from hookproof.backends.backend import Cell
from hookproof.cases.case import Case
from hookproof.check.checker import CheckedHandler, survey
from hookproof.check.finding import Finding
from hookproof.check.policy import load_policy
from hookproof.check.rules.answers import REASON_LOST
from hookproof.claude.protocol.handlers import Handler
from hookproof.engine.cell import OpenCell
from hookproof.engine.matching import mismatch
from hookproof.engine.options import Options
from hookproof.engine.plan import Plan, select
from hookproof.engine.planned_case import PlannedCase
from hookproof.engine.proof import Proof
from hookproof.engine.results import Result, Status
from hookproof.engine.runner import Run, in_order, open_cells, run_in
from hookproof.project.own_cases import case_files, cases_in, line_of
from hookproof.project.project import Project
from hookproof.project.secrets import hide_secrets, is_env_file
from hookproof.project.symptoms import NOT_TOLD, Symptom
from hookproof.project.trial_rules import TRIAL_RULES
from hookproof.project.trials import Bench, Subject, run_trials, subject_for
from hookproof.util.errors import HookproofError
from hookproof.util.files import MIB, read_bytes
from hookproof.util.masking import spare
from hookproof.util.text import clip, printable

CHECK = "check"
Found = dict[tuple[str, Proof], list[Finding]]  # by id and cell


class Outcome(Struct, frozen=True):
    run: Run  # the check, the trials and the cases, as results
    findings: list[Finding]  # of the check and the trials
    cases: Run
    tried: int  # handlers


class Examination:
    def __init__(
        self, path: Path, files: Sequence[Path], keyword: str | None, ignore: Collection[str]
    ) -> None:
        self.path = path
        hide_secrets(path)
        self.project = Project(path)
        self.policy = load_policy(path, ignore, TRIAL_RULES.values)
        self.survey = survey(path, self.policy)
        self.files = {file: read_bytes(file) for file in files or case_files(path)}
        has_errors = any(finding.severity == "error" for finding in self.survey.findings)
        if not has_errors and all(handler.dead for handler in self.survey.handlers):
            looked = ", ".join(map(str, self.survey.looked))
            raise HookproofError(f"{path}: there are no hooks here that the host loads; looked in {looked}")
        self.subjects = dict(self._subjects())
        cases = [
            planned for file, data in self.files.items() for planned in cases_in(self.project, file, data)
        ]
        trials = [PlannedCase(case=Case(id=one.id)) for one in self.subjects]
        jobs = [PlannedCase(case=Case(id=CHECK)), *trials, *cases]
        if len({planned.id for planned in jobs}) < len(jobs):
            raise HookproofError("two case files have the same name, so their cases have the same ids")
        self.plan = Plan(subject=self.project, cases=select(jobs, keyword), keyword=keyword)
        self.cases = [planned for planned in self.plan.cases if planned.case.steps]
        self.chosen = {planned.id for planned in self.plan.cases}
        spare(self.chosen)

    def _subjects(self) -> Iterator[tuple[Subject, CheckedHandler]]:
        projects = {(self.project.folder, self.project.is_plugin): self.project}
        numbers: dict[str, int] = {}
        for reading in self.survey.checked:
            handler, root = reading.handler, Path(reading.root)
            key = root.resolve(), handler.plugin is not None
            if key not in projects:
                projects[key] = Project(root, is_plugin=key[1])
            numbers[handler.event] = numbers.get(handler.event, 0) + 1
            name = f"trial/{handler.event}/{numbers[handler.event]}"
            yield subject_for(name, projects[key], reading), reading

    def run(self, cells: list[Cell], options: Options, on_result: Callable[[Result], None]) -> Outcome:
        static = self.survey.findings if CHECK in self.chosen else []
        # A handler that the check has found broken would only fail again, for the same cause.
        errors = {
            subject: [one for one in reading.findings if one.severity == "error" and one in static]
            for subject, reading in self.subjects.items()
            if subject.id in self.chosen
        }
        sound = [subject for subject in errors if not errors[subject]]
        spare = _with_the_other_shell(cells[0]) if sound else []
        with open_cells(self.plan, [*cells, *spare], options) as opened:
            usual = [cell for cell in opened if cell.asked not in spare] or opened
            known = {CHECK: static} if CHECK in self.chosen else {}
            known |= {subject.id: errors[subject] for subject in errors}
            found = {(name, cell.proof): known[name] for name in known for cell in usual}
            found |= self._trials(sound, usual, opened[len(usual) :])
            results = [_result(name, cell, findings) for (name, cell), findings in found.items()]
            stops = options.exit_first and any(result.status == "fail" for result in results)
            cases = run_in(usual, replace(self.plan, cases=[] if stops else self.cases), on_result)
        run = replace(cases, plan=self.plan, results=in_order([*results, *cases.results], self.plan))
        untried = {
            name for (name, _), some in found.items() if "trial-not-tried" in {one.rule.id for one in some}
        }
        return Outcome(run, _each_once(found, cases.cells, self.subjects), cases, len(sound) - len(untried))

    def _trials(self, subjects: list[Subject], cells: list[OpenCell], spare: list[OpenCell]) -> Found:
        trials = [(subject, Bench(cell, *spare)) for cell in cells for subject in subjects]
        found = {}
        for (subject, bench), symptoms in zip(trials, run_trials(trials, cells + spare), strict=True):
            findings = [self._finding(subject.handler, symptom) for symptom in symptoms]
            if any(one.rule is REASON_LOST for one in self.subjects[subject].findings):
                findings = [one for one in findings if one.severity == "error" or NOT_TOLD not in one.message]
            found[subject.id, bench.cell.proof] = self.policy.apply(findings)
        return found

    def _finding(self, handler: Handler, symptom: Symptom) -> Finding:
        message = f"The {handler.event} handler {symptom.text}."
        return Finding(
            TRIAL_RULES[symptom.rule],
            symptom.severity,
            self.project.relative(handler.file),
            handler.line,
            message,
            handler=handler,
        )

    def unreached(self, cases: Run) -> list[Finding]:
        """The handlers that no case ran, if there are cases and all were run."""
        if not self.cases or self.plan.keyword or len(cases.results) < len(self.cases) * len(cases.cells):
            return []
        events = {planned.id: {step.event for step in planned.case.steps} for planned in self.cases}
        reached = {
            (event, name) for one in cases.results for name in one.handlers for event in events[one.id]
        }

        def is_reached(handler: Handler) -> bool:
            name = handler.name
            for spelling in self.project.spellings:
                name = name.replace(spelling, "<root>")
            return any((handler.event, printable(one)) in reached for one in (name, handler.name))

        own = [subject.handler for subject in self.subjects if subject.project is self.project]
        missed = [one for one in own if one.layer not in ("skill", "agent") and not is_reached(one)]
        text = "`{}` is reached by none of the cases"
        found = [
            self._finding(one, Symptom("case-missing", "warning", text.format(clip(one.name, 80))))
            for one in missed
        ]
        return self.policy.apply(found)

    def failed_cases(self, cases: Run) -> list[Finding]:
        """For the formats that know only findings."""
        files = {file.stem: file for file in self.files}
        failed: dict[str, Finding] = {}
        for result in (result for result in cases.results if result.status == "fail"):
            stem, _, name = result.id.partition("/")
            message = f"{result.id} [{result.cell}]: {result.mismatches[0]}"
            line = line_of(name, self.files[files[stem]])
            failed.setdefault(
                result.id,
                Finding(
                    TRIAL_RULES["case-failed"], "error", self.project.relative(files[stem]), line, message
                ),
            )
        return list(failed.values())

    def attachments(self) -> dict[str, bytes]:
        """The case files, and only hashes of the rest: settings and scripts may hold secrets."""
        judged = {Path(handler.file) for handler in self.survey.handlers}
        judged |= {script for reading in self.survey.checked for script in reading.scripts}
        judged = {file for file in judged if not is_env_file(file.name)}  # a short one could be guessed
        hashes = []
        for name in sorted(name for name in map(self.project.relative, judged) if not name.startswith("../")):
            with suppress(HookproofError):
                hashes.append(
                    f"{hashlib.sha256(read_bytes(self.path / name, 128 * MIB)).hexdigest()}  {name}\n"
                )
        cases = {f"cases/{file.name}": data for file, data in self.files.items()}
        return {"sha256sums.txt": "".join(hashes).encode(errors="surrogateescape"), **cases}


def _with_the_other_shell(cell: Cell) -> list[Cell]:
    """If the user named no shell, the cell with the one that this machine's /bin/sh is not."""
    dash = shutil.which("dash")
    shell = "bash" if dash and os.path.samefile(dash, "/bin/sh") else "dash"
    return [replace(cell, shell=shell)] if cell.shell is None and shutil.which(shell) else []


def _result(name: str, cell: Proof, findings: list[Finding]) -> Result:
    errors = [finding for finding in findings if finding.severity == "error"]
    status: Status = "fail" if errors else "warn" if findings else "pass"
    mismatches = [
        mismatch(f"{one.file}:{one.line}", f"no {one.rule.id}", one.message) for one in errors or findings
    ]
    return Result(id=name, status=status, cell=cell, mismatches=mismatches)


def _each_once(found: Found, cells: list[Proof], subjects: Iterable[Subject]) -> list[Finding]:
    """A trial's finding in several cells is one finding. If it is not in all, it says where."""
    groups: dict[object, dict[Proof, Finding]] = {}
    for (name, cell), findings in found.items():
        for one in findings:
            place = (one.file, one.line)
            cause = (
                (one.rule, place, one.severity)
                if one.rule.id.startswith("trial-")
                else (one.rule, place, one.message)
            )
            groups.setdefault(cause, {}).setdefault(cell, one)
    merged = []
    for group in groups.values():
        first = next(iter(group.values()))
        where = "" if len(group) == len(cells) else f" Seen in {', '.join(map(str, group))}."
        merged.append(replace(first, message=first.message + where))
    return sorted(merged, key=lambda one: (one.file, one.line, one.rule.id))
