"""Deliver a step through the real Claude Code: a whole session, a project's event, or one hook's."""

import re
import shlex
from collections.abc import Iterator

from msgspec.structs import replace

from hookproof.cases.case import Case, Step
from hookproof.cases.content import File
from hookproof.claude import session_files
from hookproof.claude.protocol.corrections import corrected
from hookproof.claude.protocol.events import AFTER_A_TOOL
from hookproof.claude.protocol.handlers import FUNCTION, Handler
from hookproof.claude.protocol.layers import by_name
from hookproof.claude.protocol.matchers import select
from hookproof.claude.protocol.settings import Config
from hookproof.claude.real import file_tools, reach
from hookproof.claude.real.binary import ClaudeBinary
from hookproof.claude.real.observing import Reach, observation
from hookproof.claude.real.plugin_report import corrections_from
from hookproof.claude.real.reading import Reading
from hookproof.claude.real.scripting import AT_THE_START, ScriptDraft
from hookproof.claude.simulator.firing import config_for
from hookproof.claude.simulator.simulator_driver import arrived
from hookproof.claude.stdin import payload_for
from hookproof.engine.cell import OpenCell
from hookproof.engine.judge import version_key
from hookproof.engine.observation import HandlerRun, Observation
from hookproof.engine.results import NOT_JUDGED
from hookproof.engine.workspace import Workspace
from hookproof.executor.claude.playing import REFUSED, play
from hookproof.util.errors import HookproofError, UnreachableError
from hookproof.util.text import clip

_GATE = "<tmp>/claude-gate"
_ON_FAILURE_SINCE = (2, 1, 295)
_TAG = re.compile("</?tool_use_error>")


class RealDriver:
    """What the three have in common."""

    def __init__(self, binary: ClaudeBinary, cell: OpenCell) -> None:
        if not cell.provides.own_servers:
            raise HookproofError(
                "the sandbox of this machine cannot tell the scripted model from a server of yours; "
                "give --containers, or --allow-network"
            )
        self.binary, self.cell = binary, cell
        self.reach: Reach = "everything" if cell.options.allow_network else "loopback"
        if cell.provides.refuses_network:
            self.reach = "nothing"

    def skip_reason(self, case: Case) -> str | None:
        if case.claude_since and version_key(self.binary.version) < version_key(case.claude_since):
            return f"needs Claude Code {case.claude_since}"
        if case.not_on_claude:
            return case.not_on_claude
        if case.review:
            return "the real Claude Code does not report the argv and stdin that this review reads"
        # The launch matrix is about the hook's working directory, and the event's follows it on Claude Code.
        steps = [replace(step, fields={}) for step in case.steps] if case.launch else case.steps
        return next((reason for step in steps for reason in self._obstacles(step)), None)

    def _obstacles(self, step: Step) -> Iterator[str]:
        yield from reach.impossible(step)
        if "managed" in session_files.layers(step) and not self.cell.provides.own_system:
            yield "needs --containers"

    def _of_the_settings(self, reading: Reading, workspace: Workspace, step: Step) -> Observation:
        """The CLI does not say whose response a line is. The simulator knows who matched, in order."""
        payload = reading.recording["payload"] or payload_for(workspace, step)
        root = workspace.locate(step.session.start_in)
        config = config_for(workspace, step)
        corrections = corrections_from(reading, config.plugins)
        handlers = corrected(config, corrections).handlers
        matched, _ = select(handlers, payload, root, workspace.home)
        if version_key(self.binary.version) < _ON_FAILURE_SINCE:
            matched = [replace(one, keys=one.keys | {"onFailure": "continue"}) for one in matched]
        if None in reading.responses and all(one.timeout <= workspace.time_limit(step) for one in matched):
            raise HookproofError(f"{self.binary.path} hung: it did not end a handler at its time-out")
        functions = [one for one in handlers if one.type == FUNCTION and not one.dead]
        others = [one for one in matched if one.type != FUNCTION]
        seen = observation(reading, step, others, self.reach, functions)
        if corrections:
            seen.facts["corrections"] = {workspace.scrub(root): cause for root, cause in corrections.items()}
        return replace(seen, env_file=session_files.written_to_env_files(workspace, step))


class RealSessionDriver(RealDriver):
    """The whole session runs undisturbed."""

    def __init__(self, binary: ClaudeBinary, cell: OpenCell, may_run_commands: bool) -> None:
        super().__init__(binary, cell)
        self.may_run_commands = may_run_commands

    def _obstacles(self, step: Step) -> Iterator[str]:
        yield from super()._obstacles(step)
        if not self.may_run_commands:
            yield from reach.commands(step, is_guarded=False)

    def observe(self, workspace: Workspace, step: Step) -> Observation:
        step = reach.trimmed(step)
        session_files.set_up(workspace, step)
        draft = ScriptDraft(self.binary, workspace, step)
        draft.has_function_hooks = _has_function_hooks(config_for(workspace, step))
        draft.pre_allow(session_files.pre_allowed(step))
        reading = _play(draft)
        return replace(self._of_the_settings(reading, workspace, step), model_sees=reading.all_the_model_sees)


