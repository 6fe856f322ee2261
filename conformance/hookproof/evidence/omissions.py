"""Everything that a run left out. `verify --strict` fails on any of it."""

from collections.abc import Iterator

from hookproof.conform.planning import binding_ids
from hookproof.engine.results import Status
from hookproof.engine.runner import Run
from hookproof.project.recorded import RunTerms, recorded_project
from hookproof.reports.verdict import Omission
from hookproof.util.text import count, some


def omissions(run: Run) -> Iterator[Omission]:
    yield from _filtered_from_suites(run)
    if project := recorded_project(run.plan):
        yield from _of_a_project(run, project.terms)

    if skipped := _reasons(run, "skip"):
        yield Omission("skipped", f"{count(len(skipped), 'case')} skipped", skipped)
    if known := _reasons(run, "xfail"):
        yield Omission("known to fail", count(len(known), "known failure"), known)
    if warned := _reasons(run, "warn"):
        yield Omission("warned", f"{count(len(warned), 'case')} that only warned", warned)


def _filtered_from_suites(run: Run) -> Iterator[Omission]:
    plan = run.plan
    chosen = {planned.id for planned in plan.cases}
    everything = binding_ids(plan)
    missing = [name for name in everything if name not in chosen]
    if not missing:
        return

    filters = [f"--set {name}" for name in plan.sets]
    if plan.keyword:
        filters.append(f"-k {plan.keyword}")
    how = " ".join(filters) or "pytest"
    text = f"{len(missing):,} of {len(everything):,} cases, filtered out by {how}"
    yield Omission("filtered", text, dict.fromkeys(missing, ""))


def _of_a_project(run: Run, terms: RunTerms | None) -> Iterator[Omission]:
    if run.plan.keyword:
        yield Omission("filtered", f"all that was filtered out by -k {run.plan.keyword}")
    if terms is None:
        yield Omission("ignored", "any rules that were ignored: format 1 does not record them")
        return

    if terms.only_cases:
        yield Omission("filtered", "the check and the trials, which pytest does not run")
    if terms.not_run:
        yield Omission("filtered", "cases of the project, filtered out", dict.fromkeys(terms.not_run, ""))
    for noun, names in (("rule", terms.rules_off), ("finding", terms.findings_off)):
        if names:
            yield Omission("ignored", f"{count(len(names), noun)} ignored", dict.fromkeys(names, ""))


def _reasons(run: Run, status: Status) -> dict[str, str]:
    """By case, for those that have this status in any cell."""
    reasons: dict[str, str] = {}
    for result in run.results:
        if result.status == status:
            reasons.setdefault(result.id, result.reason or some(list(map(str, result.mismatches)), shown=1))
    return reasons
