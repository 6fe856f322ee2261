"""Deliver a step through the simulator."""

import contextlib
import shlex
from collections.abc import Callable

from msgspec.structs import replace

from hookproof.cases.case import Case, Step
from hookproof.claude.protocol import tools
from hookproof.claude.protocol.handlers import Handler
from hookproof.claude.protocol.outcome import Verdict, finished, interpret
from hookproof.claude.protocol.settings import Config
from hookproof.claude.session_files import without_the_real_cli, written_to_env_files
from hookproof.claude.simulator.firing import fire, open_session
from hookproof.engine.observation import HandlerRun, Observation
from hookproof.engine.workspace import Workspace
from hookproof.executor.messages import blank_report

# Picks the handlers that get the event, in place of all those of the session.
Choose = Callable[[Workspace, Step, Config], list[Handler]]


class SimulatorDriver:
    """Fires the step's one event, and carries out no tool."""

    def __init__(self, choose: Choose | None = None) -> None:
        self._choose = choose

    def skip_reason(self, case: Case) -> str | None:
        return without_the_real_cli(case)

    def observe(self, workspace: Workspace, step: Step) -> Observation:
        step = after_the_tool(workspace, arrived(workspace, step))
        config = open_session(workspace, step)
        handlers = self._choose(workspace, step, config) if self._choose else None
        seen = fire(workspace, step, config, handlers).observation()
        seen.tool_ran = False if step.tool else None
        seen.env_file = written_to_env_files(workspace, step)
        return seen


def verdict_of(handler: Handler, run: HandlerRun) -> Verdict:
    """What Claude Code makes of one handler's run."""
    if run.exit_code is None:
        process = blank_report("not-started" if run.state == "not-started" else "timed-out")
        process["error"] = run.trouble or ""
    else:
        process = finished(run.exit_code, run.stdout, run.stderr)
    return interpret(handler.event, process, handler)


def after_the_tool(workspace: Workspace, step: Step) -> Step:
    """A PostToolUse handler finds the file as a Write or an Edit left it, if that lies in the workspace."""
    if step.event != "PostToolUse" or step.tool not in ("Read", "Write", "Edit"):
        return step
    given = tools.as_hooks_see(
        step.tool, workspace.fill(step.input), workspace.locate(step.cwd), workspace.home
    )
    path = str(given.get("file_path"))
    if not workspace.holds(path):
        return step
    old = workspace.read(path)
    if step.tool != "Read" and (new := tools.written(step.tool, given, old)) != old:
        workspace.add_unseen({path: new})
    response = tools.response(step.tool, given, old, step.output)
    return replace(step, fields={"tool_response": response} | step.fields)


def arrived(workspace: Workspace, step: Step) -> Step:
    """The step in the folder to which the `cd`s among its earlier calls lead."""
    cwd = step.cwd
    for call in step.before:
        if call.tool != "Bash":
            continue
        words = shlex.shlex(str(call.input.get("command", "")), posix=True, punctuation_chars=True)
        words.whitespace_split = True
        starts_a_command = True
        with contextlib.suppress(ValueError):
            for word in words:
                if starts_a_command and word == "cd":
                    cwd = tools.absolute(
                        workspace.expand(words.get_token() or "~"), workspace.locate(cwd), workspace.home
                    )
                starts_a_command = word in ("&&", ";")
    return replace(step, cwd=cwd) if step.before else step
