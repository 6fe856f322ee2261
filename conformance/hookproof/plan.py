"""A plan is the jobs that every cell runs, and what they were made from."""

from collections import Counter
from collections.abc import Sequence
from contextlib import AbstractContextManager
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from hookproof.backends.backend import Provides
from hookproof.box import Box
from hookproof.cases.case import Case
from hookproof.errors import HookproofError
from hookproof.implementation import Hook, Implementation
from hookproof.suite import Clause, Suite, suite_names


class Project(Protocol):
    """A user's folder. Its cases run in throw-away copies of it."""

    @property
    def shared(self) -> Sequence[Path]:
        """What a container has to see, read-only."""

    def turn(self, provides: Provides) -> AbstractContextManager[object]:
        """Held for the length of a case."""

    def furnish(self, box: Box, case: Case, provides: Provides) -> None:
        """Put the project into an empty box."""


class Job(Struct, frozen=True, kw_only=True):
    case: Case
    clauses: tuple[Clause, ...] = ()
    hook: Hook | None = None
    project: Project | None = None
    known_failure: str | None = None
    # Shipped cases may have the real CLI carry out their tool calls. A user's may not.
    shipped: bool = False
    may_run_commands: bool = False  # outside a container

    @property
    def only_warns(self) -> bool:
        return bool(self.clauses) and all(clause.level == "SHOULD" for clause in self.clauses)


class Plan(Struct, frozen=True, kw_only=True):
    subject: str
    jobs: list[Job]
    implementation: Implementation | None = None
    suites: list[Suite] = []
    sets: list[str] = []
    keyword: str | None = None
    launch_rows: list[Job] = []  # what the reviews among the jobs look at
    is_all_ours: bool = False  # hookproof ships every hook and case, so they could run without a sandbox
    attachments: dict[str, bytes] = {}  # more for the evidence, such as a user's case files


def plan_suites(
    implementation: Implementation, suites: list[Suite], sets: Sequence[str] = (), keyword: str | None = None
) -> Plan:
    _reject_unknown_failures(implementation, suites)
    for name, times in Counter(case.id for suite in suites for case in suite.cases(sets)).most_common(1):
        if times > 1:
            raise HookproofError(f"{times} cases have the id `{name}`")
    jobs = select(
        [job_for(implementation, suite, case) for suite in suites for case in suite.cases(sets)], keyword
    )
    reviewed = {job.case.id.partition("/")[0] for job in jobs if job.case.review}
    return Plan(
        subject=implementation.name,
        jobs=jobs,
        implementation=implementation,
        suites=suites,
        sets=list(sets),
        keyword=keyword,
        is_all_ours=implementation.is_shipped and all(job.may_run_commands for job in jobs),
        launch_rows=[
            job_for(implementation, suite, case)
            for suite in suites
            if suite.name in reviewed
            for case in suite.cases(["launch"])
        ],
    )


def job_for(implementation: Implementation, suite: Suite, case: Case) -> Job:
    for clause in set(case.clauses) - suite.clauses.keys():
        raise HookproofError(f"{case.id}: {suite.name}/spec.md has no clause `{clause}`")
    reasons = (why for pattern, why in implementation.known_failures.items() if fnmatchcase(case.id, pattern))
    return Job(
        case=case,
        clauses=tuple(suite.clauses[clause] for clause in case.clauses),
        hook=implementation.hooks.get(suite.name),
        known_failure=next(reasons, None),
        shipped=True,
        may_run_commands=suite.ships(case),
    )


def select(jobs: list[Job], keyword: str | None) -> list[Job]:
    """The job with exactly this id, or else those whose id holds it."""
    chosen = [job for job in jobs if job.case.id == keyword] or [
        job for job in jobs if (keyword or "") in job.case.id
    ]
    if not chosen:
        raise HookproofError(f"no case has `{keyword}` in its id" if keyword else "there are no cases to run")
    return chosen


def _reject_unknown_failures(implementation: Implementation, suites: list[Suite]) -> None:
    others = set(suite_names()) - {suite.name for suite in suites}
    for pattern in implementation.known_failures:
        ids = (case.id for suite in suites for case in suite.cases())
        if pattern.partition("/")[0] not in others and not any(fnmatchcase(name, pattern) for name in ids):
            raise HookproofError(f"implementation.toml: the known failure `{pattern}` names no case")
