"""Run the trials of many handlers side by side."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, as_completed

from hookproof.check.finding import Finding
from hookproof.engine.cell import OpenCell
from hookproof.trials.launcher import open_launcher
from hookproof.trials.relation import Relation, apply_relations
from hookproof.trials.target import Target
from hookproof.trials.trial import Trial


def run_trials(
    relations: list[Relation],
    targets: list[Target],
    cells: list[OpenCell],
    other_shell: OpenCell | None,
    on_finished: Callable[[Trial, list[Finding]], None],
) -> None:
    """A trial's thread only waits for its launches, so there are enough of them to keep the workers busy."""
    threads = ThreadPoolExecutor(2 * cells[0].options.workers)
    with threads, open_launcher(cells, other_shell) as launcher:
        pending: dict[Future[list[Finding]], Trial] = {}
        for cell in cells:
            trials = [Trial(target, cell, launcher) for target in targets]
            for trial in trials:
                trial.siblings = [other for other in trials if other is not trial]
            pending |= {threads.submit(apply_relations, relations, trial): trial for trial in trials}
        for finished in as_completed(pending):
            on_finished(pending[finished], finished.result())
