"""Replay one session, on several cores for as long as that cannot change what a hook finds.

One lane goes through the events alone. Once its hooks have changed nothing for a while, other lanes catch up
by repeating the few events that did, and all take turns. The first event that then changes something, or
reads a log of which each lane has only a part, ends that. What was answered from there on is dropped, and a
new lane catches up by repeating every event that wrote.
"""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager

from hookproof.claude.transcripts.past import PastEvent
from hookproof.replay.crew import Crew
from hookproof.replay.lane import Lane, Response

_FIRST_CALM = 0.1  # seconds of launches that changed nothing, before lanes are added
_ROOM_FOR_COPIES = 1 << 30  # bytes
_FEWEST_LEFT = 10  # events for which that is worth it


class _Stretch:
    """The events that several lanes share."""

    def __init__(self, start: int, end: int, logs: frozenset[str]) -> None:
        self.logs = logs
        self.end = end  # moves to the first event whose answer cannot be trusted
        self._next = start
        self._under_way = 0
        self._turn = threading.Condition()

    def take(self) -> int | None:
        with self._turn:
            if self._next >= self.end:
                return None
            self._next += 1
            self._under_way += 1
            return self._next - 1

    def finish(self, index: int, is_trusted: bool) -> None:
        with self._turn:
            self._under_way -= 1
            if not is_trusted:
                self.end = min(self.end, index)
            self._turn.notify_all()

    @property
    def is_over(self) -> bool:
        return self._next >= self.end

    def close(self) -> None:
        with self._turn:
            self.end = min(self.end, self._next)
            self._turn.wait_for(lambda: self._under_way == 0)


class SessionRun:
    def __init__(
        self, events: list[PastEvent], open_lane: Callable[[], AbstractContextManager[Lane]], crew: Crew
    ) -> None:
        self.events = events
        self._open_lane, self._crew = open_lane, crew
        self._responses: dict[int, Response] = {}
        self._writers: list[int] = []
        self._logs: set[str] = set()
        self._cost_of_joining = 0.0  # seconds
        self._calm_needed = _FIRST_CALM
        self._settled = 0

    @property
    def answered(self) -> int:
        return len(self._responses)

    def responses(self) -> list[Response]:
        """To the first events, as far as the run has got."""
        return [self._responses[index] for index in range(self._settled)]

    def run(self) -> None:
        while self._settled < len(self.events):
            with self._open_lane() as lane:
                for index in self._writers:
                    self._crew.hear(lane.send(self.events[index]))
                self._go_alone(lane)
                if self._settled < len(self.events):
                    self._go_together(lane)

    def _settle_next(self) -> None:
        response = self._responses[self._settled]
        if response.has_written:
            self._writers.append(self._settled)
        if response.has_changed_state:
            self._cost_of_joining += response.seconds
        self._logs.update(response.appended)
        self._settled += 1

    def _helpers(self) -> int:
        """Each needs its own copy of the transcript."""
        return min(self._crew.spare_workers(), _ROOM_FOR_COPIES // max(1, self.events[-1].written))

    def _go_alone(self, lane: Lane) -> None:
        calm = 0.0
        while left := len(self.events) - self._settled:
            is_worth_it = calm >= self._calm_needed + self._cost_of_joining and left >= _FEWEST_LEFT
            if is_worth_it and self._helpers():
                return
            response = lane.send(self.events[self._settled])
            self._crew.hear(response)
            self._responses[self._settled] = response
            self._settle_next()
            calm = 0 if response.has_changed_state else calm + response.seconds

    def _go_together(self, lane: Lane) -> None:
        stretch = _Stretch(self._settled, len(self.events), frozenset(self._logs))
        changers = [index for index in self._writers if self._responses[index].has_changed_state]
        for _ in range(self._helpers()):
            self._crew.lend_a_hand(lambda: self._join(stretch, changers))
        try:
            lane.look_out_for(stretch.logs)
            self._take_turns(lane, stretch)
        finally:
            stretch.close()
            while self._settled < stretch.end:
                self._settle_next()
            self._responses = {index: self._responses[index] for index in range(self._settled)}
        # The next try waits long enough to pay for this one, so that all tries cost only a share of the run.
        catching_up = sum(self._responses[index].seconds for index in self._writers)
        self._calm_needed = 2 * (self._calm_needed + catching_up)

    def _join(self, stretch: _Stretch, changers: list[int]) -> None:
        if stretch.is_over:
            return
        with self._open_lane() as lane:
            lane.look_out_for(stretch.logs)
            for index in changers:
                if stretch.is_over or lane.send(self.events[index]).has_read_a_log:
                    return
            self._take_turns(lane, stretch)

    def _take_turns(self, lane: Lane, stretch: _Stretch) -> None:
        while (index := stretch.take()) is not None:
            is_trusted = False
            try:
                response = lane.send(self.events[index])
                self._crew.hear(response)
                self._responses[index] = response
                begins_a_log = not stretch.logs.issuperset(response.appended)
                is_trusted = not (response.has_changed_state or response.has_read_a_log or begins_a_log)
            finally:
                stretch.finish(index, is_trusted)
