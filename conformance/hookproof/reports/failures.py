"""Explain failed cases: the clause, the call, expected against observed, and the command that reruns one."""

import shlex
from textwrap import indent

from hookproof.backends.backend import SHELLS
from hookproof.claude.itself import ClaudeCode
from hookproof.conform.implementation import REFERENCES
from hookproof.engine.planned_case import PlannedCase
from hookproof.engine.results import Result, Status
from hookproof.engine.runner import Run
from hookproof.suites.suite import Clause
from hookproof.util.text import printable

_STDERR_LINES = 8


def by_cause(run: Run, *statuses: Status) -> list[list[Result]]:
    """Group the results that went wrong for one reason, such as one case in several cells."""
    reviews = {planned.id for planned in run.plan.cases if planned.case.review}
    launch_rows = {planned.id for planned in run.plan.cases if planned.case.launch}
    # The launch matrix and its reviews come last: they tend to echo a fault that another case shows best.
    results = sorted(run.results, key=lambda result: (result.id in reviews, result.id in launch_rows))

    groups: dict[object, list[Result]] = {}
    for status in statuses:
        for result in results:
            if result.status == status:
                cause = "review" if result.id in reviews else _cause(result)
                groups.setdefault((status, cause), []).append(result)
    return list(groups.values())


def _cause(result: Result) -> object:
    if result.mismatches and result.mismatches[0].what == "the hook":
        return result.mismatches[0].observed
    if result.stderr and result.exits and result.exits[-1] not in (0, 2):
        return result.stderr  # of a crash, which says why, whichever case provoked it
    return tuple(result.blamed) or result.id, tuple(result.mismatches)


def blamed_clauses(result: Result, planned: PlannedCase | None) -> list[Clause]:
    if planned is None:
        return []
    clauses = planned.suite.spec if planned.suite else planned.clauses
    by_id = {clause.id: clause for clause in clauses}
    return [by_id[name] for name in result.blamed if name in by_id]


def explain(result: Result, planned: PlannedCase | None, rerun: str) -> str:
    lines = [planned.case.about] if planned and planned.case.about else []
    for clause in blamed_clauses(result, planned):
        lines.append(f"{clause.level} {clause.id}: {clause.text}")
    if result.sent:
        lines += ["sent", indent(result.sent, "    ")]
    for one in result.mismatches:
        lines.append(f"step {one.step}, {one.what}" if one.step else one.what)
        lines.append(indent(one.diff or f"expected  {one.expected}\nobserved  {one.observed}", "    "))
    if stderr := result.stderr.strip().splitlines():
        lines.append("its stderr")
        lines += [f"    | {line}" for line in stderr[-_STDERR_LINES:]]
    if result.kept:
        lines.append(f"kept: {result.kept}")
    lines.append(f"rerun: {rerun}")
    return printable("\n".join(lines))


def explain_in(run: Run, command: list[str], result: Result) -> str:
    """`command` is the start of the one that reruns a case."""
    return explain(result, case_of(run, result), rerun_command(run, command, result))


def case_of(run: Run, result: Result) -> PlannedCase | None:
    return next((planned for planned in run.plan.cases if planned.id == result.id), None)


def rerun_command(run: Run, command: list[str], result: Result) -> str:
    suites = {suite.name: suite.argument for suite in run.plan.suites}
    return _command(run, command, result, suites.get(result.group), run.options.claude)


def portable_command(run: Run, result: Result) -> str:
    """One that names no path of this machine, for a report that travels."""
    if not run.plan.suites:
        return _command(run, ["hookproof", "test"], result, None, None)
    command = ["hookproof", "conform"]
    if run.plan.subject.name not in (REFERENCES, ClaudeCode.name):
        command.append("IMPL")
    suites = {suite.name: suite.portable_argument for suite in run.plan.suites}
    return _command(run, command, result, suites.get(result.group), None)


def _command(run: Run, start: list[str], result: Result, suite: str | None, claude: str | None) -> str:
    options, cell = run.options, result.cell
    words = list(start)
    if suite:
        words += ["--suite", suite]
    words += ["-k", result.id]
    if cell.shell in SHELLS:
        words += ["--shell", cell.shell]
    words += ["--mode", cell.mode]
    if options.image:
        words += ["--image", options.image]
    else:
        words += ["--python", cell.minor_python]
    if run.claude:
        words += ["--claude", claude or run.claude.version]
    flags = {"--containers": options.containers, "--execute": options.execute, "--strict": options.strict}
    words += [flag for flag, is_given in flags.items() if is_given]
    return shlex.join(words)
