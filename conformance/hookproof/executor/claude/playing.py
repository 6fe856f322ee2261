"""Play one script through the real Claude Code, and record what it says and what it sends to the model.

We attach as an SDK host. A host's callbacks are no part of any settings file, so nothing in a project can
switch them off. They refuse tool calls, and they tell when an event has fired.
"""

from __future__ import annotations

import contextlib
import glob
import json
import os
import queue
import time
from collections.abc import Callable
from typing import Any, Literal, TypedDict

from hookproof.executor import cell_setup, changes, places, strays, tree
from hookproof.executor.claude.cli_process import ENDED, ClaudeProcess
from hookproof.executor.claude.scripted_model import Json, Reply, refusal, serving, stream
from hookproof.executor.claude.tool_files import PATH_KEYS, traits
from hookproof.executor.messages import ExecutorError, Launch, Refusal

SERVER = "<http>"  # stands for the loopback server's URL, which is not known beforehand
REFUSED = "hookproof does not carry out tool calls."
RETRY = "hookproof wants one more try."
CUE = "cue"  # the type of the log entry after which the event is due
ANSWERED = "answered"  # and of the one by which the CLI has had our own answer to the event
# The last thing that happens before the event: the CLI starts, the user sends the last message, the model
# makes the last call, that call gets permission, or the model answers.
Cue = Literal["start", "message", "call", "permission", "answer"]
_GRACE = 5.0  # seconds for the CLI to report a handler's own time-out
_PATIENCE = 10.0  # seconds more than a hook gets, for a CLI that is waiting for none
_MOST_REQUESTS = 200
_AFTER_A_CALL = ("PostToolUse", "PostToolUseFailure")
_REPLACED_BY_A_HOOK = {
    "WorktreeCreate",
    "WorktreeRemove",
}  # a callback would take over Claude Code's own work
_PROGRESS = ("hook_started", "hook_response", "request", "result")


class Script(TypedDict):
    launch: Launch  # its timeout is for one handler
    shell: str
    base: str
    session_id: str
    templates: list[str]  # files in which SERVER is to be filled in
    replies: dict[str, tuple[int, str]]  # to http handlers, by name
    messages: list[str]
    calls: list[Json]  # tool_use blocks
    subagent_prompt: str | None  # with one, the first call starts a subagent, which makes the others
    answer: str
    api_error: int | None
    event: str
    cue: Cue
    # With a list, hooks are on only from the cue to the event, and only the calls with these ids can run.
    permitted: list[str] | None
    starts_disabled: bool  # by a flag of ours, which the cue overrules
    retry_stop: bool  # send the model back to work once before the cue
    gate: str | None  # a FIFO at which the handler waits until the tree is marked


class Recording(TypedDict):
    url: str  # what SERVER stood for
    log: list[Json]  # the CLI's messages, and the cue
    requests: list[Json]  # to the model: `messages`, whether there were `tools`, and whether `cued`
    posts: list[Json]  # to http handlers
    transcript: list[Json]
    payload: Json | None  # of the event, if a callback can see it
    ran: list[str]  # ids of the calls that were carried out
    left: dict[str, str]  # at the gate, the traits of the event's file
    strays: bool
    refusals: list[Refusal]  # to the CLI or its hooks


def play(script: Script) -> Recording:
    if not cell_setup.is_bin_sh(script["shell"]):
        raise ExecutorError("Claude Code always runs hooks with /bin/sh; for another shell add --containers")
    base, inbox = script["base"], queue.SimpleQueue[Any]()
    transcripts = f"{glob.escape(base)}/home/.claude/projects/*/{script['session_id']}.jsonl"
    for earlier in glob.glob(transcripts):  # the CLI will not use a session's id twice
        os.remove(earlier)

    def answer(path: str, headers: dict[str, str], body: Json) -> Reply:
        reply = queue.SimpleQueue[Reply]()
        inbox.put({"type": "request", "path": path, "headers": headers, "body": body, "reply": reply.put})
        return reply.get(timeout=script["launch"]["timeout"] + _PATIENCE)

    with serving(answer) as url, contextlib.ExitStack() as cleanup:
        cleanup.callback(strays.kill, base)
        places.of(base).ports.add(int(url.rpartition(":")[2]))
        for path in script["templates"]:
            tree.write(base, {path: {"content": [((tree.read(path) or "").replace(SERVER, url), 1)]}})
        if script["templates"]:
            changes.mark(base)
        gate = os.open(script["gate"], os.O_RDWR) if script["gate"] else None
        if gate is not None:
            cleanup.callback(os.close, gate)
        launch = json.loads(json.dumps(script["launch"]).replace(SERVER, url))
        with contextlib.closing(ClaudeProcess(base, launch, inbox)) as claude:
            recording = _Director(script, claude, inbox, gate).run()
        recording["refusals"] = list(claude.watch.refusals) if claude.watch else []
        recording["strays"] = script["launch"].get("find_strays", False) and strays.outlive(base)
    for path in glob.glob(transcripts):
        with open(path, "rb") as lines, contextlib.suppress(ValueError):  # the last line may be cut off
            recording["transcript"].extend(map(json.loads, lines))
    changes.excuse(base, [f"{base}/home/.claude", f"{base}/tmp/claude-", f"{base}/tmp/cc-"])
    recording["url"] = url
    return recording


