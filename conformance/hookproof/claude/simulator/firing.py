"""Fire one event as Claude Code would: find its handlers, run them together, combine their answers."""

import json
import re
from collections.abc import Iterable
from functools import partial
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from hookproof.cases.case import Step
from hookproof.cases.content import File
from hookproof.claude import session_files
from hookproof.claude.protocol import launch
from hookproof.claude.protocol.components import ComponentFinder
from hookproof.claude.protocol.conditions import wildcard
from hookproof.claude.protocol.events import IN_THE_AGENTS_LOOP, event_named
from hookproof.claude.protocol.handlers import FUNCTION, Handler
from hookproof.claude.protocol.local_files import decoded
from hookproof.claude.protocol.matchers import select
from hookproof.claude.protocol.outcome import Verdict, combine, finished, interpret
from hookproof.claude.protocol.plugins import PluginFolder
from hookproof.claude.protocol.schema import Object, as_text
from hookproof.claude.protocol.settings import Config, load
from hookproof.claude.protocol.sources import Layer
from hookproof.claude.protocol.tools import as_hooks_see
from hookproof.claude.simulator import transcript
from hookproof.claude.simulator.invoking import hooks_of
from hookproof.claude.stdin import payload_for, stdin_for
from hookproof.engine.observation import HandlerRun, Observation
from hookproof.engine.workspace import Workspace
from hookproof.executor.messages import Launch, Process, blank_report

_POLICY_COMES_FIRST = ("PreToolUse", "UserPromptSubmit", "Stop")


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

    @property
    def unjudged(self) -> str | None:
        """Why the verdict may be wrong. A block stands, unless a function hook can overrule it."""
        for handler in self.not_run:
            if handler.type == FUNCTION and (
                self.verdict.decision != "block" or handler.keys["on"] != "tool.call"
            ):
                return f"the simulator cannot run the function hook `{handler.name}`; --claude runs it"
        return None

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
            unjudged=self.unjudged,
            facts={
                "outcomes": sorted(one.verdict.outcome for one in self.ran),
                "not_run": [handler.name for handler in self.not_run],
                "http": self.http,
            },
        )


def config_for(workspace: Workspace, step: Step) -> Config:
    """The hooks of the step's session. Their files have names such as `<root>/.claude/settings.json`."""
    plugins = [PluginFolder(folder) for folder in session_files.plugin_folders(workspace, step)]
    places = session_files.places(workspace, step)
    config = load(partial(_read, workspace), step.session.start_in, places=places, plugins=plugins)
    comes_after_the_prompt = event_named(step.event).context == IN_THE_AGENTS_LOOP
    if comes_after_the_prompt:
        invoke_by_prompt(workspace, step, config, step.prompt or "")
    return config


def invoke_by_prompt(workspace: Workspace, step: Step, config: Config, prompt: str) -> None:
    if prompt.startswith("/"):
        invoke(workspace, step, config, "skill", prompt.split()[0].removeprefix("/"))


def invoke(workspace: Workspace, step: Step, config: Config, layer: Layer, name: str) -> None:
    """Add the hooks of a skill or an agent to the session's."""
    finder = ComponentFinder(partial(_read, workspace), partial(session_files.names_in, workspace))
    folders = [str(session_files.places(workspace, step).config)]
    # The hooks of a project's agent wait for the folder to be trusted, which print mode never does.
    if layer == "skill":
        folders.append(workspace.locate(f"{step.session.start_in}/.claude"))
    found = hooks_of(finder, config, folders, layer, name)
    config.handlers.extend(found.handlers)
    config.load_failures.extend(found.load_failures)


def _read(workspace: Workspace, name: str) -> str | None:
    text = workspace.read(name)
    return text and decoded(text.encode(errors="surrogateescape"))


def open_session(workspace: Workspace, step: Step) -> Config:
    """Set the session up in the workspace, with the folders that plugins get, and load it."""
    workspace.aliases[session_files.MOCK] = session_files.NOWHERE
    session_files.set_up(workspace, step)
    config = config_for(workspace, step)
    if plugins := {handler.plugin for handler in config.handlers if handler.plugin}:
        workspace.add_unseen(
            {launch.plugin_data(plugin, workspace.home): File(kind="folder") for plugin in plugins}
        )
    return config


