"""The order in which jobs are started, as pairs of a job and the index of a cell."""

from collections import Counter

from hookproof.cases.content import size
from hookproof.plan import Job


def dear_first(jobs: list[Job], cells: int) -> list[tuple[Job, int]]:
    """So that no worker is left alone with a long case. The first job stays, to expose a hook that hangs."""
    return [
        (job, cell)
        for job in jobs[:1] + sorted(jobs[1:], key=_is_dear, reverse=True)
        for cell in range(cells)
    ]


def cheap_first(jobs: list[Job], cells: int) -> list[tuple[Job, int]]:
    """So that a fault shows early: round after round of one case for each clause, later cells lagging."""
    tried: Counter[object] = Counter()
    ranked = []
    for job in jobs:
        tried[job.clauses[:1]] += 1
        turn = tried[job.clauses[:1]] + 10 * _is_dear(job) + 20 * job.only_warns
        ranked += [(turn + 8 * cell, job, cell) for cell in range(cells)]
    return [(job, cell) for _, job, cell in sorted(ranked, key=lambda entry: entry[0])]


def _is_dear(job: Job) -> bool:
    return any(
        step.copies > 1 or step.timeout or step.pad_to or size([step.files, step.stdin, step.input]) > 100_000
        for step in job.case.steps
    )
