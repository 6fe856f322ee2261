"""Fire one event in a box, as the host would: find its handlers, run them together, combine their answers."""

import json
import re
from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from hookproof.box import Box
from hookproof.cases.case import Step
from hookproof.cases.content import File
from hookproof.drivers import stage
from hookproof.drivers.events import payload_for, stdin_for
from hookproof.executor.messages import Launch, Process
from hookproof.host import launch
from hookproof.host.conditions import wildcard
from hookproof.host.handlers import Handler
from hookproof.host.matchers import select
from hookproof.host.outcome import Verdict, combine, finished, interpret
from hookproof.host.payloads import SESSION_ID, TOOL_USE_ID
from hookproof.host.schema import Object, as_text
from hookproof.host.settings import Config, decoded, load
from hookproof.host.tools import as_hooks_see
from hookproof.observation import HandlerRun, Observation


class _PromptVerdict(Struct):
    ok: bool
    reason: str = ""


class Ran(Struct, frozen=True):
    handler: Handler
    run: HandlerRun
    verdict: Verdict


class Firing(Struct, frozen=True):
    payload: Object
    ran: list[Ran]
    not_run: list[Handler]  # they match, but need a model, a server or the network
    missed: list[tuple[Handler, str]]  # with the reason
    verdict: Verdict
    http: list[Object]  # the requests that the mock would have got

    def observation(self) -> Observation:
        runs = [one.run for one in self.ran]
        if self.not_run and not runs:  # no decision would look like a pass
            first = self.not_run[0]
            trouble = f"only Claude Code itself runs {first.type} handlers, and no other matched"
            runs = [HandlerRun(name=first.name, trouble=trouble, state="not-started")]
        return Observation(
            handlers=runs,
            decision=self.verdict.decision,
            model_sees=self.verdict.model_sees,
            user_sees=self.verdict.user_sees,
            facts={
                "outcomes": sorted(one.verdict.outcome for one in self.ran),
                "not_run": [handler.name for handler in self.not_run],
                "http": self.http,
            },
        )


def config_for(box: Box, step: Step) -> Config:
    """The hooks of the step's session. Their files have names such as `<root>/.claude/settings.json`."""
    managed = stage.MANAGED if "managed" in stage.layers(step) else None
    plugins = stage.plugin_folders(box, step)

    def read(name: str) -> str | None:
        text = box.read(name)
        return text and decoded(text.encode(errors="surrogateescape"))

    return load(read, step.session.start_in, home="<home>", managed=managed, plugins=plugins)


def open_session(box: Box, step: Step) -> Config:
    """Set the session up in the box, with the folders that the host makes for plugins, and load it."""
    box.aliases[stage.MOCK] = stage.NOWHERE
    stage.stage(box, step)
    config = config_for(box, step)
    if plugins := {handler.plugin for handler in config.handlers if handler.plugin}:
        box.write({launch.plugin_data(plugin, box.home): File(kind="folder") for plugin in plugins})
        box.mark()
    return config


def fire(box: Box, step: Step, config: Config, handlers: Iterable[Handler] | None = None) -> Firing:
    """Deliver the step's event to the session's handlers, or only to these. No tool is carried out."""
    step = _completed(box, step)
    payload = payload_for(box, replace(step, without=[]) if step.without else step)
    payload["hook_event_name"] = step.event
    root = box.locate(step.session.start_in)
    matched, missed = select(config.handlers if handlers is None else handlers, payload, root, box.home)
    delivery = _Delivery(box, step, config, payload)
    answers = delivery.answers(matched)
    ran = []
    for handler, (argv, process) in zip(matched, answers, strict=True):
        if process is not None:
            verdict = interpret(step.event, process, handler)
            run = HandlerRun.of(box.scrub(handler.name), list(map(box.scrub, argv)), process, verdict.state)
            ran.append(Ran(handler, run, verdict))
    not_run = [handler for handler, (_, process) in zip(matched, answers, strict=True) if process is None]
    verdict = combine(step.event, [one.verdict for one in ran])
    return Firing(payload, ran, not_run, missed, verdict, delivery.http)


def _completed(box: Box, step: Step) -> Step:
    fields: Object = {"transcript_path": stage.TRANSCRIPT}
    if "<session>" in box.aliases:  # hooks keep state under this id, in places that outlive the box
        fields["session_id"] = "<session>"
    if step.event == "SubagentStop":
        fields["agent_transcript_path"] = stage.TRANSCRIPT
    given = as_hooks_see(step.tool or "", box.fill(step.input), box.locate(step.cwd), box.home)
    return replace(step, input=given, fields=fields | step.fields)


def _not_started(why: str) -> Process:
    return {**finished(0), "ending": "not-started", "exit_code": None, "error": why}


