"""`--hookproof-evidence`: write the bundle of the cases that pytest ran.

Each process that runs cases makes the part of the run that it saw. Under xdist the workers
hand theirs over as the files of a bundle, and the parts merge as those of CI jobs do.
"""

from typing import Any

import pytest
from msgspec.structs import replace

from hookproof.check.policy import load_policy
from hookproof.engine.runner import Run, in_order
from hookproof.evidence.bundle import make_way, write_bundle
from hookproof.evidence.contents import about_in, files_of, run_of
from hookproof.evidence.merging import merge
from hookproof.project.project import Project
from hookproof.testing.items import CaseItem
from hookproof.testing.open_cells import OpenCells
from hookproof.util.errors import HookproofError
from hookproof.util.text import printable

_PART, _TROUBLE = "hookproof_part", "hookproof_trouble"


class Recorder:
    def __init__(self, config: pytest.Config, path: str) -> None:
        self._path = config.invocation_params.dir / path
        self._ran: list[CaseItem] = []
        self._from_workers: dict[str, dict[str, Any]] = {}
        self._said = ""
        try:
            make_way(self._path, signed=False)
        except HookproofError as error:
            raise pytest.UsageError(printable(str(error))) from None

    def pytest_runtest_teardown(self, item: pytest.Item) -> None:
        if isinstance(item, CaseItem):
            self._ran.append(item)

    @pytest.hookimpl(optionalhook=True)  # of xdist
    def pytest_testnodedown(self, node: Any) -> None:
        crashed = {_TROUBLE: "a worker crashed, and its results are lost"}
        self._from_workers[node.gateway.id] = getattr(node, "workeroutput", crashed)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if session.config.option.collectonly:
            return
        if hasattr(session.config, "workeroutput"):
            session.config.workeroutput.update(self._handed_over(session))
            return
        try:
            self._write(session)
        except HookproofError as error:
            self._said = f"hookproof: no evidence was written: {error}"
            session.exitstatus = session.exitstatus or pytest.ExitCode.USAGE_ERROR

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        if self._said:
            terminalreporter.write_line(printable(self._said))

    def _handed_over(self, session: pytest.Session) -> dict[str, Any]:
        try:
            return {_PART: files_of(self._part(session))} if self._ran else {}
        except HookproofError as error:
            return {_TROUBLE: str(error)}

    def _write(self, session: pytest.Session) -> None:
        # xdist calls it an interruption when -x stops a run, and that run has its failure to record.
        if session.exitstatus == pytest.ExitCode.INTERRUPTED and not session.config.option.maxfail:
            raise HookproofError("the run was interrupted")
        parts = {"pytest": self._part(session)} if self._ran else {}
        for worker, output in self._from_workers.items():
            if _TROUBLE in output:
                raise HookproofError(output[_TROUBLE])
            if files := output.get(_PART):
                parts[worker] = run_of(about_in(files, worker), files)
        if not parts:
            raise HookproofError("no case of a suite or of a case file ran")
        verdict = write_bundle(merge(parts), self._path, None)
        self._said = f"Evidence: {self._path}\nSHA-256: {verdict.sha256}"

    def _part(self, session: pytest.Session) -> Run:
        """All the cases that pytest chose, with the results of those that ran in this process."""
        chosen = [item for item in session.items if isinstance(item, CaseItem)]
        plan = chosen[0].plan
        if any(item.plan is not plan for item in chosen):
            raise HookproofError(
                "a bundle is of suites or of one project, and pytest collected more than that"
            )
        results = [item.result for item in self._ran if item.result]
        if len(results) < len(self._ran):
            raise HookproofError("a case could not be run")

        open_cells = OpenCells.of(session.config)
        opened = [open_cells.opened(plan, cell) for cell in {item.cell for item in self._ran}]
        run = Run(
            plan=plan,
            options=open_cells.options,
            cells=sorted({one.cell.proof for one in opened}),
            results=results,
            records={one.cell.proof: list(one.records.values()) for one in opened},
            claude=opened[0].cell.host,
            systems={one.cell.proof: one.cell.system for one in opened},
        )
        if isinstance(plan.subject, Project):
            return _of_a_project(run, plan.subject, chosen)
        return _with_only(run, chosen)


def _with_only(run: Run, chosen: list[CaseItem]) -> Run:
    ids = {item.planned.id for item in chosen}
    plan = replace(run.plan, cases=[planned for planned in run.plan.cases if planned.id in ids])
    return replace(run, plan=plan, results=in_order(run.results, plan))


def _of_a_project(run: Run, project: Project, chosen: list[CaseItem]) -> Run:
    from hookproof.evidence.recording import as_recorded
    from hookproof.trials import catalogue
    from hookproof.trials.project_run import ProjectRun

    policy = load_policy(project.folder, [], catalogue.rules)
    tested = ProjectRun(project.folder, [], None, policy, user=project.user_setup is not None)
    run = _with_only(replace(run, plan=tested.plan), chosen)
    return as_recorded(run, tested, [item.cell for item in chosen], only_cases=True)
