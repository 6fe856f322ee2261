"""Executors are started when they are first needed, and used again."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from hookproof.backends.backend import Executor


class Pool:
    """The last to come back is the next to go, so work that takes turns stays with one, and its copies."""

    def __init__(self, start: Callable[[], Executor], most: int) -> None:
        self._start = start
        self._room = threading.Semaphore(most)
        self._started: list[Executor] = []
        self._idle: list[Executor] = []

    @contextmanager
    def lease(self) -> Iterator[Executor]:
        with self._room:
            try:
                executor = self._idle.pop()
            except IndexError:
                executor = self._start()
                self._started.append(executor)
            try:
                yield executor
            finally:
                if executor.is_alive:
                    self._idle.append(executor)

    def interrupt(self) -> None:
        for executor in self._started:
            if executor.is_alive and executor not in self._idle:
                executor.interrupt()

    def executors(self) -> list[Executor]:
        return list(self._started)
