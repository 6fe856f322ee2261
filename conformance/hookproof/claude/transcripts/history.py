"""Go through a session's transcripts, and work out which hook events there were and how each ended."""

import heapq
import json
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from hookproof.claude.protocol.events import STOPS
from hookproof.claude.protocol.outcome import is_stronger
from hookproof.claude.transcripts import prompts
from hookproof.claude.transcripts.call_ledger import CallLedger
from hookproof.claude.transcripts.hook_traces import blocking_run, run_in_attachment
from hookproof.claude.transcripts.lines import Block, Line, lines_in, open_transcript
from hookproof.claude.transcripts.past import PastEvent, PastRun, PastSession, Scene
from hookproof.util.errors import HookproofError
from hookproof.util.files import read_text

RECORDED_EVENTS = (
    *("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure"),
    *("SubagentStart", "SubagentStop", "Stop", "PreCompact"),
)
_AROUND_A_CALL = ("PreToolUse", "PostToolUse", "PostToolUseFailure")
_STOP_FEEDBACK = re.compile(r"(?:Subagent)?Stop hook feedback:\n")
_CHANGES_FOLDER = re.compile(r"\b(cd|pushd|popd)\b")

Listener = Callable[[Line], None]


def read_session(file: Path, listener: Listener, owners: dict[str, Path]) -> PastSession:
    """The listener gets every line first.

    `owners` has the session of each line read so far, by its uuid. A fork repeats its parent's lines,
    all with the folder that it started in, and no hook heard of them a second time.
    """
    session = PastSession(file)
    own = _Reader(session, Scene(file)).read(listener, owners)
    delegated = [
        _Reader(session, Scene(path, agent_type=_agent_type(path))).read(listener, owners)
        for path in subagent_files(file)
    ]
    written = 0
    for event in heapq.merge(own, *delegated, key=lambda event: event.time):
        if event.scene.file == file:
            written = max(written, event.written)
        event.written = written
        session.events.append(event)
    return session


def subagent_files(file: Path) -> list[Path]:
    return sorted((file.parent / file.stem / "subagents").rglob("agent-*.jsonl"))


def _agent_type(file: Path) -> str:
    with suppress(HookproofError, ValueError, RecursionError, LookupError, TypeError):
        return str(json.loads(read_text(file.with_suffix(".meta.json")))["agentType"])
    return "general-purpose"


