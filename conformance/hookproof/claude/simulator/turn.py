"""A simulated session for the protocol suite: what the CLI does around the scripted model's answers."""

import re
from typing import Any

from msgspec.structs import replace

from hookproof.cases.case import Call, Case, Step
from hookproof.claude import session_files
from hookproof.claude.protocol import tools
from hookproof.claude.protocol.conditions import holds
from hookproof.claude.protocol.events import AGENT_ID, MODEL, TOOL_USE_ID, event_named
from hookproof.claude.protocol.limits import stop_cap
from hookproof.claude.protocol.outcome import Verdict
from hookproof.claude.protocol.payloads import PROMPT_ID
from hookproof.claude.protocol.rewrites import input_fault, new_result
from hookproof.claude.protocol.schema import Object
from hookproof.claude.simulator.firing import Firing, fire, invoke, invoke_by_prompt, open_session
from hookproof.claude.simulator.turn_tools import Toolbox, ToolResult
from hookproof.engine.observation import Observation
from hookproof.engine.workspace import Workspace
from hookproof.executor.messages import Launch, Refusal

_NEED_NO_PERMISSION = ("Read", "Agent", "TaskCreate", "TaskUpdate", "Skill")
_MOST_STOPS = 200  # where Claude Code sets no cap
_NO_ANSWER = Verdict("none")


class _TurnEndsError(Exception):
    """A hook has ended the turn."""


class SessionDriver:
    def __init__(self, may_run_commands: bool) -> None:
        self._may_run_commands = may_run_commands

    def skip_reason(self, case: Case) -> str | None:
        return session_files.without_the_real_cli(case)

    def observe(self, workspace: Workspace, step: Step) -> Observation:
        return Turn(workspace, step, self._may_run_commands).play()


