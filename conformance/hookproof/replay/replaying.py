"""Read the sessions, and send their events through the project's hooks."""

from collections.abc import Collection, Iterator
from functools import cache, partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from hookproof.claude.protocol.events import event_named
from hookproof.claude.protocol.handlers import Handler
from hookproof.claude.protocol.matchers import matches
from hookproof.claude.transcripts.history import read_session
from hookproof.claude.transcripts.lines import time_of_making
from hookproof.claude.transcripts.past import PastEvent, PastSession
from hookproof.engine.cell import OpenCell
from hookproof.engine.workspace import Workspace
from hookproof.project.delivery import located
from hookproof.project.project import Project
from hookproof.replay.crew import Crew
from hookproof.replay.lane import Response, open_lane, open_project
from hookproof.replay.overheard import Overhearer
from hookproof.replay.session_run import SessionRun
from hookproof.util.errors import HookproofError
from hookproof.util.text import count, some

_UNHEARD = Response()


class Replayed(Struct, frozen=True):
    session: PastSession
    responses: list[Response]  # to its events, as far as the run got

    def answered(self) -> Iterator[tuple[PastEvent, Response]]:
        return zip(self.session.events, self.responses, strict=False)


class Replay:
    """Its text says how far it has got, and another thread may ask for that at any time."""

    def __init__(self, project: Project, files: list[Path], only_events: Collection[str]) -> None:
        self.project = project
        self.only_events = only_events
        self.sessions: list[PastSession] = []
        self.handlers: list[Handler] = []
        self.unread: list[Path] = []
        self.hanging: Handler | None = None  # for whose sake the run has ended early
        self._files = files
        self._runs: list[SessionRun] = []
        self._may_match = cache(self._may_match_uncached)

    def __str__(self) -> str:
        if not self._runs:
            return f"{len(self.sessions)} of {count(len(self._files), 'transcript')} read"
        total = sum(len(run.events) for run in self._runs)
        return f"{sum(run.answered for run in self._runs):,} of {count(total, 'event')} replayed"

    def read(self) -> None:
        overhearer = Overhearer(self.project.folder)
        owners: dict[str, Path] = {}
        for file in sorted(self._files, key=time_of_making):
            session = read_session(file, overhearer, owners)
            if session.events:
                self.sessions.append(self._narrowed(session))
            elif not session.is_a_fork:
                self.unread.append(file)
        if not self.sessions:
            names = some(list(map(str, self.unread)))
            raise HookproofError(f"{names}: nothing could be read: no line is a message of a session")

    def _narrowed(self, session: PastSession) -> PastSession:
        if not self.only_events:
            return session
        events = [event for event in session.events if event.name in self.only_events]
        runs = [run for run in session.runs if run.event in self.only_events]
        return replace(session, events=events, runs=runs)

    def run(self, cell: OpenCell) -> None:
        with open_project(cell, self.project) as (workspace, _, config):
            self.handlers = [self._as_written(handler, workspace) for handler in config.handlers]
        crew = Crew(cell)
        self._runs = [self._session_run(session, cell, crew) for session in self.sessions]
        longest_first = sorted(self._runs, key=lambda run: -len(run.events))
        crew.work_through([run.run for run in longest_first])
        if crew.hanging is not None:
            self.hanging = self.handlers[crew.hanging]

    def _session_run(self, session: PastSession, cell: OpenCell, crew: Crew) -> SessionRun:
        events = list(filter(self._is_sent, session.events))
        return SessionRun(events, partial(open_lane, cell, self.project, session), crew)

    def _as_written(self, handler: Handler, workspace: Workspace) -> Handler:
        """In a copy of the project, a command that names the project's folder has been rewritten."""
        handler = located(workspace, handler)
        command = workspace.scrub(handler.command).replace("<root>", str(self.project.folder))
        return replace(handler, keys=handler.keys | {"command": command}) if handler.command else handler

    def _is_sent(self, event: PastEvent) -> bool:
        return event.reached_hooks and self._may_match(event.name, event.tool)

    def _may_match_uncached(self, event: str, tool: str | None) -> bool:
        live = (handler for handler in self.handlers if handler.event == event and not handler.dead)
        if not event_named(event).is_about_a_tool:
            return any(live)
        return any(matches(handler.matcher, tool or "", event) for handler in live)

    def so_far(self) -> list[Replayed]:
        if not self._runs:
            return [Replayed(session, []) for session in self.sessions]
        return [self._replayed(session, run) for session, run in zip(self.sessions, self._runs, strict=True)]

    def _replayed(self, session: PastSession, run: SessionRun) -> Replayed:
        given, responses = iter(run.responses()), []
        for event in session.events:
            response = next(given, None) if self._is_sent(event) else _UNHEARD
            if response is None:
                break
            responses.append(response)
        return Replayed(session, responses)
