"""A plan is a subject, and the cases that every cell runs on it."""

from msgspec import Struct

from hookproof.engine.planned_case import PlannedCase
from hookproof.engine.subject import Subject
from hookproof.suites.suite import Suite
from hookproof.util.errors import HookproofError


class Plan(Struct, frozen=True, kw_only=True):
    subject: Subject
    cases: list[PlannedCase]
    # What the cases were chosen from, and how.
    suites: list[Suite] = []
    sets: list[str] = []
    keyword: str | None = None

    @property
    def reviewed(self) -> list[PlannedCase]:
        """The cases whose records the reviews read. They need not be among the plan's own."""
        reviews = [planned.review for planned in self.cases if planned.review]
        return list({planned.id: planned for review in reviews for planned in review.cases}.values())


def select(cases: list[PlannedCase], keyword: str | None) -> list[PlannedCase]:
    """The case with exactly this id, or else those whose id holds it."""
    exact = [planned for planned in cases if planned.id == keyword]
    chosen = exact or [planned for planned in cases if (keyword or "") in planned.id]
    if not chosen:
        raise HookproofError(f"no case has `{keyword}` in its id" if keyword else "there are no cases to run")
    return chosen