class Turn:
    def __init__(self, workspace: Workspace, step: Step, may_run_commands: bool) -> None:
        step = _with_links_resolved(workspace, step)
        self.workspace, self.step = workspace, step
        self.config = open_session(workspace, replace(step, prompt=None))  # which is yet to be said
        self.toolbox = Toolbox(workspace, step, self.config, self._fire, may_run_commands)
        self.calls = session_files.tool_calls(step)
        self.done: list[Call] = []
        self.agent: Object = {}  # the fields that name the subagent at work
        self.focus: Firing | None = None
        self.requests = self.fired = 0
        self.tool_ran = False
        self.unsent: list[str] = []  # for the model, with the next request
        self.model_sees: list[str] = []
        self.user_sees: list[str] = []
        self.refusals: list[Refusal] = []

    def play(self) -> Observation:
        step = self.step
        if step.event == "Setup":
            self._fire("Setup")
        if step.event == "InstructionsLoaded" and self.workspace.read("CLAUDE.md") is not None:
            self._fire("InstructionsLoaded")
        self._fire("SessionStart")
        for message in [step.prompt or "go", *step.session.then]:
            self._hear(message)
        self._fire("SessionEnd")
        seen = self.focus.observation() if self.focus else Observation(facts={"outcomes": [], "http": []})
        return replace(
            seen,
            model_sees=self.workspace.scrub("\n".join(filter(None, self.model_sees))),
            user_sees="\n".join(filter(None, self.user_sees)),
            tool_ran=self.tool_ran if step.tool else None,
            env_file=session_files.written_to_env_files(self.workspace, step),
            host_refusals=self.refusals,
            facts=seen.facts | {"requests": self.requests, "fired": self.fired},
        )

    def _fire(self, event: str, call: Call | None = None, /, **fields: Any) -> Verdict:
        step, known = self.step, event_named(event)
        if not any(handler.event == event for handler in self.config.handlers):
            return _NO_ANSWER
        fields |= self.agent | ({"permission_mode": step.session.mode} if known.context >= 2 else {})
        tool, given = (call.tool, call.input) if call else (None, {})
        prompt = fields.pop("prompt", step.prompt)
        moment = replace(
            step, event=event, tool=tool, input=given, prompt=prompt, cwd=self.toolbox.cwd, fields=fields
        )
        firing = fire(self.workspace, replace(moment, before=self.done), self.config)
        self.refusals += [refusal for one in firing.ran for refusal in one.run.refusals]
        if event == step.event:
            self.fired += len(firing.ran)
            if not self.calls if call else (self.focus is None or step.session.then):
                self.focus = firing
        self.unsent.append(firing.verdict.model_sees)
        self.user_sees.append(firing.verdict.user_sees)
        return firing.verdict

    def _request(self) -> None:
        self.requests += 1
        self.model_sees += self.unsent
        self.unsent = []

    def _hear(self, message: str) -> None:
        command, _, argument = message.partition(" ")
        if command == "/compact":
            self._compact(argument)
        elif command == "/clear":
            self._fire("SessionEnd", reason="clear")
            self._fire("SessionStart", source="clear")
        elif command == "/model":
            if self._fire("PreModelSwitch", requested_model=argument).decision != "block":
                self._fire("PostModelSwitch", requested_model=argument)
        else:
            self._answer(message)

    def _compact(self, instructions: str) -> None:
        if self._fire("PreCompact", custom_instructions=instructions or None).decision != "block":
            self._request()
            self._fire("SessionStart", source="compact", prompt_id=PROMPT_ID, model=MODEL)
            self._fire("PostCompact")

    def _answer(self, prompt: str) -> None:
        events = ["UserPromptSubmit", "UserPromptExpansion"][: 2 if prompt.startswith("/") else 1]
        if any(self._fire(event, prompt=prompt).decision == "block" for event in events):
            return
        invoke_by_prompt(self.workspace, self.step, self.config, prompt)
        command = (
            self.workspace.read(f".claude/commands{prompt.split()[0]}.md") if prompt.startswith("/") else None
        )
        for embedded in re.findall("!`(.*?)`", command or ""):
            self._fire("PreSkillShellCommand", Call(tool="Bash", input={"command": embedded}))
        if self.step.session.api_error:
            self._request()
            self._fire("StopFailure", error="rate_limit" if self.step.session.api_error == 429 else "unknown")
            return
        try:
            if self.step.session.subagent:
                self._use(session_files.agent_call(self.step.session.subagent))
            self._work("Stop")
        except _TurnEndsError:
            self.calls.clear()

    def _work(self, stop: str) -> None:
        while self.calls:
            self._use(self.calls.pop(0))
        cap = stop_cap(self.config.env) or _MOST_STOPS
        for attempt in range(cap + 1):
            self._request()
            if not self.agent:
                self._fire("MessageDisplay")
            if self._fire(stop, stop_hook_active=attempt > 0).decision != "block":
                break

    def _use(self, call: Call) -> None:
        self._request()
        is_own = not self.calls and call.tool == self.step.tool
        before = self._fire("PreToolUse", call)
        if before.specific.get("permissionDecision") == "defer" and before.decision != "block":
            raise _TurnEndsError
        permitted, ends_turn = self._permit(call, before)
        result = ToolResult()
        if permitted:
            self.tool_ran |= is_own
            result = self._carry_out(permitted)
            after = self._report(permitted, result)
            ends_turn |= after.ends_turn
            self.done.append(replace(call, output=result.text, is_error=result.is_error))
        if ends_turn:
            raise _TurnEndsError
        done = {
            "tool_name": call.tool,
            "tool_input": self.workspace.fill(call.input),
            "tool_use_id": TOOL_USE_ID,
        }
        batch = self._fire("PostToolBatch", call, tool_calls=[done | {"tool_response": result.text}])
        if batch.decision == "block" or batch.ends_turn:
            raise _TurnEndsError

    def _permit(self, call: Call, hooks: Verdict) -> tuple[Call | None, bool]:
        """The call as it may run, and whether the turn ends after it. Nobody is there to ask."""
        call = replace(call, input=hooks.specific.get("updatedInput", call.input))
        is_valid = input_fault(call.tool, call.input) is None
        if hooks.decision in ("block", "ask") or self._is_ruled(call, "deny") or not is_valid:
            return None, hooks.ends_turn
        if not self._is_ruled(call, "ask") and (hooks.decision == "allow" or self._needs_no_asking(call)):
            return call, hooks.ends_turn
        answer = _NO_ANSWER if self.step.session.mode == "dontAsk" else self._fire("PermissionRequest", call)
        call = replace(call, input=answer.specific.get("updatedInput") or call.input)
        may_run = answer.decision == "allow" and input_fault(call.tool, call.input) is None
        return call if may_run else None, hooks.ends_turn or answer.ends_turn

    def _is_ruled(self, call: Call, kind: str) -> bool:
        return any(self._fits(rule, call) for rule in self.config.merged("permissions", kind))

    def _fits(self, rule: str, call: Call) -> bool:
        payload = {"tool_name": call.tool, "tool_input": call.input, "cwd": self.toolbox.cwd}
        return holds(rule, payload, self.workspace.root, self.workspace.home)

    def _needs_no_asking(self, call: Call) -> bool:
        return (
            call.tool in _NEED_NO_PERMISSION
            or (call.tool in ("Write", "Edit") and self.step.session.mode == "acceptEdits")
            or any(self._fits(rule, call) for rule in session_files.pre_allowed(self.step))
        )

    def _report(self, call: Call, result: ToolResult) -> Verdict:
        if result.is_error:
            after = self._fire("PostToolUseFailure", call, error=result.text)
        else:
            after = self._fire("PostToolUse", call, tool_response=result.response)
        new = new_result(call.tool, after.specific)
        self.unsent.append(result.text if new is None else str(new))
        return after

    def _carry_out(self, call: Call) -> ToolResult:
        if call.tool != "Agent":
            return self.toolbox.use(call.tool, self.workspace.fill(call.input))
        name = call.input["subagent_type"]
        self.agent = {"agent_id": AGENT_ID, "agent_type": name}
        invoke(self.workspace, self.step, self.config, "agent", name)
        self._fire("SubagentStart")
        self._work("SubagentStop")
        self.config.handlers[:] = [one for one in self.config.handlers if one.layer != "agent"]
        self.agent = {}
        return ToolResult(response=tools.response("Agent", call.input, output=self.step.message or "Done."))


def _with_links_resolved(workspace: Workspace, step: Step) -> Step:
    folder = workspace.locate(step.session.start_in)
    if folder == workspace.root:
        return step
    (ended,) = workspace.launch(
        [Launch(argv=["/bin/sh", "-c", "pwd -P"], cwd=folder, env={}, timeout=workspace.timeout)]
    )
    return replace(step, session=replace(step.session, start_in=ended["stdout"].removesuffix("\n")))
