"""Take jobs through a station: observe each step, have it judged, and give the case its status."""

from msgspec.structs import replace

from hookproof import refusals
from hookproof.box import Box
from hookproof.cases.case import LaunchRow
from hookproof.cases.expect import Expect
from hookproof.errors import UnreachableError
from hookproof.judge import applicable, judge
from hookproof.keeping import keep
from hookproof.matching import mismatch
from hookproof.matrix.reviews import Matrix
from hookproof.matrix.rows import Record, expected_of, run_row
from hookproof.observation import Observation
from hookproof.plan import Job
from hookproof.results import Mismatch, Result, Status
from hookproof.station import Station
from hookproof.text import clip, printable


class Examiner:
    def __init__(self, station: Station) -> None:
        self.station = station
        self.records: dict[str, Record] = {}  # of the launch matrix, by case id
        self._has_ended_once = False

    def run(self, job: Job) -> Result:
        station = self.station
        result = Result(id=job.case.id, status="pass", cell=station.proof, clauses=job.case.clauses)
        if reason := station.skip_reason(job):
            return replace(result, status="skip", reason=reason)
        if job.case.review:
            return self._graded(job, replace(result, mismatches=self._review(job, job.case.review)))
        try:
            with station.box_for(job) as box:
                return self._graded(job, self._examine(job, result, box))
        except UnreachableError as why:
            return replace(result, status="skip", reason=printable(str(why)))

    def _examine(self, job: Job, result: Result, box: Box) -> Result:
        row = job.case.launch
        result = self._launch(job, row, result, box) if row else self._steps(job, result, box)
        is_wanted = result.mismatches and self.station.options.keep
        return replace(result, kept=keep(box)) if is_wanted else result

    def _steps(self, job: Job, result: Result, box: Box) -> Result:
        for number, step in enumerate(job.case.steps, 1):
            seen = self.station.observe(box, job, step)
            if job.hook:
                self._pace(job, seen)
            result = self._judged(job, result, self._here(step.expect), seen, number)
            if result.mismatches:
                break
        return result

    def _launch(self, job: Job, row: LaunchRow, result: Result, box: Box) -> Result:
        seen, record = run_row(box, job, row, self.station.hook_driver)
        expected = [expected_of(job, row, one) for one in self._here(job.case.steps[0].expect)]
        result = self._judged(job, result, expected, seen)
        self.records[job.case.id] = replace(record, as_expected=not result.mismatches)
        return replace(result, target=row.target, reached=record.reached, exit_code=record.exit_code)

    def _here(self, alternatives: list[Expect]) -> list[Expect]:
        claude = self.station.claude
        return [
            applicable(one, self.station.proof.shell, claude.version if claude else None)
            for one in alternatives
        ]

    def _judged(
        self, job: Job, so_far: Result, expected: list[Expect], seen: Observation, number: int = 1
    ) -> Result:
        mismatches = judge(expected, seen, whole_tree=job.project is None)
        reached = [printable(run.name) for run in seen.handlers] if job.project else []
        return replace(
            so_far,
            refused=printable(refusals.describe(seen.refusals)) if seen.refusals else so_far.refused,
            exits=so_far.exits + [run.exit_code for run in seen.handlers],
            handlers=list(dict.fromkeys(so_far.handlers + reached)),
            mismatches=[replace(one, step=number) for one in mismatches]
            if len(job.case.steps) > 1
            else mismatches,
            stderr=printable(clip("".join(dict.fromkeys(run.stderr for run in seen.handlers))))
            if mismatches
            else "",
        )

    def _pace(self, job: Job, seen: Observation) -> None:
        """A hook that has only ever hung has failed already, and need not be waited for in every case."""
        hung = any(run.state == "timed-out" for run in seen.handlers)
        if not hung:
            self._has_ended_once, self.station.impatient = True, False
        elif not (self._has_ended_once or job.only_warns or job.known_failure is not None):
            self.station.impatient = True

    def _review(self, job: Job, name: str) -> list[Mismatch]:
        plan = self.station.plan
        assert job.hook is not None
        assert plan.implementation is not None
        for row in plan.launch_rows:
            if row.case.id not in self.records:
                self.run(row)
        records = [self.records[row.case.id] for row in plan.launch_rows]
        return Matrix(records, job.hook, plan.implementation.files[job.hook.script]).review(name)

    def _graded(self, job: Job, result: Result) -> Result:
        if result.mismatches and result.refused:
            return replace(result, status="skip", reason=f"not judged, because {result.refused}")
        if job.known_failure is not None:
            if result.mismatches:
                return replace(result, status="xfail", reason=printable(job.known_failure))
            stale = mismatch(
                "known failure", "that it fails", "it passes: take it out of implementation.toml"
            )
            return replace(result, status="fail", mismatches=[stale])
        missed: Status = "warn" if job.only_warns and not self.station.options.strict else "fail"
        return replace(result, status=missed) if result.mismatches else result
