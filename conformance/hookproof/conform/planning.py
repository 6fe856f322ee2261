"""Make the plan that judges an implementation against suites."""

from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cache, partial
from pathlib import Path

from msgspec.structs import replace

from hookproof.cases.case import Case
from hookproof.conform.implementation import Implementation, load_implementation
from hookproof.conform.judged_implementation import JudgedImplementation
from hookproof.conform.matrix.reviews import review
from hookproof.conform.matrix.rows import for_interpreter
from hookproof.engine.plan import Plan, select
from hookproof.engine.planned_case import PlannedCase, Review
from hookproof.suites.loading import load_suites
from hookproof.suites.suite import Suite, shipped_suite, suite_names
from hookproof.util.errors import HookproofError


def choose_suites(
    path: Path | None, values: Sequence[str], sets: Sequence[str]
) -> tuple[Implementation, list[Suite]]:
    """The implementation, and the suites that `--suite` named or that it has hooks for."""
    if sets and not values:
        values = ["formatter"]
    suites = load_suites(values)
    implementation = load_implementation(path, suites)
    suites = suites or [shipped_suite(name) for name in implementation.hooks]
    return implementation, sorted(suites, key=lambda suite: suite.name)


def plan_suites(
    implementation: Implementation, suites: list[Suite], sets: Sequence[str] = (), keyword: str | None = None
) -> Plan:
    _reject_unknown_failures(implementation, suites)
    cases = [
        planned_for(implementation, suite, case)
        for suite in suites
        for case in _binding_cases(implementation, suite, sets)
    ]
    for name, times in Counter(planned.id for planned in cases).most_common(1):
        if times > 1:
            raise HookproofError(f"{times} cases have the id `{name}`")
    return Plan(
        subject=JudgedImplementation(implementation),
        cases=select(cases, keyword),
        suites=suites,
        sets=list(sets),
        keyword=keyword,
    )


def _unclaimed(implementation: Implementation | None, suite: Suite) -> list[str]:
    hook = implementation.hooks.get(suite.name) if implementation else None
    return [claim for claim in suite.claims if hook and claim not in hook.claims]


def _binding_cases(implementation: Implementation | None, suite: Suite, sets: Sequence[str]) -> list[Case]:
    left_out = _unclaimed(implementation, suite)
    free_of = {clause.id for clause in suite.spec if clause.claim in left_out}
    return [case for case in suite.cases(sets) if free_of.isdisjoint(case.clauses)]


def binding_ids(plan: Plan, sets: Sequence[str] = ()) -> list[str]:
    """The cases that the plan's subject is held to, before any filter."""
    implementation = implementation_of(plan)
    return [case.id for suite in plan.suites for case in _binding_cases(implementation, suite, sets)]


def unclaimed_parts(plan: Plan) -> list[str]:
    implementation = implementation_of(plan)
    return [
        f"{claim}, of the suite {suite.name}"
        for suite in plan.suites
        for claim in _unclaimed(implementation, suite)
    ]


def planned_for(implementation: Implementation, suite: Suite, case: Case) -> PlannedCase:
    if _brings_a_command(suite, case):
        case = replace(case, needs=[*case.needs, "container"])
    hook = implementation.hooks.get(suite.name)
    reasons = (why for pattern, why in implementation.known_failures.items() if fnmatchcase(case.id, pattern))
    planned = PlannedCase(
        case=for_interpreter(case, hook) if hook else case,
        clauses=suite.spec_file.clauses_of(case),
        suite=suite,
        known_failure=next(reasons, None),
        is_shipped=suite.ships(case),
    )
    if not (case.review and hook):
        return planned
    rows = [planned_for(implementation, suite, row) for row in suite.cases(["launch"]) if row.launch]
    judge = partial(review, case.review, hook, implementation.files[hook.script])
    return replace(planned, review=Review(rows, judge))


def _brings_a_command(suite: Suite, case: Case) -> bool:
    """A launch row's handler is a command line. Outside containers only hookproof's own are started."""
    if case.review and "launch" in suite.manifest.sets:
        return any(_brings_a_command(suite, row) for row in suite.cases(["launch"]) if not row.review)
    return case.launch is not None and case.launch.handler not in _shipped_handlers()


@cache
def _shipped_handlers() -> set[str]:
    return {row.launch.handler for row in shipped_suite("formatter").cases(["launch"]) if row.launch}


def implementation_of(plan: Plan) -> Implementation | None:
    return plan.subject.implementation if isinstance(plan.subject, JudgedImplementation) else None


def has_a_hook(plan: Plan, planned: PlannedCase) -> bool:
    """Whether the case is about an implementation, and not about a project or Claude Code."""
    implementation = implementation_of(plan)
    return implementation is not None and planned.group in implementation.hooks


def _reject_unknown_failures(implementation: Implementation, suites: list[Suite]) -> None:
    others = set(suite_names()) - {suite.name for suite in suites}
    for pattern in implementation.known_failures:
        ids = (case.id for suite in suites for case in suite.cases())
        if pattern.partition("/")[0] not in others and not any(fnmatchcase(name, pattern) for name in ids):
            raise HookproofError(f"implementation.toml: the known failure `{pattern}` names no case")
