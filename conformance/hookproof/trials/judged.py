"""Turn the findings of the check and the trials into results, and those of several cells into one list."""

from msgspec import Struct
from msgspec.structs import replace

from hookproof.check.finding import Finding
from hookproof.check.rulebook import RULES
from hookproof.engine.matching import mismatch
from hookproof.engine.proof import Proof
from hookproof.engine.results import Result, Status


class Judged(Struct, frozen=True):
    """What the check, or one trial, found in one cell."""

    id: str
    cell: Proof
    findings: list[Finding]
    was_tried: bool = True

    def result(self) -> Result:
        errors = [finding for finding in self.findings if finding.severity == "error"]
        shown = errors or self.findings
        mismatches = [mismatch(f"{one.file}:{one.line}", f"no {one.rule.id}", one.message) for one in shown]
        if mismatches:
            status: Status = "fail" if errors else "warn"
            return Result(id=self.id, status=status, cell=self.cell, mismatches=mismatches)
        if not self.was_tried:  # and that warning is switched off
            return Result(id=self.id, status="skip", cell=self.cell, reason="it could not be tried")
        return Result(id=self.id, status="pass", cell=self.cell)


def each_once(judged: list[Judged], cells: list[Proof]) -> list[Finding]:
    """A finding in several cells is one finding. If it is not in all, it says where."""
    by_cause: dict[object, dict[Proof, Finding]] = {}
    for one in sorted(judged, key=lambda one: (one.cell, one.id)):
        for finding in one.findings:
            by_cause.setdefault(_cause(finding), {}).setdefault(one.cell, finding)
    merged = []
    for by_cell in by_cause.values():
        first = next(iter(by_cell.values()))
        where = "" if len(by_cell) == len(cells) else f" Seen in {', '.join(map(str, by_cell))}."
        merged.append(replace(first, message=first.message + where))
    return sorted(merged, key=lambda finding: (finding.file, finding.line, finding.rule.id))


def _cause(finding: Finding) -> tuple[object, ...]:
    """A trial's message quotes the hook's output, which may differ from cell to cell."""
    place = finding.rule.id, finding.severity, finding.file, finding.line
    if finding.rule.id in RULES or finding.handler is None:
        return *place, finding.message
    return *place, finding.handler.path
