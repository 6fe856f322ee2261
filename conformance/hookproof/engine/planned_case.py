"""A case, with what its plan knows about it."""

from collections.abc import Callable

from msgspec import Struct

from hookproof.cases.case import Case
from hookproof.engine.records import Record
from hookproof.engine.results import Mismatch
from hookproof.suites.suite import Clause, General, Suite


class Review(Struct, frozen=True):
    """A case that sends nothing, and judges the records of other cases."""

    cases: list["PlannedCase"]
    judge: Callable[[list[Record]], list[Mismatch]]


class PlannedCase(Struct, frozen=True):
    case: Case
    clauses: tuple[Clause, ...] = ()
    suite: Suite | None = None
    known_failure: str | None = None
    is_shipped: bool = False  # only then may its tool calls run a command on the user's machine
    review: Review | None = None

    @property
    def id(self) -> str:
        return self.case.id

    @property
    def group(self) -> str:
        """The name of its suite, or of its case file."""
        return self.case.id.partition("/")[0]

    @property
    def general(self) -> tuple[General, ...]:
        return self.suite.manifest.general if self.suite else ()

    @property
    def only_warns(self) -> bool:
        return bool(self.clauses) and all(clause.level == "SHOULD" for clause in self.clauses)