class _Director:
    """Answers the CLI and its model requests, one message at a time."""

    def __init__(
        self, script: Script, claude: ClaudeProcess, inbox: queue.SimpleQueue[Any], gate: int | None
    ) -> None:
        self._script, self._claude, self._inbox, self._gate = script, claude, inbox, gate
        self._recording = Recording(
            url="",
            log=[],
            requests=[],
            posts=[],
            transcript=[],
            payload=None,
            ran=[],
            left={},
            strays=False,
            refusals=[],
        )
        self._messages, self._calls = list(script["messages"]), list(script["calls"])
        self._guarded, self._retry_stop = script["permitted"] is not None, script["retry_stop"]
        self._continuations: list[Callable[[Json], None]] = []  # by the id of our control request
        self._running: set[str] = set()  # ids of handlers
        self._when_idle: Callable[[], None] | None = None
        self._cued = self._finished = self._unruly = self._is_begun = self._is_heard = False
        self._last_call = ""

    def run(self) -> Recording:
        script = self._script
        if script["cue"] == "start":
            self._note_cue()
        guards = ("UserPromptSubmit", "PreToolUse", "PermissionRequest", "Stop") if self._guarded else ()
        events = {*_AFTER_A_CALL, *guards, script["event"]} - _REPLACED_BY_A_HOOK
        callbacks: Json = {event: [{"hookCallbackIds": [event]}] for event in sorted(events)}
        if self._guarded:
            callbacks["PreToolUse"][0]["onFailure"] = "block"
        self._ask("initialize", self._begin, hooks=callbacks)
        heard_at = time.monotonic()
        while True:
            allowed = script["launch"]["timeout"] + (_GRACE if self._running else _PATIENCE)
            try:
                message = self._inbox.get(timeout=max(0, heard_at + allowed - time.monotonic()))
                if isinstance(message, ValueError):
                    raise message
                if message["type"] == ENDED:
                    break
                self._handle(message)
            except queue.Empty:
                if not self._running:
                    raise self._claude.failure(f"hung: it made no progress for {allowed:g} s") from None
                if self._when_idle is None:
                    return self._recording
                self._running.clear()  # an older CLI reports on async handlers only as it ends
                self._go_on()
                heard_at = time.monotonic()
                continue
            except (ValueError, LookupError, TypeError, AttributeError) as error:
                raise self._claude.failure(f"printed what hookproof cannot read: {error}") from None
            if message["type"] in _PROGRESS or message.get("subtype") in _PROGRESS:
                heard_at = time.monotonic()
        if not self._finished:
            raise self._claude.failure("ended before its turn was over")
        return self._recording

    def _handle(self, message: Json) -> None:
        kind, subtype = message["type"], message.get("subtype")
        if kind == "request":
            self._serve(message)
        elif kind == "control_response":
            response = message["response"]
            if response["subtype"] != "success":
                raise self._claude.failure(f"is too old or too new: it answered {response.get('error')!r}")
            self._continuations[int(response["request_id"])](response.get("response") or {})
        elif kind == "control_request":
            self._control(message["request_id"], message["request"])
        elif subtype != "hook_progress":
            self._recording["log"].append(message)
        if subtype == "hook_started":
            self._running.add(message["hook_id"])
            # Managed hooks cannot be switched off, and could rewrite a call that we are about to permit.
            self._unruly |= not self._cued and message["hook_event"] in ("PreToolUse", "PermissionRequest")
        elif subtype == "hook_response":
            self._running.discard(message["hook_id"])
        elif kind == "result":
            if not self._is_begun:
                raise ValueError("a result that nobody asked for")
            self._when_idle = self._next_message
        self._go_on()

    def _go_on(self) -> None:
        """A guarded run first waits for async handlers, so that what they did is known."""
        if self._when_idle and not (self._guarded and self._running):
            action, self._when_idle = self._when_idle, None
            action()

    def _ask(self, subtype: str, then: Callable[[Json], None], **fields: Any) -> None:
        number = str(len(self._continuations))
        self._continuations.append(then)
        request = {"subtype": subtype, **fields}
        self._claude.send({"type": "control_request", "request_id": number, "request": request})

    def _disable_hooks(self, value: bool | None, then: Callable[[], None] = lambda: None) -> None:
        """None withdraws our word, and leaves it to the settings files."""
        self._ask("apply_flag_settings", lambda _: then(), settings={"disableAllHooks": value})

    def _begin(self, _: Json) -> None:
        self._is_begun = True
        if self._guarded:
            self._when_idle = lambda: self._disable_hooks(True, self._next_message)
        else:
            self._next_message()

    def _note_cue(self) -> None:
        self._cued = True
        self._recording["log"].append({"type": CUE})

    def _at(self, cue: Cue | None, action: Callable[[], None]) -> None:
        """Take the action; if it is the script's cue, only when all is set for the event."""

        def proceed() -> None:
            changes.mark(self._script["base"])
            action()

        if cue != self._script["cue"] or self._cued:
            action()
            return
        self._note_cue()
        if self._guarded:
            self._disable_hooks(False if self._script["starts_disabled"] else None, proceed)
        else:
            action()

    def _next_message(self) -> None:
        if not self._messages:
            self._finished = True
            self._claude.send(None)
            return
        message = {"type": "user", "message": {"role": "user", "content": self._messages.pop(0)}}
        self._at(None if self._messages else "message", lambda: self._claude.send(message))

    def _serve(self, request: Json) -> None:
        script, body, reply = self._script, request["body"], request["reply"]
        path, requests = request["path"].partition("?")[0], self._recording["requests"]
        if path[1:] in script["replies"]:
            self._recording["posts"].append({"headers": request["headers"], "body": body})
            status, text = script["replies"][path[1:]]
            reply((status, "application/json", text))
            return
        if path != "/v1/messages":
            reply(refusal(404))
            return
        requests.append({"messages": body["messages"], "tools": bool(body.get("tools")), "cued": self._cued})
        if len(requests) > _MOST_REQUESTS:
            raise self._claude.failure(f"did not end its turn in {_MOST_REQUESTS} requests")
        if self._guarded and not self._is_heard:  # not even of the prompt
            raise self._claude.failure("runs no hooks at all here, so nothing could stop a tool call")
        if script["api_error"]:
            reply(refusal(script["api_error"]))
            return
        cue, block = self._next_block(body)
        self._at(cue, lambda: reply(stream(len(requests), block)))

    def _next_block(self, body: Json) -> tuple[Cue | None, Json]:
        prompt = self._script["subagent_prompt"]
        is_due = prompt is None or not self._last_call or prompt in json.dumps(body["messages"][0])
        if self._calls and body.get("tools") and is_due:
            call = self._calls.pop(0)
            self._last_call = call["id"]
            return None if self._calls else "call", call
        if self._guarded and not body.get("tools"):  # a prompt handler asks
            return None, {"type": "text", "text": '{"ok": true}'}
        return None if self._retry_stop else "answer", {"type": "text", "text": self._script["answer"]}

    def _control(self, request_id: str, request: Json) -> None:
        def respond(output: Json) -> None:
            response = {"subtype": "success", "request_id": request_id, "response": output}
            self._claude.send({"type": "control_response", "response": response})

        if request["subtype"] == "can_use_tool" and self._guarded:
            return  # the PermissionRequest callback, which runs beside it, answers for both
        if request["subtype"] != "hook_callback":
            respond({"behavior": "deny", "message": REFUSED, "action": "cancel"})
            return
        event, self._is_heard = request["callback_id"], True
        if event in _AFTER_A_CALL:
            self._recording["ran"].append(request["tool_use_id"])
        is_the_event = event == self._script["event"] and self._cued and self._recording["payload"] is None
        if is_the_event:
            self._fired(request["input"])
        if not self._guarded:
            respond({})
            return
        self._guard(event, self._permits(request), respond)
        if is_the_event:
            self._disable_hooks(True, lambda: self._recording["log"].append({"type": ANSWERED}))

    def _fired(self, payload: Json) -> None:
        self._recording["payload"] = payload
        if self._gate is not None:
            self._recording["left"] = traits(payload.get("tool_input", {}).get("file_path", ""))
            changes.mark(self._script["base"])
            os.write(self._gate, b"\n")

    def _permits(self, request: Json) -> bool:
        given = request["input"].get("tool_input", {})  # as Claude Code has it, with paths expanded
        return (
            request.get("tool_use_id") in (self._script["permitted"] or ())
            and not (self._cued or self._unruly)
            and all(tree.is_throw_away(self._script["base"], given[key]) for key in PATH_KEYS if key in given)
        )

    def _guard(self, event: str, permitted: bool, respond: Callable[[Json], None]) -> None:
        """A permitted call is made to ask, and runs on our word alone: every other hook is off by then."""

        def decide(**decision: Any) -> None:
            respond({"hookSpecificOutput": {"hookEventName": event, **decision}})

        if event == "PreToolUse":
            decide(permissionDecision="ask" if permitted else "deny", permissionDecisionReason=REFUSED)
        elif event == "PermissionRequest" and permitted:
            self._at(None if self._calls else "permission", lambda: decide(decision={"behavior": "allow"}))
        elif event == "PermissionRequest":
            decide(decision={"behavior": "deny", "message": REFUSED})
        elif event == "Stop" and self._retry_stop:
            self._retry_stop = False
            respond({"decision": "block", "reason": RETRY})
        else:
            respond({})
