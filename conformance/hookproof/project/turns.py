"""Workers take turns with the copies of a large tree, and get another once waiting has cost as much."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class Turns:
    def __init__(self) -> None:
        self._free = threading.Semaphore(1)
        self._lock = threading.Lock()
        self._spares = 0
        self._seconds_to_copy = 0.0
        self._seconds_in_use = 0.0  # since the last copy, while others were waiting
        self._waiting = 0

    def note_a_copy(self, seconds: float) -> None:
        """It takes no time where there is one already."""
        with self._lock:
            self._seconds_to_copy = max(self._seconds_to_copy, seconds)
            self._seconds_in_use -= seconds

    @contextmanager
    def take(self, most_spares: int) -> Iterator[None]:
        with self._lock:
            self._waiting += 1
        with self._free:
            with self._lock:
                self._waiting -= 1
            started = time.monotonic()
            yield
            self._note_a_turn(time.monotonic() - started, most_spares)

    def _note_a_turn(self, seconds: float, most_spares: int) -> None:
        with self._lock:
            if not self._waiting or self._spares == most_spares:
                return
            self._seconds_in_use += seconds
            if self._seconds_in_use > self._seconds_to_copy:
                self._seconds_in_use = 0
                self._spares += 1
                self._free.release()
