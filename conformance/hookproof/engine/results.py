"""The one stream of results that every report is made from."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal

from msgspec import UNSET, Struct, UnsetType

from hookproof.cases.expect import Decision
from hookproof.engine.proof import Proof
from hookproof.suites.suite import Check

Status = Literal["pass", "fail", "warn", "xfail", "skip"]
NOT_JUDGED = "not judged, because"


class Mismatch(Struct, frozen=True, omit_defaults=True):
    """One way in which what was observed is not what was expected. All of its text is printable."""

    what: str
    expected: str
    observed: str
    diff: str = ""
    step: int | None = None  # from 1, in a case that has several
    check: Check | None = None  # if it is of a kind that a general clause can be about

    def __str__(self) -> str:
        return f"{self.what}: expected {self.expected}, observed {self.observed}"


class Result(Struct, frozen=True, kw_only=True, omit_defaults=True, tag="case"):
    id: str
    status: Status
    cell: Proof
    clauses: list[str] = []
    exits: list[int | None] = []  # of the handlers, step by step
    decision: Decision | None = None  # of the last step that ran, if the case has a kind
    mismatches: list[Mismatch] = []
    broken: list[str] = []  # the clauses that the mismatches are against
    sent: str = ""  # in the step that went wrong
    stderr: str = ""  # of that step
    reason: str = ""  # for a skip or a known failure
    handlers: list[str] = []  # the handlers of a user's project that the case reached
    refused: str = ""  # what the sandbox kept from a hook; a skip with this was not judged
    kept: str = ""  # where --keep left the tree
    # Rows of the launch matrix only.
    target: Literal["probe", "formatter"] | UnsetType = UNSET
    reached: bool | UnsetType = UNSET
    exit_code: int | UnsetType | None = UNSET

    @property
    def group(self) -> str:
        """The name of its suite, or of its case file."""
        return self.id.partition("/")[0]

    @property
    def blamed(self) -> list[str]:
        """The clauses that its status says something about."""
        return self.broken or self.clauses

    @property
    def is_unjudged(self) -> bool:
        """Its failure may be the sandbox's doing, or a hook that decides it could not be run."""
        return self.status == "skip" and (bool(self.refused) or self.reason.startswith(NOT_JUDGED))


class Summary(Struct, frozen=True, tag="summary"):
    passed: int
    failed: int
    warned: int
    skipped: int
    xfailed: int

    @classmethod
    def of(cls, results: Iterable[Result]) -> "Summary":
        seen = Counter(result.status for result in results)
        return cls(seen["pass"], seen["fail"], seen["warn"], seen["skip"], seen["xfail"])

    @property
    def judged(self) -> int:
        return self.passed + self.failed + self.warned + self.xfailed

    @property
    def holds(self) -> bool:
        return self.judged > 0 and self.failed == 0

    def __str__(self) -> str:
        rest = {"warned": self.warned, "failed as known": self.xfailed, "skipped": self.skipped}
        counts = [f"{self.passed} passed", f"{self.failed} failed"]
        counts += [f"{number} {words}" for words, number in rest.items() if number]
        return ", ".join(counts)