class _Reader:
    """Of one file."""

    def __init__(self, session: PastSession, scene: Scene) -> None:
        self._session, self._scene = session, scene
        self._events: list[PastEvent] = []
        self._latest: dict[str, PastEvent] = {}
        self._calls = CallLedger(self._add, self._note)
        self._possible_stop: PastEvent | None = None  # a text of the model, which no call has followed yet
        self._last_message: str | None = None
        self._is_held_by_a_stop_hook = False
        self._offset, self._time, self._earlier_cwd = 0, "", ""

    def read(self, listener: Listener, owners: dict[str, Path]) -> list[PastEvent]:
        handle = {
            "assistant": self._assistant,
            "user": self._user,
            "attachment": self._attachment,
            "system": self._system,
        }
        with open_transcript(self._scene.file) as stream:
            for self._offset, line in lines_in(stream):
                if line is None:
                    self._session.damaged_lines += 1
                elif line.uuid and owners.setdefault(line.uuid, self._session.file) != self._session.file:
                    self._session.is_a_fork = True
                elif line.type in handle:
                    listener(line)
                    self._follow(line)
                    handle[line.type](line)
        self._end_the_turn()
        return self._events

    def _follow(self, line: Line) -> None:
        scene, session = self._scene, self._session
        self._time = line.timestamp or self._time
        self._earlier_cwd = scene.cwd
        now = Scene(
            scene.file,
            line.cwd or scene.cwd,
            line.permission_mode or scene.permission_mode,
            line.prompt_id or scene.prompt_id,
            (line.agent_id or "unknown") if line.is_sidechain else None,
            scene.agent_type,
            None if line.git_branch == "HEAD" else line.git_branch or scene.branch,  # HEAD: on no branch
        )
        if now != scene:
            self._scene = now
        if now.cwd and not session.start_folder:
            session.start_folder = now.cwd
            if not line.is_sidechain:
                source = "fork" if session.is_a_fork else "startup"
                self._add(replace(self._event("SessionStart", source=source), written=0))

    def _event(self, name: str, **fields: object) -> PastEvent:
        return PastEvent(name, self._scene, self._time, self._offset, self._offset, fields=fields or None)

    def _add(self, event: PastEvent) -> PastEvent:
        self._events.append(event)
        self._latest[event.name] = event
        return event

    def _assistant(self, line: Line) -> None:
        message = line.message
        for number, block in enumerate(message.blocks):
            if block.type == "tool_use" and block.name:
                self._possible_stop = None
                self._open_call(line, number, block)
        if line.is_api_error_message or message.model == "<synthetic>" or message.stop_reason == "tool_use":
            self._possible_stop = None
        elif message.text and not any(block.type == "tool_use" for block in message.blocks):
            if message.id != self._last_message:
                self._stop()
            self._possible_stop = self._event("SubagentStop" if line.is_sidechain else "Stop")
        self._last_message = message.id

    def _open_call(self, line: Line, number: int, block: Block) -> None:
        here = self._event("PreToolUse")
        if self._earlier_cwd and _CHANGES_FOLDER.search(str(block.tool_input.get("command"))):
            # The line may have been written after the `cd`.
            here.scene = replace(here.scene, cwd=self._earlier_cwd)
        self._calls.open(line, number, here)

    def _user(self, line: Line) -> None:
        results = [block for block in line.message.blocks if block.type == "tool_result"]
        for result in results:
            self._calls.close(line, result, self._event("PostToolUse"))
        if results:
            if self._scene.cwd != self._earlier_cwd:
                self._calls.move_to(self._scene)
            return
        text = line.message.text
        if text.startswith(prompts.INTERRUPTED):
            self._possible_stop = None
        elif feedback := _STOP_FEEDBACK.match(text):
            self._stop()
            event = "SubagentStop" if line.is_sidechain else "Stop"
            self._note(blocking_run(line, event, "", text[feedback.end() :]), self._latest.get(event))
        elif prompts.prompt_in(line) is not None:
            self._begin_a_turn("SubagentStart" if line.is_sidechain else "UserPromptSubmit")

    def _attachment(self, line: Line) -> None:
        attached = line.attachment
        if attached.hook_event in STOPS:
            self._stop()
        elif attached.hook_event == "SessionStart" and attached.hook_name.startswith("SessionStart:"):
            self._session_start(attached.hook_name.partition(":")[2], attached.type)
        if not (found := run_in_attachment(line)):
            return
        run, verdict = found
        if run.event in _AROUND_A_CALL:
            event = self._calls.event_of(attached.tool_use_id, run.event)
        else:
            event = self._latest.get(run.event)
        self._note(run, event)
        if event and run.event == "PreToolUse" and "updatedInput" in verdict.specific:
            event.new_input = verdict.specific["updatedInput"]

    def _session_start(self, source: str, kind: str) -> None:
        """A session that is resumed shows only in what its hooks said."""
        if kind == "async_hook_response":  # which comes at any later time
            return
        if not self._events or self._events[-1].name != "SessionStart" or self._possible_stop:
            self._end_the_turn()
            self._add(self._event("SessionStart"))
        self._events[-1].fields = {"source": source}

    def _system(self, line: Line) -> None:
        text = str(line.content)
        if line.subtype == "compact_boundary":
            self._end_the_turn()
            self._add(self._event("PreCompact", trigger=line.compact_metadata.get("trigger", "auto")))
            self._add(self._event("SessionStart", source="compact"))
        elif text.startswith(prompts.BLOCKED):
            event = self._begin_a_turn("UserPromptSubmit") if prompts.prompt_in(line) else None
            reason = text.removeprefix(prompts.BLOCKED).partition(prompts.ORIGINAL)[0]
            self._note(blocking_run(line, "UserPromptSubmit", "", reason), event)
        elif text.startswith(prompts.STOPPED):
            reason = text.removeprefix(prompts.STOPPED).removeprefix(":")
            run = blocking_run(line, "UserPromptSubmit", "", reason)
            self._note(run, self._latest.get(run.event))

    def _note(self, run: PastRun, event: PastEvent | None) -> None:
        if run.ending != "answered" or (run.said and run.command):
            self._session.runs.append(run)
        if event and is_stronger(run.decision, event.then):
            event.then, event.decider = run.decision, run
        if run.event in STOPS and run.decision == "block":
            self._is_held_by_a_stop_hook = True

    def _begin_a_turn(self, name: str) -> PastEvent:
        self._end_the_turn()
        self._is_held_by_a_stop_hook = False
        event = self._event(name)
        if name == "UserPromptSubmit" and len(self._events) == 1:  # the file is made after the first prompt
            event.written = 0
        return self._add(event)

    def _end_the_turn(self) -> None:
        self._calls.list_up_to(None)
        self._stop()

    def _stop(self) -> None:
        if event := self._possible_stop:
            self._calls.list_up_to(None)
            event.fields = {"stop_hook_active": self._is_held_by_a_stop_hook}
            event.written += 1  # a hook finds whole lines, so the last message is among them
            self._add(event)
        self._possible_stop = None
