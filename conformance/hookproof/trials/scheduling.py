"""Run the trials of many handlers side by side."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import contextmanager

from hookproof.engine.cell import OpenCell
from hookproof.trials.conclusion import Conclusion, conclude_trial
from hookproof.trials.launcher import open_launcher
from hookproof.trials.progress import Progress
from hookproof.trials.relation import Relation
from hookproof.trials.target import Target
from hookproof.trials.trial import Trial


@contextmanager
def running_trials(
    relations: list[Relation],
    targets: list[Target],
    cells: list[OpenCell],
    other_shell: OpenCell | None,
    progress: Progress,
    *,
    is_checked: bool,
) -> Iterator[Iterator[Conclusion]]:
    """Gives their conclusions as they come. When the caller leaves early, the rest are stopped."""
    # A trial's thread only waits for its launches, so there are enough of them to keep the workers busy.
    threads = ThreadPoolExecutor(2 * cells[0].options.workers)
    with threads, open_launcher(cells, other_shell, progress) as launcher:
        pending = []
        for cell in cells:
            trials = [Trial(target, cell, launcher) for target in targets]
            for trial in trials:
                trial.siblings = [other for other in trials if other is not trial]
            pending += [threads.submit(conclude_trial, relations, trial, is_checked) for trial in trials]
        yield _as_they_come(pending, progress)


def _as_they_come(pending: list[Future[Conclusion]], progress: Progress) -> Iterator[Conclusion]:
    progress.trials = len(pending)
    for finished in as_completed(pending):
        progress.trials_done += 1
        yield finished.result()
