"""Start the launches of all trials, and none twice that cannot differ."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager

from msgspec.structs import replace

from hookproof.engine.cell import OpenCell
from hookproof.engine.workers import Workers
from hookproof.trials.cell_use import may_differ
from hookproof.trials.launching import launch
from hookproof.trials.progress import Progress
from hookproof.trials.reaction import Attempt, Reaction
from hookproof.trials.target import Target


class Launcher:
    def __init__(
        self, workers: Workers, cells: list[OpenCell], other_shell: OpenCell | None, progress: Progress
    ) -> None:
        self.other_shell = other_shell
        self._progress = progress
        self._workers = workers
        self._first_cell = cells[0]
        self._traces_all = len(cells) > 1  # a trace can spare the launch in the other cells
        self._started: dict[object, Future[Reaction]] = {}
        self._is_open = True
        self._lock = threading.RLock()

    def start(self, cell: OpenCell, target: Target, attempt: Attempt) -> Future[Reaction]:
        """Its reaction may be that of another target with the same command."""
        cell, attempt = self._placed(cell, attempt)
        # A launch that saw more will do as well.
        as_good = (attempt, replace(attempt, traced=True), replace(attempt, traced=True, watched=True))
        keys = [(cell, target.process, repr(one)) for one in as_good]
        with self._lock:
            for key in keys:
                if key in self._started:
                    return self._started[key]
            self._started[keys[0]] = self._start_unless_known(cell, target, attempt)
            return self._started[keys[0]]

    def start_again(self, cell: OpenCell, target: Target, attempt: Attempt) -> Future[Reaction]:
        cell, attempt = self._placed(cell, attempt)
        return self._submit(lambda: self._launch(cell, target, attempt))

    def close(self) -> None:
        with self._lock:
            self._is_open = False

    def _placed(self, cell: OpenCell, attempt: Attempt) -> tuple[OpenCell, Attempt]:
        if attempt.other_shell:
            cell = self.other_shell or cell
        return cell, replace(attempt, other_shell=False, traced=attempt.traced or self._traces_all)

    def _start_unless_known(self, cell: OpenCell, target: Target, attempt: Attempt) -> Future[Reaction]:
        if cell is self._first_cell:
            return self._submit(lambda: self._launch(cell, target, attempt))

        def there_or_here(there: Future[Reaction]) -> Future[Reaction]:
            if may_differ(there.result(), self._first_cell.proof, cell.proof):
                return self._submit(lambda: self._launch(cell, target, attempt))
            return there

        return _after(self.start(self._first_cell, target, attempt), there_or_here)

    def _submit(self, work: Callable[[], Reaction]) -> Future[Reaction]:
        with self._lock:
            if not self._is_open:
                raise CancelledError
            return self._workers.submit(work)

    def _launch(self, cell: OpenCell, target: Target, attempt: Attempt) -> Reaction:
        with self._lock:
            self._progress.launches += 1
        return launch(cell, target, attempt)


def _after(
    first: Future[Reaction], go_on: Callable[[Future[Reaction]], Future[Reaction]]
) -> Future[Reaction]:
    """With no worker waiting in between."""
    whole: Future[Reaction] = Future()

    def pass_on(last: Future[Reaction]) -> None:
        try:
            whole.set_result(last.result())
        except Exception as error:
            whole.set_exception(error)

    def take_the_next_step(ended: Future[Reaction]) -> None:
        try:
            go_on(ended).add_done_callback(pass_on)
        except Exception as error:
            whole.set_exception(error)

    first.add_done_callback(take_the_next_step)
    return whole


@contextmanager
def open_launcher(
    cells: list[OpenCell], other_shell: OpenCell | None, progress: Progress
) -> Iterator[Launcher]:
    """When the caller leaves early, hooks are killed, and each trial ends at its next launch."""
    with Workers([*cells, other_shell] if other_shell else cells) as workers:
        launcher = Launcher(workers, cells, other_shell, progress)
        try:
            yield launcher
        finally:
            launcher.close()
