"""What the user's own cases show, as findings."""

from collections.abc import Iterator
from pathlib import Path

from hookproof.check.finding import Finding, Rule, Severity
from hookproof.claude.protocol.sources import COMPONENT_LAYERS
from hookproof.engine.runner import Run
from hookproof.project.project import Project
from hookproof.suites.suite import line_of
from hookproof.trials.target import Target
from hookproof.util.text import clip, printable

CASE_FAILED = Rule(
    "case-failed",
    "One of the project's own cases does not hold.",
    "Run `hookproof test -k ID` to see it explained.",
)
CASE_MISSING = Rule(
    "case-missing",
    "The project has cases, and none of them reaches this handler.",
    "Add one, for example with `hookproof fire --save`.",
)


def failed_cases(project: Project, files: dict[Path, bytes], cases: Run) -> list[Finding]:
    by_stem = {file.stem: file for file in files}
    found: dict[str, Finding] = {}
    for result in cases.results:
        if result.status in ("fail", "warn") and result.id not in found:
            stem, _, name = result.id.partition("/")
            file = by_stem[stem]
            message = f"{result.id} [{result.cell}]: {result.mismatches[0]}"
            line = line_of(name, files[file])
            severity: Severity = "error" if result.status == "fail" else "warning"  # a missed SHOULD
            found[result.id] = Finding(CASE_FAILED, severity, project.relative(file), line, message)
    return list(found.values())


def unreached_handlers(targets: list[Target], cases: Run) -> Iterator[Finding]:
    events = {planned.id: {step.event for step in planned.case.steps} for planned in cases.plan.cases}
    reached = set()
    for result in cases.results:
        reached |= {(event, name) for name in result.handlers for event in events[result.id]}
    for target in targets:
        handler = target.declared
        is_reached = any((handler.event, printable(name)) in reached for name in _names_in_results(target))
        if not is_reached and handler.layer not in COMPONENT_LAYERS:
            text = f"`{clip(handler.name, 80)}` is reached by none of the cases"
            yield target.warning(CASE_MISSING, text)


def _names_in_results(target: Target) -> tuple[str, str]:
    scrubbed = target.declared.name
    for spelling in target.project.spellings:
        scrubbed = scrubbed.replace(spelling, "<root>")
    return target.declared.name, scrubbed
