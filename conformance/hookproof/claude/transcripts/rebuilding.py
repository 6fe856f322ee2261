"""Rebuild the fields of a past event, from the lines that it points at."""

import os
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO, Self

from hookproof.claude.protocol import tools
from hookproof.claude.protocol.events import STOPS, event_named
from hookproof.claude.protocol.schema import Object
from hookproof.claude.transcripts.lines import Line, line_at, open_transcript
from hookproof.claude.transcripts.past import PastEvent
from hookproof.claude.transcripts.prompts import prompt_in

_MOST_OPEN_FILES = 8


class EventReader:
    """For one thread. Paths are as they were recorded."""

    def __init__(self) -> None:
        self._files: dict[Path, BinaryIO] = {}
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    def _close(self) -> None:
        self._cleanup.close()
        self._files.clear()

    def _line(self, file: Path, offset: int) -> Line:
        if file not in self._files:
            if len(self._files) == _MOST_OPEN_FILES:
                self._close()
            self._files[file] = self._cleanup.enter_context(open_transcript(file))
        return line_at(self._files[file], offset)

    def tool_input(self, event: PastEvent) -> Object:
        """As the model gave it."""
        return self._line(event.scene.file, event.offset).message.blocks[event.block].tool_input

    def fields(self, event: PastEvent) -> Object:
        """All that the transcript knows of the payload."""
        scene, fields = event.scene, short_fields(event)
        context = event_named(event.name).context
        if context >= 1 and scene.prompt_id:
            fields["prompt_id"] = scene.prompt_id
        if context >= 2:
            fields["permission_mode"] = scene.permission_mode
        if event.tool:
            fields |= self._of_the_call(event, event.tool)
        elif event.name == "UserPromptSubmit":
            fields["prompt"] = prompt_in(self._line(scene.file, event.offset))
        elif event.name in STOPS:
            fields["last_assistant_message"] = self._line(scene.file, event.offset).message.text
        return fields

    def _of_the_call(self, event: PastEvent, tool: str) -> Object:
        call = self._line(event.scene.file, event.offset).message.blocks[event.block]
        given = call.tool_input
        if event.name != "PreToolUse" and event.new_input is not None:
            given = event.new_input
        given = tools.as_hooks_see(tool, given, event.scene.cwd, os.path.expanduser("~"))
        fields: Object = {"tool_input": given, "tool_use_id": call.id}
        if event.result_offset is None:
            return fields
        line = self._line(event.scene.file, event.result_offset)
        output = next(block.result for block in line.message.blocks if block.tool_use_id == call.id)
        if event.name == "PostToolUseFailure":
            return fields | {"error": output}
        if line.tool_use_result is None:  # as in a subagent's transcript
            return fields | {"tool_response": tools.response(tool, given, output=output)}
        return fields | {"tool_response": line.tool_use_result}


def short_fields(event: PastEvent) -> Object:
    """Those that take no look at the transcript. What a matcher is tested against is among them."""
    fields: Object = {"hook_event_name": event.name, "cwd": event.scene.cwd, **(event.fields or {})}
    if event.tool:
        fields["tool_name"] = event.tool
    if event.scene.agent_id:
        fields |= {"agent_id": event.scene.agent_id, "agent_type": event.scene.agent_type}
    return fields