class RealProjectDriver(RealDriver):
    """A user's settings and a user's call: neither is trusted."""

    def _obstacles(self, step: Step) -> Iterator[str]:
        yield from super()._obstacles(step)
        if not self.cell.options.execute:
            yield from reach.unsafe(step)

    def observe(self, workspace: Workspace, step: Step) -> Observation:
        execute = self.cell.options.execute
        step = reach.trimmed(step)
        session_files.set_up(workspace, step)
        if not execute:  # as on the simulator, earlier calls are not made, but their `cd`s count
            step = replace(arrived(workspace, step), before=[])
        step = file_tools.completed(workspace, step)
        draft = ScriptDraft(self.binary, workspace, step)
        draft.has_function_hooks = _has_function_hooks(config_for(workspace, step))
        draft.seal(by_proxy=self.reach == "loopback")
        if execute:
            draft.pre_allow(session_files.pre_allowed(replace(step, execute=True)))
        else:
            draft.guard()
        with file_tools.excusing_the_tool(workspace, step):
            return self._of_the_settings(_play_to_the_event(draft), workspace, step)


class RealHookDriver(RealDriver):
    """One handler, above whatever settings the case has among its files."""

    def __init__(
        self, binary: ClaudeBinary, cell: OpenCell, name: str, command: list[str], may_run_commands: bool
    ) -> None:
        super().__init__(binary, cell)
        self.name, self.command, self.may_run_commands = name, command, may_run_commands

    def _obstacles(self, step: Step) -> Iterator[str]:
        yield from super()._obstacles(step)
        if not self.may_run_commands:
            yield from reach.commands(step, is_guarded=True)
        if not step.execute:
            yield from reach.unsafe(step)

    def observe(self, workspace: Workspace, step: Step) -> Observation:
        step = reach.trimmed(step)
        wanted = file_tools.traits_wanted(workspace, step)
        step = file_tools.completed(workspace, file_tools.leaving_the_fixture(workspace, step))
        draft = ScriptDraft(self.binary, workspace, step)
        command = f"exec {shlex.join(map(workspace.expand, [*self.command, *step.args]))}"
        if step.event in AFTER_A_TOOL:  # the handler waits until the tool's own changes are on record
            workspace.write({_GATE: File(kind="fifo")})
            draft.gate = workspace.locate(_GATE)
            command = f"read -r _ <{draft.gate}; {command}"
        handler = {"type": "command", "command": command, "timeout": workspace.time_limit(step)}
        draft.settings["hooks"] = {step.event: [{"hooks": [handler]}]}
        draft.flags.append("--setting-sources=")
        draft.guard()
        reading = _play_to_the_event(draft)
        if reason := next(reach.altered(step, workspace.fill(step.input), wanted, reading.recording), None):
            raise UnreachableError(reason)
        if len(reading.responses) != 1 or None in reading.responses:
            raise HookproofError(f"{self.binary.path} sent {step.event}, but did not report on the handler")
        seen = observation(reading, step, [Handler(step.event, {"command": self.name})])
        return replace(seen, env_file=session_files.written_to_env_files(workspace, step))

    def start_handler(self, workspace: Workspace, handler: str, step: Step) -> Observation:
        settings = f'{{"hooks": {{"{step.event}": [{{"hooks": [{handler}]}}]}}}}'
        workspace.write({".claude/settings.json": settings})
        draft = ScriptDraft(self.binary, workspace, step)
        draft.guard()
        with file_tools.excusing_the_tool(workspace, step):
            seen = self._of_the_settings(_play_to_the_event(draft), workspace, step)
        ignored = HandlerRun(trouble="it could not be started: Claude Code ignored it", state="not-started")
        return replace(seen, handlers=seen.handlers or [ignored])


def _has_function_hooks(config: Config) -> bool:
    """A module that we take for broken counts too: the real CLI has the last word on that."""
    functions = [one for one in config.handlers if one.type == FUNCTION]
    functions = [one for one in functions if one.dead is None or one.dead.kind == "invalid-module"]
    first = {
        *map(str, config.merged("prependPlugins")),
        *by_name(config.settings, "enabledPlugins", "managed"),
    }
    for plugin in (one.plugin for one in functions):
        if plugin and plugin.id in first:
            raise UnreachableError(
                f"{NOT_JUDGED} a function hook of {plugin.id} could overrule our refusal of a call"
            )
    return bool(functions)


def _play(draft: ScriptDraft) -> Reading:
    workspace, step = draft.workspace, draft.step
    draft.move()
    recording = workspace.executor.call(play, draft.script(workspace.time_limit(step)))
    reading = Reading(recording, workspace, step, draft.guarded)
    if draft.has_function_hooks and reading.testimony.is_empty:
        raise UnreachableError(f"{NOT_JUDGED} Claude Code {draft.binary.version} ran no function hooks here")
    return reading


def _play_to_the_event(draft: ScriptDraft) -> Reading:
    """Make sure that the script led to the event: silence must not pass for consent."""
    step = draft.step
    draft.retry_stop = step.fields.get("stop_hook_active") is True
    draft.read_first()
    draft.stub_servers()
    reading = _play(draft)
    payload = reading.recording["payload"]
    if payload is None and step.event not in AT_THE_START and not reading.was_stopped_early:
        why = " ".join(_TAG.sub("", "; ".join(reading.errors)).split())
        if REFUSED in why:
            why = reach.NOT_RUN.format("a call on a path outside the throw-away folder")
        cause = f": {clip(why, 300)}" if why else ""
        raise UnreachableError(f"the real Claude Code sent no {step.event}{cause}")
    if payload and draft.has_moved and payload["cwd"] == draft.workspace.root:
        raise UnreachableError(f"the real Claude Code does not let the model `cd` to {step.cwd}")
    return reading