class _Delivery:
    def __init__(self, box: Box, step: Step, config: Config, payload: Object) -> None:
        self.box, self.step, self.config, self.payload = box, step, config, payload
        self.http: list[Object] = []

    def answers(self, handlers: list[Handler]) -> list[tuple[list[str], Process | None]]:
        """For each handler, its argv and how it ended. None if we cannot run it."""
        prepared = [self._prepare(handler) for handler in handlers]
        launches = [one for one, _ in prepared if one]
        if launches:
            self.box.write({stage.TRANSCRIPT: _transcript(self.step)})
        ended = iter(self.box.launch(launches) if launches else ())
        return [(one["argv"], next(ended)) if one else ([], process) for one, process in prepared]

    def _prepare(self, handler: Handler) -> tuple[Launch | None, Process | None]:
        if handler.type == "http":
            return None, self._mock_reply(handler)
        if handler.type == "mcp_tool":
            return None, self._stub_reply(handler)
        if handler.type != "command":
            return None, self._scripted_verdict() if handler.type == "prompt" else None
        box, step = self.box, self.step
        env = self._environment(handler)
        argv = launch.handler_argv(handler, env)
        if (why := launch.refusal(handler)) or argv is None:
            return None, _not_started(why or "a placeholder has no value")
        limit = min(handler.timeout, box.time_limit(step))
        process = Launch(argv=argv, cwd=box.locate(step.cwd), env=env, timeout=limit)
        process.update({"stdin": stdin_for(box, step), "hold_stdin": step.hold_stdin})
        return process, None

    def _environment(self, handler: Handler) -> dict[str, str]:
        box = self.box
        root = box.locate(self.step.session.start_in)
        own = launch.environment(handler, root, box.home, stage.ENV_FILE)
        return box.env(self.step, self.config.env | own)

    def _mock_reply(self, handler: Handler) -> Process | None:
        """The mock's replies are data, so nothing is ever sent."""
        url, config = handler.keys["url"], self.config
        reply = stage.http_replies(self.step).get(url.removeprefix(f"{stage.NOWHERE}/"))
        if reply is None:
            return None
        if config.sets("allowedHttpHookUrls") and not any(
            wildcard(pattern, url) for pattern in config.merged("allowedHttpHookUrls")
        ):
            return _not_started("its URL is not in allowedHttpHookUrls")
        names = set(handler.keys.get("allowedEnvVars", ()))
        if config.sets("httpHookAllowedEnvVars"):
            names &= set(config.merged("httpHookAllowedEnvVars"))
        env = {name: value for name, value in self._environment(handler).items() if name in names}
        headers = {
            name.lower(): re.sub(
                r"\$\{(\w+)\}|\$(\w+)", lambda found: env.get(found[1] or found[2], ""), text
            )
            for name, text in handler.keys.get("headers", {}).items()
        }
        self.http.append({"headers": {"content-type": "application/json"} | headers, "body": self.payload})
        return finished(*reply)

    def _scripted_verdict(self) -> Process | None:
        """The scripted model answers everything with the step's message, a prompt handler included."""
        try:
            verdict = msgspec.json.decode(self.step.message or "", type=_PromptVerdict)
        except msgspec.DecodeError:
            return None
        return finished(0, "" if verdict.ok else json.dumps({"decision": "block", "reason": verdict.reason}))

    def _stub_reply(self, handler: Handler) -> Process | None:
        servers = self.step.session.mcp
        if not servers:
            return None
        if handler.keys["server"] not in servers:
            return _not_started("its MCP server is not connected")
        template = str(handler.keys.get("input", {}).get("text", ""))
        text = re.sub(r"\$\{([\w.]+)\}", lambda found: _member(self.payload, found[1]), template)
        return finished(0, text) if handler.keys["tool"] == "echo" else finished(1, "", text)


def _member(value: Any, path: str) -> str:
    for key in path.split("."):
        value = value.get(key, "") if isinstance(value, dict) else ""
    return as_text(value)


def _transcript(step: Step) -> str:
    """The turn so far, with the members of the real transcript that hooks commonly read."""
    messages: list[Object] = [{"role": "user", "content": step.prompt or "go"}]
    if step.tool:
        call = {"type": "tool_use", "id": TOOL_USE_ID, "name": step.tool, "input": step.input}
        messages.append({"role": "assistant", "content": [call]})
    elif step.event != "UserPromptSubmit":
        messages.append({"role": "assistant", "content": [{"type": "text", "text": step.message or "Done."}]})
    lines = ({"type": message["role"], "message": message, "sessionId": SESSION_ID} for message in messages)
    return "".join(json.dumps(line, separators=(",", ":"), default=str) + "\n" for line in lines)
