"""The workers of a replay. Each takes a session, and those that find none left help with the others."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, as_completed
from contextlib import suppress

from hookproof.engine.cell import OpenCell
from hookproof.engine.workers import Workers
from hookproof.project.delivery import PATIENCE
from hookproof.replay.lane import Response
from hookproof.replay.mishaps import TIMED_OUT

_TIMEOUTS_TOLERATED = 3  # in a row, if together they have used up the patience

Work = Callable[[], None]


class _EndedEarlyError(Exception):
    """It unwinds a worker."""


class Crew:
    def __init__(self, cell: OpenCell) -> None:
        options = cell.options
        self.hanging: int | None = None  # the handler for whose sake the run has ended early
        self._workers = Workers([cell])
        # Outside the sandbox hooks may keep state where we do not see it, and no event may arrive twice.
        self._size = 0 if options.loosens_the_sandbox else options.workers
        self._busy = 0
        self._counting = threading.Lock()
        self._helping: list[Future[None]] = []
        self._timeouts: dict[int, list[float]] = {}  # the latest in a row, of each handler
        self._is_over = False

    def work_through(self, sessions: list[Work]) -> None:
        with self._workers, suppress(_EndedEarlyError):
            try:
                for future in as_completed([self._submit(work) for work in sessions]):
                    future.result()
                for future in self._helping:
                    future.result()
            finally:
                self._is_over = True

    def spare_workers(self) -> int:
        return max(0, self._size - self._busy)

    def lend_a_hand(self, work: Work) -> None:
        """It may begin late, as when a large project has only one copy. So nobody may wait for it."""
        self._helping.append(self._submit(work))

    def _submit(self, work: Work) -> Future[None]:
        self._count(+1)
        future = self._workers.submit(work)
        future.add_done_callback(lambda _: self._count(-1))
        return future

    def _count(self, change: int) -> None:
        with self._counting:
            self._busy += change

    def hear(self, response: Response) -> None:
        """Raises if the run has ended, since the hooks may have been killed."""
        if self._is_over:
            raise _EndedEarlyError
        for reply in response.replies:
            if reply.failure != TIMED_OUT:
                self._timeouts.pop(reply.handler, None)
                continue
            waits = self._timeouts.setdefault(reply.handler, [])
            waits.append(reply.seconds or 0)
            if len(waits) >= _TIMEOUTS_TOLERATED and sum(waits) >= PATIENCE:
                self.hanging, self._is_over = reply.handler, True
