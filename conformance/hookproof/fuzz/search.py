"""Draw scenes, let the reference say what each must lead to, and shrink the first that fails."""

from collections.abc import Iterator
from itertools import islice
from random import Random
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from hookproof.cases.loader import load_cases
from hookproof.errors import HookproofError
from hookproof.examiner import Examiner
from hookproof.fuzz.case_file import case_file
from hookproof.fuzz.choices import Choices
from hookproof.fuzz.scenes import GENERATORS, Scene
from hookproof.plan import Job, job_for
from hookproof.results import Result
from hookproof.station import Station
from hookproof.suite import Suite
from hookproof.workers import Workers

_BATCH = 200
_SHRINK_BUDGET = 500  # launches
_COST_OF_A_HANG = 100


class Trial(Struct, frozen=True):
    case_file: str
    job: Job
    results: list[Result]

    @property
    def failure(self) -> Result | None:
        return next((result for result in self.results if result.status == "fail"), None)


class Search(Struct, frozen=True):
    suite: Suite
    seed: int
    oracle: Station  # holds the reference
    stations: list[Station]

    def trials(self, total: int) -> Iterator[Trial]:
        """In order, up to the first that fails, which comes shrunk."""
        numbers = iter(range(1, total + 1))
        while batch := list(islice(numbers, _BATCH)):
            drawn = {number: self._draw(Random(f"{self.seed}/{number}")) for number in batch}
            with Workers([*self.stations, self.oracle]) as workers:
                pending = {n: workers.submit(self._try, n, drawn[n][1], self.stations) for n in batch}
                for number in batch:
                    if (trial := pending[number].result()).failure:
                        break
                    yield trial
            if trial.failure:
                yield self._shrink(number, drawn[number][0], trial)
                return

    def _draw(self, source: Random | list[int]) -> tuple[Choices, Scene]:
        choices = Choices(source)
        return choices, GENERATORS[self.suite.name].draw(choices)

    def _try(self, number: int, scene: Scene, stations: list[Station]) -> Trial:
        name = f"fuzz-{self.seed}-{number}"
        text = case_file({"id": name, **scene, **self._expectation(name, scene)})
        job = self._job(text, stations[0])
        return Trial(text, job, [Examiner(station).run(job) for station in stations])

    def _expectation(self, name: str, scene: Scene) -> dict[str, Any]:
        job = self._job(case_file({"id": name, **scene, "expect": "none"}), self.oracle)
        with self.oracle.box_for(job) as box:
            seen = self.oracle.observe(box, job, job.case.steps[0])
        ending = GENERATORS[self.suite.name].outcomes.get((seen.handlers[0].exit_code, bool(seen.changes)))
        if ending is None:
            cause = seen.handlers[0].trouble or seen.handlers[0].stderr
            raise HookproofError(f"{job.case.id}: the reference itself failed: {cause}")
        files = {path: {"text": change["text"], "replaced": True} for path, change in seen.changes.items()}
        return {"clause": ending[1], "expect": {"outcome": ending[0], "files": files}}

    def _job(self, text: str, station: Station) -> Job:
        """Cases are read from their text, so that what is printed is what ran."""
        (case,) = load_cases(text.encode(), "a generated case", self.suite.name, self.suite.manifest.outcome)
        assert station.plan.implementation is not None
        return replace(job_for(station.plan.implementation, self.suite, case), known_failure=None)

    def _shrink(self, number: int, best: Choices, trial: Trial) -> Trial:
        assert trial.failure is not None
        failing = [station for station in self.stations if station.proof == trial.failure.cell]
        budget, tried, candidates = _SHRINK_BUDGET, set(), best.simpler()
        while budget > 0 and (numbers := next(candidates, None)) is not None:
            choices, scene = self._draw(numbers)
            if not choices.is_simpler_than(best) or repr(scene) in tried:
                continue
            attempt = self._try(number, scene, failing)
            budget -= _COST_OF_A_HANG if None in attempt.results[0].exits else 1
            if attempt.failure:
                best, trial, candidates = choices, attempt, choices.simpler()
            else:
                tried.add(repr(scene))
        return trial
