"""What each handler did then, and does now."""

import re
import statistics
from collections import Counter

from msgspec import Struct, field

from hookproof.claude.protocol.handlers import Handler
from hookproof.claude.protocol.matchers import matches
from hookproof.claude.transcripts.past import PastRun, PastSession
from hookproof.project.project import Project
from hookproof.replay.lane import Response
from hookproof.replay.mishaps import past_failure
from hookproof.replay.relocation import Relocation

UNNAMED = "(a handler that the transcript does not name)"
_PLACEHOLDER = re.compile(r"\$\{[\w.]+\}")


class HandlerTally(Struct):
    event: str
    command: str
    handler: Handler | None  # None if it ran then, and is not loaded now
    failed_then: Counter[str] = field(default_factory=Counter)  # by cause
    last_failed: str = ""  # a timestamp
    failed_now: Counter[str] = field(default_factory=Counter)
    hindered: Counter[str] = field(default_factory=Counter)
    refused: Counter[str] = field(default_factory=Counter)  # by the sandbox, and it went on all the same
    matched: int = 0
    seconds: list[float] = []
    slowed_seconds: list[float] = []  # which the look-out for logs has made longer
    why_never: list[str] = []

    @property
    def median_seconds(self) -> float | None:
        times = self.seconds or self.slowed_seconds
        return statistics.median(times) if times else None

    @property
    def total_seconds(self) -> float:
        if not self.seconds:
            return sum(self.slowed_seconds)
        return sum(self.seconds) + len(self.slowed_seconds) * statistics.median(self.seconds)


class Tallies:
    def __init__(self, project: Project, handlers: list[Handler]) -> None:
        self._project = project
        self.loaded = [HandlerTally(handler.event, handler.name, handler) for handler in handlers]
        self._others: dict[tuple[str, str], HandlerTally] = {}

    def all(self) -> list[HandlerTally]:
        return [*self.loaded, *self._others.values()]

    def add_present(self, response: Response) -> None:
        for reply in response.replies:
            tally = self.loaded[reply.handler]
            tally.matched += 1
            if reply.hindrance:
                went_on = reply.seconds is not None and not reply.failure
                (tally.refused if went_on else tally.hindered)[reply.hindrance] += 1
            elif reply.failure:
                tally.failed_now[reply.failure] += 1
            if reply.seconds is not None:
                (tally.slowed_seconds if response.was_slowed else tally.seconds).append(reply.seconds)

    def add_past(self, session: PastSession) -> None:
        for run in session.runs:
            if cause := past_failure(run):
                tally = self.loaded_as(run, session) or self._other(run)
                tally.failed_then[cause] += 1
                tally.last_failed = max(tally.last_failed, run.time)

    def _other(self, run: PastRun) -> HandlerTally:
        key = (run.event, run.command or UNNAMED)
        return self._others.setdefault(key, HandlerTally(*key, None))

    def loaded_as(self, run: PastRun, session: PastSession) -> HandlerTally | None:
        """The handler of today that made the run."""
        candidates = [tally for tally in self.loaded if tally.handler and made(tally.handler, run)]
        if not candidates and run.command and session.start_folder in run.command:
            moved = Relocation(self._project, session, str(self._project.folder), None).of(run.command)
            candidates = [
                tally for tally in self.loaded if (tally.event, tally.command) == (run.event, moved)
            ]
        fitting = [tally for tally in candidates if tally.handler and _fits(tally.handler, run)]
        if run.command is None:
            return fitting[0] if len(fitting) == 1 else None
        return next(iter(fitting or candidates), None)


def made(handler: Handler, run: PastRun) -> bool:
    """Whether the run may be this handler's. The failure of an async one is recorded without a name."""
    if handler.event != run.event:
        return False
    if run.plugin and (handler.plugin is None or handler.plugin.name != run.plugin):
        return False
    if run.command is None:
        return run.plugin is not None or (handler.is_async and run.ending == "failed")
    if handler.args is not None:  # a block names it with its placeholders filled in
        pattern = ".+".join(map(re.escape, _PLACEHOLDER.split(handler.name)))
        if re.fullmatch(pattern, run.command):
            return True
    return run.command in (handler.name, handler.keys.get("statusMessage"))


def _fits(handler: Handler, run: PastRun) -> bool:
    return not run.matched or matches(handler.matcher, run.matched, run.event)
