"""Read what happened out of the recording of a run of the real CLI."""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import takewhile
from typing import Any

from hookproof.cases.case import Step
from hookproof.claude.protocol.payloads import TOOL_USE_ID
from hookproof.claude.real.witness import Testimony
from hookproof.engine.workspace import Workspace
from hookproof.executor.claude.playing import ANSWERED, CUE, REFUSED, RETRY, SERVER, Recording
from hookproof.executor.claude.scripted_model import Json
from hookproof.executor.messages import Process, Refusal, blank_report

_NOT_STARTED = re.compile("Error occurred while executing hook command: |Failed to run: ")
# What differs from run to run in a payload, which a hook may echo.
_VARYING = {
    r'("prompt_id": ?")[0-9a-f-]{36}': r"\g<1>00000000-0000-4000-8000-000000000002",
    r'("duration_ms": ?)\d+': r"\g<1>0",
    r"(<home>/\.claude/projects/)-[\w-]+": r"\1project",
}
# The members of the transcript's attachments that hold a hook's words.
_FOR_THE_MODEL = {
    "hook_success": "content",
    "hook_additional_context": "content",
    "hook_blocking_error": "blockingError",
}
_NO_HOOKS_WORDS = (RETRY, "PostToolUse hook modified ")  # ours, and a note of Claude Code's own
_FOR_THE_USER = {
    "hook_system_message": "content",
    "hook_non_blocking_error": "stderr",
    "hook_stopped_continuation": "message",
}


def strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from strings(list(value.values()))
    elif isinstance(value, list):
        for member in value:
            yield from strings(member)


