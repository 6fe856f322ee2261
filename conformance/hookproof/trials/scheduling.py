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

# A trial's thread only waits for launches, and many may be waiting for one slow sibling.
_MOST_AT_ONCE = 64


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
    unfinished: dict[Trial, Conclusion] = {}  # those that have found something

    def on_step(so_far: Conclusion) -> None:
        if so_far.findings:
            unfinished[so_far.trial] = so_far
            progress.has_findings = True
        else:
            unfinished.pop(so_far.trial, None)

    threads = ThreadPoolExecutor(_MOST_AT_ONCE)
    with threads, open_launcher(cells, other_shell, progress) as launcher:
        pending = []
        for cell in cells:
            trials = [Trial(target, cell, launcher) for target in targets]
            for trial in trials:
                trial.siblings = [other for other in trials if other is not trial]
            pending += [
                threads.submit(conclude_trial, relations, trial, is_checked, on_step) for trial in trials
            ]
        yield _as_they_come(pending, unfinished, progress)


def _as_they_come(
    pending: list[Future[Conclusion]], unfinished: dict[Trial, Conclusion], progress: Progress
) -> Iterator[Conclusion]:
    """On Ctrl-C the unfinished ones follow, before a hook that is killed can be taken for broken."""
    progress.trials = len(pending)
    try:
        for finished in as_completed(pending):
            conclusion = finished.result()
            unfinished.pop(conclusion.trial, None)
            progress.trials_done += 1
            yield conclusion
    except KeyboardInterrupt:
        yield from list(unfinished.values())
        raise