def fire(
    workspace: Workspace, step: Step, config: Config, handlers: Iterable[Handler] | None = None
) -> Firing:
    """Deliver the step's event to the session's handlers, or only to these. No tool is carried out."""
    step = _completed(workspace, step)
    payload = payload_for(workspace, replace(step, without=[]) if step.without else step)
    payload["hook_event_name"] = step.event
    root = workspace.locate(step.session.start_in)
    matched, missed = select(config.handlers if handlers is None else handlers, payload, root, workspace.home)
    delivery = _Delivery(workspace, step, config, payload)
    first = [one for one in matched if one.layer == "managed" and step.event in _POLICY_COMES_FIRST]
    rest = [one for one in matched if one.layer != "managed"] if first else matched
    ran, not_run = delivery.runs(first)
    if any(one.verdict.decision == "block" for one in ran):
        missed += [(one, "a managed hook has blocked the event first") for one in rest]
    else:
        also_ran, also_not_run = delivery.runs(rest)
        ran, not_run = ran + also_ran, not_run + also_not_run
    verdict = combine(step.event, [one.verdict for one in ran])
    return Firing(payload, ran, not_run, missed, verdict, delivery.http)


def _completed(workspace: Workspace, step: Step) -> Step:
    fields: Object = {
        "session_id": session_files.session_id(workspace),
        "transcript_path": session_files.transcript_path(workspace, step),
    }
    if step.event == "SubagentStop":
        fields["agent_transcript_path"] = session_files.subagent_transcript_path(workspace, step)
    given = as_hooks_see(
        step.tool or "", workspace.fill(step.input), workspace.locate(step.cwd), workspace.home
    )
    return replace(step, input=given, fields=fields | step.fields)


def _not_started(why: str) -> Process:
    return {**blank_report("not-started"), "error": why}


class _Delivery:
    def __init__(self, workspace: Workspace, step: Step, config: Config, payload: Object) -> None:
        self.workspace, self.step, self.config, self.payload = workspace, step, config, payload
        self.http: list[Object] = []

    def runs(self, handlers: list[Handler]) -> tuple[list[Ran], list[Handler]]:
        """Start them together. Gives those that ran, and those that we cannot run."""
        ran, not_run, scrub = [], [], self.workspace.scrub
        for handler, (argv, process) in zip(handlers, self._answers(handlers), strict=True):
            if process is None:
                not_run.append(handler)
                continue
            verdict = interpret(self.step.event, process, handler)
            run = HandlerRun.of(scrub(handler.name), list(map(scrub, argv)), process, verdict.state)
            ran.append(Ran(handler, run, verdict))
        return ran, not_run

    def _answers(self, handlers: list[Handler]) -> list[tuple[list[str], Process | None]]:
        """For each handler, its argv and how it ended. None if we cannot run it."""
        prepared = [self._prepare(handler, number) for number, handler in enumerate(handlers)]
        launches = [one for one, _ in prepared if one]
        if launches and not self.workspace.has_a_transcript:
            self.workspace.write(transcript.files(self.workspace, self.step))
        ended = iter(self.workspace.launch(launches) if launches else ())
        return [(one["argv"], next(ended)) if one else ([], process) for one, process in prepared]

    def _prepare(self, handler: Handler, number: int) -> tuple[Launch | None, Process | None]:
        if handler.type == "http":
            return None, self._mock_reply(handler)
        if handler.type == "mcp_tool":
            return None, self._stub_reply(handler)
        if handler.type != "command":
            return None, self._scripted_verdict() if handler.type == "prompt" else None
        workspace, step = self.workspace, self.step
        env = self._environment(handler, number)
        argv = launch.handler_argv(handler, env)
        if (why := launch.refusal(handler)) or argv is None:
            return None, _not_started(why or "a placeholder has no value")
        limit = min(handler.timeout, workspace.time_limit(step))
        process = Launch(argv=argv, cwd=workspace.locate(step.cwd), env=env, timeout=limit)
        process.update({"stdin": stdin_for(workspace, step), "hold_stdin": step.hold_stdin})
        return process, None

    def _environment(self, handler: Handler, number: int = 0) -> dict[str, str]:
        workspace = self.workspace
        root = workspace.locate(self.step.session.start_in)
        env_file = session_files.env_file(workspace, handler.event, number)
        own = launch.environment(handler, root, workspace.home, env_file)
        own |= launch.session_variables(self.payload)
        return workspace.env(self.step, self.config.env | own)

    def _mock_reply(self, handler: Handler) -> Process | None:
        """The mock's replies are data, so nothing is ever sent."""
        url, config = handler.keys["url"], self.config
        reply = session_files.http_replies(self.step).get(url.removeprefix(f"{session_files.NOWHERE}/"))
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
