"""Turn the findings of the check and the trials into results, and those of several cells into one list."""

from msgspec import Struct
from msgspec.structs import replace

from hookproof.check.finding import Finding
from hookproof.check.policy import Policy
from hookproof.check.rulebook import RULES
from hookproof.engine.matching import mismatch
from hookproof.engine.proof import Proof
from hookproof.engine.results import Result, Status
from hookproof.trials.conclusion import Conclusion
from hookproof.trials.target import Target
from hookproof.util.text import printable


class Judged(Struct, frozen=True):
    """What the check, or one trial, found in one cell."""

    id: str
    cell: Proof
    findings: list[Finding]
    why_not: str | None = None  # it was not tried
    read: list[Finding] = []  # the findings of `check` in this handler, which its trial does not repeat

    def result(self) -> Result:
        errors = [finding for finding in (*self.findings, *self.read) if finding.severity == "error"]
        shown = errors or self.findings
        mismatches = [mismatch(f"{one.file}:{one.line}", f"no {one.rule.id}", one.message) for one in shown]
        if mismatches:
            status: Status = "fail" if errors else "warn"
            return Result(id=self.id, status=status, cell=self.cell, mismatches=mismatches)
        if self.why_not:  # and another finding says so, or that warning is switched off
            return Result(id=self.id, status="skip", cell=self.cell, reason=printable(self.why_not))
        return Result(id=self.id, status="pass", cell=self.cell)


def judged_trial(conclusion: Conclusion, policy: Policy) -> Judged:
    trial = conclusion.trial
    read = policy.apply(rest for _, rest in conclusion.readings if rest)
    return Judged(trial.target.id, trial.cell, policy.apply(conclusion.findings), conclusion.why_not, read)


def still_standing(
    static: list[Finding], targets: list[Target], conclusions: list[Conclusion]
) -> list[Finding]:
    """Several handlers can share a script, and so a finding. It goes only if the trials of all say so."""
    concluded = {conclusion.trial.target for conclusion in conclusions}
    pairs = [pair for conclusion in conclusions for pair in conclusion.readings]
    pairs += [(one, one) for target in targets if target not in concluded for one in target.static_findings]
    left: dict[object, list[Finding | None]] = {}
    for reading, rest in pairs:
        left.setdefault(_cause(reading), []).append(rest)
    standing = []
    for finding in static:
        rests = [rest for rest in left.get(_cause(finding), [finding]) if rest]
        if any(rest.severity == finding.severity for rest in rests):
            standing.append(finding)
        else:
            standing += rests[:1]
    return standing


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
