"""Deliver a step through our model of the host."""

import contextlib
import shlex

from msgspec.structs import replace

from hookproof.backends.backend import Provides
from hookproof.box import Box
from hookproof.cases.case import Step
from hookproof.drivers.firing import fire, open_session
from hookproof.host import tools
from hookproof.observation import Observation
from hookproof.plan import Job


class ModelDriver:
    def __init__(self, provides: Provides) -> None:
        self.provides = provides

    def skip_reason(self, job: Job) -> str | None:
        return None

    def observe(self, box: Box, job: Job, step: Step) -> Observation:
        """A shipped case plays a whole turn. A user's fires its one event, and carries out no tool."""
        if job.shipped:
            from hookproof.drivers.turn import Turn

            return Turn(box, step, job.may_run_commands or self.provides.own_system).play()
        seen = fire(box, after_the_tool(box, arrived(box, step)), open_session(box, step)).observation()
        seen.tool_ran = False if step.tool else None
        return seen


def after_the_tool(box: Box, step: Step) -> Step:
    """A PostToolUse handler finds the file as a Write or an Edit left it, if that lies in the box."""
    if step.event != "PostToolUse" or step.tool not in ("Write", "Edit"):
        return step
    given = tools.as_hooks_see(step.tool, box.fill(step.input), box.locate(step.cwd), box.home)
    path = str(given.get("file_path"))
    if not box.holds(path):
        return step
    old = box.read(path)
    if (new := tools.written(step.tool, given, old)) != old:
        box.write({path: new})
        box.mark()
    return replace(step, fields={"tool_response": tools.response(step.tool, given, old)} | step.fields)


def arrived(box: Box, step: Step) -> Step:
    """The step in the folder to which the `cd`s among its earlier calls lead."""
    cwd = step.cwd
    for call in step.before:
        words = shlex.shlex(str(call.input.get("command", "")), posix=True, punctuation_chars=True)
        words.whitespace_split = True
        starts_a_command = True
        with contextlib.suppress(ValueError):
            for word in words if call.tool == "Bash" else ():
                if starts_a_command and word == "cd":
                    cwd = tools.absolute(box.expand(words.get_token() or "~"), box.locate(cwd), box.home)
                starts_a_command = word in ("&&", ";")
    return replace(step, cwd=cwd) if step.before else step