class Reading:
    def __init__(self, recording: Recording, workspace: Workspace, step: Step, is_guarded: bool) -> None:
        self.recording, self._workspace, self._step, self.is_guarded = recording, workspace, step, is_guarded
        log = recording["log"]
        cue = next((index for index, entry in enumerate(log) if entry["type"] == CUE), len(log))
        self._since_cue = log[cue:]

    def clean(self, text: str) -> str:
        text = self._workspace.scrub(text).replace(self.recording["url"], SERVER)
        for pattern, constant in _VARYING.items():
            text = re.sub(pattern, constant, text)
        return text

    def _hook_lines(self, subtype: str, log: list[Json]) -> list[Json]:
        return [one for one in log if one.get("subtype") == subtype and one["hook_event"] == self._step.event]

    @cached_property
    def responses(self) -> list[Json | None]:
        """For each handler of the step's firing, in the order that they started. None if it never ended."""
        started: list[str] = []
        for entry in self._since_cue:
            if self._hook_lines("hook_started", [entry]):
                started.append(entry["hook_id"])
            elif started and entry["type"] in ("assistant", "result"):
                break
        ended = {one["hook_id"]: one for one in self._hook_lines("hook_response", self._since_cue)}
        return [ended.get(name) for name in started]

    def process(self, response: Json | None) -> Process:
        ended = blank_report("timed-out")
        if response is None:
            return ended
        stdout, stderr = self.clean(response["stdout"]), self.clean(response["stderr"])
        if response["outcome"] == "cancelled":
            return {**ended, "stdout": stdout, "stderr": stderr}
        if response.get("exit_code") == 1 and (found := _NOT_STARTED.match(stderr)):
            return {**ended, "ending": "not-started", "error": stderr[found.end() :]}
        code = response.get("exit_code")
        return {**ended, "ending": "exited", "exit_code": code, "stdout": stdout, "stderr": stderr}

    def _results(self) -> Iterator[Json]:
        """The tool results that the model was given, as they were when it last saw them."""
        for request in reversed(self.recording["requests"]):
            for message in request["messages"]:
                yield from _blocks(message, "tool_result")
        for entry in self.recording["log"]:
            if entry["type"] == "user":
                yield from _blocks(entry["message"], "tool_result")

    @cached_property
    def own_result(self) -> Json:
        return next((one for one in self._results() if one["tool_use_id"] == TOOL_USE_ID), {})

    @cached_property
    def errors(self) -> list[str]:
        """Why tool calls failed or were refused."""
        texts = (_text(one) for one in self._results() if one.get("is_error"))
        return [self.clean(text) for text in dict.fromkeys(texts)]

    @property
    def refusal(self) -> str:
        """The hooks' reason, if Claude Code showed that it stopped the step's call for them."""
        text = _text(self.own_result) if self.own_result.get("is_error") else ""
        return "" if REFUSED in text or self._step.event != "PreToolUse" else self.clean(text)

    @cached_property
    def testimony(self) -> Testimony:
        return Testimony(self._workspace, self._step)

    @property
    def was_stopped_early(self) -> bool:
        """Managed hooks and function hooks come before our callback, and can keep the event from it."""
        return any(self.responses) or self.testimony.was_kept_back(self._step.event)

    @property
    def blocked(self) -> bool | None:
        """Whether the hooks blocked the event of a guarded run, where Claude Code's own conduct shows it."""
        if not self.is_guarded:
            return None
        if self._step.event == "PreToolUse":
            # Of several refusals Claude Code shows the last, so ours hides those that came before it.
            early = takewhile(lambda entry: entry["type"] != ANSWERED, self._since_cue)
            return bool(self.refusal) or (None if self._hook_lines("hook_response", list(early)) else False)
        went_on = any(request["cued"] and request["tools"] for request in self.recording["requests"])
        # An async hook can also wake the model after Stop.
        return {"UserPromptSubmit": not went_on, "Stop": None if went_on else False}.get(self._step.event)

    @property
    def tool_ran(self) -> bool | None:
        return TOOL_USE_ID in self.recording["ran"] if self._step.tool else None

    @cached_property
    def all_the_model_sees(self) -> str:
        messages = (message for request in self.recording["requests"] for message in request["messages"])
        texts = strings([one["content"] for one in messages if one["role"] != "assistant"])
        return self.clean("\n".join(dict.fromkeys(texts)))

    def hook_words_for_the_model(self, expected: str) -> str:
        """The transcript and the simulator tell the hooks' words. Only a request proves their arrival."""
        summaries = [one for one in self.recording["transcript"] if one.get("subtype") == "stop_hook_summary"]
        words = [*self._attached(_FOR_THE_MODEL), *strings([one["hookErrors"] for one in summaries])]
        known = [
            self.refusal,
            *sorted({self.clean(text) for text in words if not text.startswith(_NO_HOOKS_WORDS)}),
        ]
        known += [line for line in expected.splitlines() if not any(line in text for text in known)]
        sent = self.all_the_model_sees
        return "\n".join(text for text in known if text and text.strip() in sent)

    @property
    def user_sees(self) -> str:
        log = self._since_cue if self.is_guarded else self.recording["log"]
        notices = [one["content"] for one in log if one.get("subtype") == "informational"]
        if not any(request["cued"] for request in self.recording["requests"]):  # the prompt was dropped
            notices += [one.get("result") or "" for one in self._since_cue if one["type"] == "result"]
        shown = "\n".join(sorted(set(filter(None, notices))))
        others = sorted({text for text in self._attached(_FOR_THE_USER) if text not in shown})
        return self.clean("\n".join(filter(None, [shown, *others])))

    def _attached(self, members: dict[str, str]) -> Iterator[str]:
        for entry in self.recording["transcript"]:
            attachment = entry.get("attachment", {})
            is_of_the_step = attachment.get("hookEvent") == self._step.event
            if (member := members.get(attachment.get("type"))) and (is_of_the_step or not self.is_guarded):
                value = attachment.get(member)
                yield from strings(value.get(member) if isinstance(value, dict) else value)

    @property
    def refusals(self) -> list[Refusal]:
        return self._workspace.scrubbed_refusals(self.recording["refusals"])

    @property
    def facts(self) -> dict[str, Any]:
        return {
            "requests": sum(request["tools"] for request in self.recording["requests"]),
            "fired": len(self._hook_lines("hook_response", self.recording["log"])),
            "outcomes": sorted(response["outcome"] for response in self.responses if response),
            "http": self._cleaned(self.recording["posts"]),
            "payload": self._cleaned(self.recording["payload"]),
        }

    def _cleaned(self, value: Any) -> Any:
        return json.loads(self.clean(json.dumps(value, ensure_ascii=False)))


def _blocks(message: Json, kind: str) -> list[Json]:
    content = message["content"]
    return [block for block in content if block["type"] == kind] if isinstance(content, list) else []


def _text(result: Json) -> str:
    content = result.get("content", "")
    return content if isinstance(content, str) else "\n".join(one["text"] for one in _blocks(result, "text"))
