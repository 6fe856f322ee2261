"""The transcript that a hook finds. Its lines have the shapes that the pinned CLI writes."""

import json
from datetime import UTC, datetime, timedelta
from typing import Any

from msgspec.structs import replace

from hookproof.cases.case import Call, Step
from hookproof.cases.content import Fixture
from hookproof.claude import session_files
from hookproof.claude.protocol import tools
from hookproof.claude.protocol.events import AFTER_A_TOOL, AGENT_ID, MODEL, PINNED, STOPS, TOOL_USE_ID
from hookproof.claude.protocol.payloads import PROMPT_ID
from hookproof.claude.protocol.schema import Object
from hookproof.engine.workspace import Workspace

_BEFORE_THE_FIRST_TURN = ("Setup", "InstructionsLoaded", "UserPromptSubmit", "UserPromptExpansion")
_FRESH_STARTS = ("startup", "clear")
_USAGE = {
    "input_tokens": 12,
    "cache_creation_input_tokens": 800,
    "cache_read_input_tokens": 16_000,
    "output_tokens": 90,
    "service_tier": "standard",
}


def files(workspace: Workspace, step: Step) -> dict[str, Fixture]:
    """As they are when the step's event fires."""
    path = session_files.transcript_path(workspace, step)
    if not _exists(step):
        return {}
    session = session_files.session_id(workspace)
    step = _filled(workspace, step)
    main = _Transcript(step, session)
    if step.event != "SubagentStop" and not step.session.subagent:
        main.add_turn(step.prompt or "go")
        return {path: main.text() if step.transcript is None else step.transcript}
    agent_type = step.session.subagent or step.fields.get("agent_type", "general-purpose")
    main.add_prompt(step.prompt or "go")
    main.add_call(session_files.agent_call(agent_type), "toolu_agent")
    own = _Transcript(step, session, is_a_subagents=True)
    own.add_turn(session_files.SUBAGENT_PROMPT)
    own_path = session_files.subagent_transcript_path(workspace, step)
    note = {"agentType": agent_type, "toolUseId": "toolu_agent"}
    return {
        path: main.text(),
        own_path: own.text() if step.transcript is None else step.transcript,
        own_path.removesuffix(".jsonl") + ".meta.json": json.dumps(note, default=str),
    }


def lines_of(step: Step) -> list[Object]:
    """Of the step's turn, with names such as `<root>` still in them."""
    turn = _Transcript(step, "<session>")
    turn.add_turn(step.prompt or "go")
    return turn.lines


def _filled(workspace: Workspace, step: Step) -> Step:
    cwd = workspace.locate(step.cwd)

    def filled(call: Call) -> Call:
        given = tools.as_hooks_see(call.tool, workspace.fill(call.input), cwd, workspace.home)
        return replace(call, input=given, output=workspace.expand(call.output))

    texts = {name: workspace.fill(getattr(step, name)) for name in ("input", "output", "prompt", "message")}
    return replace(step, cwd=cwd, before=list(map(filled, step.before)), **texts)


def _exists(step: Step) -> bool:
    if step.before or step.transcript is not None:
        return True
    if step.event == "SessionStart":
        return step.fields.get("source", "startup") not in _FRESH_STARTS
    return step.event not in _BEFORE_THE_FIRST_TURN


class _Transcript:
    def __init__(self, step: Step, session: str, is_a_subagents: bool = False) -> None:
        self._step, self._session, self._is_a_subagents = step, session, is_a_subagents
        self.lines: list[Object] = []
        self._last_uuid: str | None = None
        # Hooks ask how long ago something happened.
        self._time = datetime.now(UTC) - timedelta(seconds=2 * len(step.before) + 10)

    def text(self) -> str:
        compact: dict[str, Any] = {"separators": (",", ":"), "ensure_ascii": False, "default": str}
        return "".join(json.dumps(line, **compact) + "\n" for line in self.lines)

    def add_turn(self, prompt: str) -> None:
        """Claude Code writes late: a call that has yet to run is seldom there, and its result never."""
        step = self._step
        is_of_the_next_turn = step.event.startswith("UserPrompt")
        self.add_prompt("go" if is_of_the_next_turn else prompt)
        for number, call in enumerate(step.before, 1):
            self.add_call(call, f"toolu_before_{number}")
            self._add_result(call, f"toolu_before_{number}")
        if step.tool and step.event in AFTER_A_TOOL:
            self.add_call(Call(step.tool, step.input), TOOL_USE_ID)
        elif step.tool and step.event in STOPS:
            self.add_call(Call(step.tool, step.input), TOOL_USE_ID)
            self._add_result(Call(step.tool, step.input, step.output), TOOL_USE_ID)
        if step.event in STOPS or not step.tool:
            self._add_answer({"type": "text", "text": step.message or "Done."}, "end_turn")

    def add_prompt(self, prompt: str) -> None:
        if not self._is_a_subagents:
            for operation in ("enqueue", "dequeue"):
                self._add_note("queue-operation", operation=operation, timestamp=self._timestamp())
        self._add("user", message={"role": "user", "content": prompt}, promptId=PROMPT_ID)
        self._add("attachment", attachment={"type": "date", "date": f"{self._time:%Y-%m-%d}"})
        if not self._is_a_subagents:
            self._add_note("last-prompt", lastPrompt=prompt, leafUuid=self._last_uuid)

    def add_call(self, call: Call, name: str) -> None:
        block = {"type": "tool_use", "id": name, "name": call.tool, "input": call.input}
        self._add_answer(block, "tool_use")

    def _add_result(self, call: Call, name: str) -> None:
        output = call.output
        block = {"tool_use_id": name, "type": "tool_result", "content": output, "is_error": call.is_error}
        details: Object = {"promptId": PROMPT_ID, "sourceToolAssistantUUID": self._last_uuid}
        if call.is_error:
            details["toolUseResult"] = f"Error: {output}"
        elif not self._is_a_subagents:
            details["toolUseResult"] = tools.response(call.tool, call.input, output=output)
        self._add("user", message={"role": "user", "content": [block]}, **details)

    def _add_answer(self, block: Object, stop_reason: str) -> None:
        message = {
            "id": f"msg_{len(self.lines)}",
            "type": "message",
            "role": "assistant",
            "model": MODEL,
            "content": [block],
            "usage": _USAGE,
            "stop_reason": stop_reason,
        }
        self._add("assistant", message=message)

    def _add(self, kind: str, **members: Any) -> None:
        line: Object = {"parentUuid": self._last_uuid, "isSidechain": self._is_a_subagents}
        if self._is_a_subagents:
            line["agentId"] = AGENT_ID
        self._last_uuid = f"00000000-0000-4000-9000-{len(self.lines):012}"
        branch = self._step.git.branch if self._step.git else None
        line |= {"type": kind, **members, "uuid": self._last_uuid, "timestamp": self._timestamp()}
        line |= {
            "userType": "external",
            "entrypoint": "cli",
            "cwd": self._step.cwd,
            "sessionId": self._session,
        }
        self.lines.append(line | {"version": PINNED, "gitBranch": branch or "HEAD"})

    def _add_note(self, kind: str, **members: Any) -> None:
        """Claude Code's bookkeeping, which is no part of the chain of messages."""
        self.lines.append({"type": kind, **members, "sessionId": self._session})

    def _timestamp(self) -> str:
        self._time += timedelta(seconds=1)
        return self._time.isoformat(timespec="milliseconds").replace("+00:00", "Z")
