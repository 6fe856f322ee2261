"""A pool of threads for work in open cells."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, ParamSpec, Self, TypeVar

from hookproof.engine.cell import OpenCell

P = ParamSpec("P")
T = TypeVar("T")


class Workers:
    """When the caller leaves early, work that waits is dropped and running hooks are killed."""

    def __init__(self, cells: list[OpenCell]) -> None:
        self._cells = cells
        self._pool = ThreadPoolExecutor(cells[0].options.workers)
        self._submitted: list[Future[Any]] = []

    def submit(self, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        pending = self._pool.submit(work, *args, **kwargs)
        self._submitted.append(pending)
        return pending

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        running = {one for one in self._submitted if not one.cancel() and not one.done()}
        while running:
            for backend in {cell.backend for cell in self._cells}:
                backend.interrupt()
            running = wait(running, timeout=0.05).not_done
        self._pool.shutdown()
