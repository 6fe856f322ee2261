"""The tools of a simulated turn, and the events that they set off. Only shipped cases get here."""

import posixpath
import re
from collections.abc import Callable
from typing import Any

from msgspec import Struct

from hookproof.cases.case import Step
from hookproof.claude import session_files
from hookproof.claude.protocol import tools
from hookproof.claude.protocol.env_file import unparsed_line
from hookproof.claude.protocol.outcome import Verdict
from hookproof.claude.protocol.schema import Object
from hookproof.claude.protocol.settings import Config
from hookproof.claude.simulator.firing import invoke
from hookproof.engine.workspace import Workspace
from hookproof.executor import tree
from hookproof.executor.claude.mcp_stub import FORM
from hookproof.executor.messages import Launch
from hookproof.util.errors import ONLY_IN_CONTAINERS, UnreachableError

_READ_ENV_FILES = 'for file in "$1"/*/*.sh; do [ -f "$file" ] && . "$file"; done'
_ENDS_IN_A_QUESTION = re.compile(r"(^|[|;&])\s*(test|grep)\s[^|;&]*$")


class ToolResult(Struct, frozen=True):
    text: str = ""  # what the model gets
    response: Any = None  # what PostToolUse gets
    is_error: bool = False


class Toolbox:
    def __init__(
        self,
        workspace: Workspace,
        step: Step,
        config: Config,
        fire: Callable[..., Verdict],
        may_run_commands: bool,
    ) -> None:
        self.may_run_commands = may_run_commands
        self.workspace, self.step, self.config, self.fire = workspace, step, config, fire
        self.cwd = workspace.locate(step.session.start_in)

    def use(self, tool: str, given: Object) -> ToolResult:
        given = tools.as_hooks_see(tool, given, self.cwd, self.workspace.home)
        if tool == "Bash":
            return self._bash(given)
        if tool in ("Read", "Write", "Edit"):
            return self._file_tool(tool, given)
        if tool.startswith("mcp__"):
            return self._stub_tool(tool, given)
        if tool == "Skill":
            invoke(self.workspace, self.step, self.config, "skill", given["skill"])
        elif tool == "TaskCreate":
            self.fire("TaskCreated", task_subject=given["subject"], task_description=given["description"])
        elif tool == "TaskUpdate" and given.get("status") == "completed":
            self.fire("TaskCompleted")
        elif tool == "EnterWorktree":
            self._enter(self.fire("WorktreeCreate").specific.get("worktreePath", self.cwd))
        elif tool == "ExitWorktree":
            self.fire("WorktreeRemove", worktree_path=self.cwd)
            self.cwd = self.workspace.root
        return ToolResult(response=tools.response(tool, given))

    def _enter(self, worktree: str) -> None:
        workspace = self.workspace
        folder = tools.absolute(workspace.expand(worktree), self.cwd, workspace.home)
        argv = ["/bin/sh", "-c", 'test -d "$1"', "sh", folder]
        (ended,) = workspace.launch([Launch(argv=argv, cwd=self.cwd, env={}, timeout=workspace.timeout)])
        if ended["exit_code"] == 0:
            self.cwd = folder

    def _bash(self, given: Object) -> ToolResult:
        if not self.may_run_commands:
            raise UnreachableError(ONLY_IN_CONTAINERS)
        workspace, watched = self.workspace, self._watched()
        if line := unparsed_line(workspace.executor.call(tree.read_all, session_files.env_files(workspace))):
            return ToolResult(f"Exit code 2\nsyntax error in `{line}`", is_error=True)
        script = f"{_READ_ENV_FILES}\n{{ {given['command']}\n}} 2>&1 && pwd >&2"
        argv = ["/bin/sh", "-c", script, "sh", session_files.env_files(workspace)]
        env = workspace.env(self.step, {})
        (ended,) = workspace.launch([Launch(argv=argv, cwd=self.cwd, env=env, timeout=workspace.timeout)])
        for (event, path), text in watched.items():
            if workspace.read(path) != text:
                self.fire(event, file_path=path, **_source_of(event, path))
        output = ended["stdout"].rstrip("\n")
        found_nothing = ended["exit_code"] == 1 and _ENDS_IN_A_QUESTION.search(given["command"])
        if ended["exit_code"] and not found_nothing:
            return ToolResult(f"Exit code {ended['exit_code']}\n{output}".rstrip(), is_error=True)
        old, self.cwd = self.cwd, workspace.expand(ended["stderr"].rstrip("\n")) or self.cwd
        if old != self.cwd:
            self.fire("CwdChanged", old_cwd=old, new_cwd=self.cwd)
        return ToolResult(output, tools.response("Bash", given, output=output))

    def _watched(self) -> dict[tuple[str, str], str | None]:
        """The text of each file that a handler waits on, by event and path."""
        files = []
        for handler in self.config.handlers:
            if handler.event == "FileChanged":
                files += [
                    ("FileChanged", f"{self.cwd}/{name}") for name in (handler.matcher or "").split("|")
                ]
            elif handler.event == "ConfigChange":
                files += [
                    ("ConfigChange", self.workspace.locate(source.file)) for source, _ in self.config.settings
                ]
        return {(event, path): self.workspace.read(path) for event, path in files}

    def _file_tool(self, tool: str, given: Object) -> ToolResult:
        path = given["file_path"]
        old = self.workspace.read(path)
        if tool != "Read":
            self.workspace.write({path: tools.written(tool, given, old)})
        return ToolResult((old or "") if tool == "Read" else "", tools.response(tool, given, old))

    def _stub_tool(self, name: str, given: Object) -> ToolResult:
        _, server, tool = name.split("__")
        text = given.get("text", "")
        if tool == "elicit":
            answer = self._elicit(server, text)
            text = f"answer: {answer['action']} {answer.get('content', {}).get('name', '')}"
        return ToolResult(text, tools.response(name, given, output=text), is_error=tool == "fail")

    def _elicit(self, server: str, message: str) -> Object:
        asked = self.fire("Elicitation", mcp_server_name=server, message=message, requested_schema=FORM)
        if answer := _answer_of(asked):
            return answer
        # Nobody is there to fill in the form.
        answer = _answer_of(self.fire("ElicitationResult", mcp_server_name=server)) or {"action": "cancel"}
        news = f'Elicitation response for server "{server}": {answer["action"]}'
        self.fire("Notification", message=news, notification_type="elicitation_response")
        return answer


def _source_of(event: str, path: str) -> Object:
    is_local = posixpath.basename(path) == "settings.local.json"
    return {"source": "local_settings"} if event == "ConfigChange" and is_local else {}


def _answer_of(verdict: Verdict) -> Object | None:
    if verdict.decision == "block":
        return {"action": "decline"}
    return verdict.specific if "action" in verdict.specific else None
