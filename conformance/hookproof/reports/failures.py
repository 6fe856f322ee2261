"""Explain failed cases: the clause, expected against observed, and the command that reruns one."""

import shlex
from textwrap import indent

from hookproof.cases.case import Case
from hookproof.claude.itself import ClaudeCode
from hookproof.conform.implementation import REFERENCES
from hookproof.engine.planned_case import PlannedCase
from hookproof.engine.results import Result, Status
from hookproof.engine.runner import Run
from hookproof.util.text import printable


def by_cause(run: Run, *statuses: Status) -> list[list[Result]]:
    """Group the results that went wrong for one reason, such as one case in several cells."""
    cases = {planned.id: planned.case for planned in run.plan.cases}
    groups: dict[object, list[Result]] = {}
    for status in statuses:
        wrong = [
            (result, cases.get(result.id, Case(id=""))) for result in run.results if result.status == status
        ]
        # The launch matrix and its reviews come last: they tend to echo a fault that another case shows best.
        for result, case in sorted(wrong, key=lambda pair: (bool(pair[1].review), bool(pair[1].launch))):
            groups.setdefault((status, "review" if case.review else _cause(result)), []).append(result)
    return list(groups.values())


def _cause(result: Result) -> object:
    for first in result.mismatches[:1]:
        if first.what == "the hook":
            return first.observed
    if result.stderr and result.exits and result.exits[-1] not in (0, 2):
        return result.stderr  # of a crash, which says why, whichever case provoked it
    return tuple(result.clauses) or result.id, tuple(result.mismatches)


def explain(result: Result, planned: PlannedCase | None, rerun: str) -> str:
    lines = [planned.case.about] if planned and planned.case.about else []
    lines += [f"{clause.level} {clause.id}: {clause.text}" for clause in (planned.clauses if planned else ())]
    for one in result.mismatches:
        lines.append(f"{f'step {one.step}, ' if one.step else ''}{one.what}")
        lines.append(indent(one.diff or f"expected  {one.expected}\nobserved  {one.observed}", "    "))
    if result.stderr.strip():
        lines += [
            "its stderr",
            indent("\n".join(result.stderr.strip().splitlines()[-8:]), "    | ", lambda _: True),
        ]
    if result.kept:
        lines.append(f"kept: {result.kept}")
    return printable("\n".join([*lines, f"rerun: {rerun}"]))


def command_for(run: Run) -> list[str]:
    """The start of a rerun command that names no path, for a report that travels."""
    if not run.plan.suites:
        return ["hookproof", "test"]
    return ["hookproof", "conform"] + (
        [] if run.plan.subject.name in (REFERENCES, ClaudeCode.name) else ["IMPL"]
    )


def rerun_command(run: Run, command: list[str], result: Result) -> str:
    options, cell = run.options, result.cell
    words = [
        *command,
        *(["--suite", result.id.partition("/")[0]] if run.plan.suites else []),
        "-k",
        result.id,
    ]
    words += ["--shell", cell.shell] if cell.shell in ("dash", "bash") else []
    words += ["--mode", cell.mode]
    words += ["--image", options.image] if options.image else ["--python", cell.minor_python]
    words += ["--claude", options.claude or run.claude.version] if run.claude else []
    flags = {"--containers": options.containers, "--execute": options.execute, "--strict": options.strict}
    return shlex.join([*words, *(flag for flag, given in flags.items() if given)])
