"""Send a job's events and hand back what was seen, without judging it."""

from hookproof.box import Box
from hookproof.errors import HookproofError
from hookproof.observation import Observation
from hookproof.plan import Job
from hookproof.station import Station


def fire(station: Station, job: Job) -> list[Observation]:
    if reason := station.skip_reason(job):
        raise HookproofError(f"the event cannot be sent: {reason}")

    def observe(box: Box) -> list[Observation]:
        return [station.observe(box, job, step) for step in job.case.steps]

    return station.in_box(job, observe)
