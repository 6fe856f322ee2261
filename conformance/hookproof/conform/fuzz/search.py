"""Draw scenes, let the reference say what each must lead to, and shrink the first that fails."""

from collections.abc import Iterator
from itertools import islice
from random import Random
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from hookproof.cases.loader import load_cases
from hookproof.cases.spelling import as_content, case_lines
from hookproof.conform.fuzz.choices import Choices
from hookproof.conform.fuzz.scenes import GENERATORS, Scene
from hookproof.conform.judged_implementation import JudgedImplementation
from hookproof.conform.planning import planned_for
from hookproof.engine.cell import OpenCell
from hookproof.engine.planned_case import PlannedCase
from hookproof.engine.results import Result
from hookproof.engine.run_case import deliver, run_case
from hookproof.engine.workers import Workers
from hookproof.suites.suite import Suite
from hookproof.util.errors import HookproofError

_BATCH = 200
_SHRINK_BUDGET = 500  # launches
_COST_OF_A_HANG = 100


class Drawn(Struct, frozen=True):
    case_file: str
    planned: PlannedCase
    results: list[Result]

    @property
    def failure(self) -> Result | None:
        return next((result for result in self.results if result.status == "fail"), None)


def _case_file(case: Scene) -> str:
    files = {
        path: as_content(file) if isinstance(file, str) else file for path, file in case["files"].items()
    }
    return "\n".join([*case_lines({**case, "files": files}), ""])


class Search(Struct, frozen=True):
    suite: Suite
    seed: int
    subject: JudgedImplementation
    cells: list[OpenCell]
    reference: JudgedImplementation
    oracle: OpenCell  # where the reference runs

    def cases(self, total: int) -> Iterator[Drawn]:
        """In order, up to the first that fails, which comes shrunk."""
        numbers = iter(range(1, total + 1))
        while batch := list(islice(numbers, _BATCH)):
            drawn = {number: self._draw(Random(f"{self.seed}/{number}")) for number in batch}
            with Workers([*self.cells, self.oracle]) as workers:
                pending = {n: workers.submit(self._try, n, drawn[n][1], self.cells) for n in batch}
                for number in batch:
                    if (found := pending[number].result()).failure:
                        break
                    yield found
            if found.failure:
                yield self._shrink(number, drawn[number][0], found)
                return

    def _draw(self, source: Random | list[int]) -> tuple[Choices, Scene]:
        choices = Choices(source)
        return choices, GENERATORS[self.suite.name].draw(choices)

    def _try(self, number: int, scene: Scene, cells: list[OpenCell]) -> Drawn:
        name = f"fuzz-{self.seed}-{number}"
        text = _case_file({"id": name, **scene, **self._expectation(name, scene)})
        planned = self._planned(text)
        return Drawn(text, planned, [run_case(cell, self.subject, planned, {}) for cell in cells])

    def _expectation(self, name: str, scene: Scene) -> dict[str, Any]:
        planned = self._planned(_case_file({"id": name, **scene, "expect": "none"}))
        with self.reference.workspace(self.oracle, planned) as workspace:
            seen = deliver(self.reference.driver(self.oracle, planned), workspace, planned.case.steps[0])
        ending = GENERATORS[self.suite.name].outcomes.get((seen.handlers[0].exit_code, bool(seen.changes)))
        if ending is None:
            cause = seen.handlers[0].trouble or seen.handlers[0].stderr
            raise HookproofError(f"{planned.id}: the reference itself failed: {cause}")
        files = {path: {"text": change["text"], "replaced": True} for path, change in seen.changes.items()}
        return {"clause": ending[1], "expect": {"outcome": ending[0], "files": files or None}}

    def _planned(self, text: str) -> PlannedCase:
        """Cases are read from their text, so that what is printed is what ran."""
        (case,) = load_cases(text.encode(), "a generated case", self.suite.name, self.suite.manifest.outcome)
        return replace(planned_for(self.subject.implementation, self.suite, case), known_failure=None)

    def _shrink(self, number: int, best: Choices, found: Drawn) -> Drawn:
        assert found.failure is not None
        failing = [cell for cell in self.cells if cell.proof == found.failure.cell]
        budget, tried, candidates = _SHRINK_BUDGET, set(), best.simpler()
        while budget > 0 and (numbers := next(candidates, None)) is not None:
            choices, scene = self._draw(numbers)
            if not choices.is_simpler_than(best) or repr(scene) in tried:
                continue
            attempt = self._try(number, scene, failing)
            budget -= _COST_OF_A_HANG if None in attempt.results[0].exits else 1
            if attempt.failure:
                best, found, candidates = choices, attempt, choices.simpler()
            else:
                tried.add(repr(scene))
        return found
