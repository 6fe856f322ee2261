"""Turn a step into the script of one run of the real CLI."""

import json
import re
import shlex
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from hookproof.cases.case import Call, Step
from hookproof.claude import session_files
from hookproof.claude.protocol.events import AFTER_A_TOOL
from hookproof.claude.protocol.payloads import SESSION_ID, TOOL_USE_ID
from hookproof.claude.real import witness
from hookproof.claude.real.binary import ClaudeBinary
from hookproof.claude.real.file_tools import target
from hookproof.engine.workspace import Workspace
from hookproof.executor.claude import mcp_stub
from hookproof.executor.claude.playing import SERVER, Cue, Script
from hookproof.executor.messages import Launch

TOOL_EVENTS = ("PreToolUse", "PermissionRequest", "PermissionDenied", *AFTER_A_TOOL)
AT_THE_START = ("SessionStart", "Setup")
OF_A_SUBAGENT = ("SubagentStart", "SubagentStop")
FILE_TOOLS = ("Read", "Write", "Edit", "NotebookEdit")
MCP_TOOL = re.compile(r"mcp__([\w-]+?)__([\w-]+)", re.ASCII)

_OFFLINE = {
    "ANTHROPIC_API_KEY": "dummy",
    "ANTHROPIC_BASE_URL": SERVER,
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "DISABLE_AUTOUPDATER": "1",
}
_PROXIES = [
    name for scheme in ("http", "https", "all") for name in (f"{scheme}_proxy", f"{scheme.upper()}_PROXY")
]
# For settings that we did not write.
_SEALED = {
    **_OFFLINE,
    **dict.fromkeys(("no_proxy", "NO_PROXY"), "127.0.0.1,localhost,::1"),
    "CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST": "1",  # settings cannot choose a provider, an endpoint or a key
    "CLAUDE_CODE_ENABLE_TELEMETRY": "0",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",  # its folder can be anywhere
    "GIT_ALLOW_PROTOCOL": "file",  # plugin marketplaces are cloned, and ssh knows no proxy
}
_SEALED_SETTINGS = {"apiKeyHelper": "", "disableSkillShellExecution": True}
_STEERS_THE_CLI = re.compile(r"ANTHROPIC_|OTEL_|CLAUDE_CODE_USE_|CLAUDE_CONFIG_DIR$")


class ScriptDraft:
    """A script in the making. As it starts out, the CLI runs as it would for anybody, and so do the calls."""

    def __init__(self, binary: ClaudeBinary, workspace: Workspace, step: Step) -> None:
        if step.event in OF_A_SUBAGENT and not step.session.subagent:
            step = replace(step, session=replace(step.session, subagent="general-purpose"))
        self.binary, self.workspace, self.step = binary, workspace, step
        self.calls = [Call(call.tool, workspace.fill(call.input)) for call in session_files.tool_calls(step)]
        self.flags: list[str] = []
        self.settings: dict[str, Any] = {}  # the layer above the project's
        self.env = workspace.env(step, {}) | _OFFLINE
        self.guarded = self.retry_stop = self.has_moved = self.has_function_hooks = False
        self.gate: str | None = None
        self.permitted: list[Call] = []

    def pre_allow(self, rules: list[str]) -> None:
        self.flags += [f"--allowedTools={rule}" for rule in rules]

    def seal(self, by_proxy: bool) -> None:
        """Keep the CLI on the scripted model, whatever the project and the case say.

        `by_proxy` sends whatever is not for this machine to our proxy, which refuses it.
        """
        sealed = _SEALED | dict.fromkeys(_PROXIES, SERVER if by_proxy else "")
        for name in filter(_STEERS_THE_CLI.match, self.step.env):
            self.env.pop(name, None)
        self.env |= sealed
        self.settings |= {"env": sealed, **_SEALED_SETTINGS}
        self.flags.append("--strict-mcp-config")

    def stub_servers(self) -> None:
        """Let every MCP tool that is called exist, and do nothing."""
        named = [found.groups() for call in self.calls if (found := MCP_TOOL.fullmatch(call.tool))]
        for server in sorted({server for server, _ in named} - set(self.step.session.mcp)):
            tools = [tool for owner, tool in named if owner == server]
            arguments = ["-ISc", Path(mcp_stub.__file__).read_text(), *tools]
            stub = {"command": "python3", "args": arguments, "alwaysLoad": True}
            self.flags.append(f"--mcp-config={json.dumps({'mcpServers': {server: stub}})}")

    def guard(self) -> None:
        """Refuse every call but those that lead up to the event, which must be harmless."""
        self.guarded = True
        # This keeps SessionStart hooks from running. To undo it is to overrule any file that says the same.
        folders = {"<home>", "<root>", self.step.session.start_in}
        texts = (
            self.workspace.read(f"{folder}/.claude/settings{kind}.json") or ""
            for folder in folders
            for kind in ("", ".local")
        )
        # It would also keep function hooks from loading.
        may_start_disabled = self.cue != "start" and not self.has_function_hooks
        if may_start_disabled and not any("disableAllHooks" in text for text in texts):
            self.settings["disableAllHooks"] = True
        # Should a callback ever fail, this rule beats every allow, and the question comes to us.
        self.settings["permissions"] = {"ask": sorted({"Bash", *(call.tool for call in self.calls)})}
        self.flags.append("--permission-prompt-tool=stdio")
        self.permitted = self.calls[:-1] if self.cue == "call" else list(self.calls)

    def read_first(self) -> None:
        """Claude Code lets the model change only a file that it has read."""
        workspace, path = self.workspace, target(self.workspace, self.step)
        if path and workspace.holds(path) and workspace.read(path) is not None:
            self._lead_in(len(self.calls) - 1, Call("Read", {"file_path": path}))

    def move(self) -> None:
        """Have the model `cd` to the step's working directory."""
        folder = self.workspace.locate(self.step.cwd)
        if folder not in (self.workspace.root, self.workspace.locate(self.step.session.start_in)):
            self.has_moved = True
            self._lead_in(0, Call("Bash", {"command": f"cd {shlex.quote(folder)}"}))
            if not folder.startswith(f"{self.workspace.root}/"):
                self.flags.append(f"--add-dir={folder}")
            if not self.guarded:
                self.pre_allow(["Bash(cd *)"])

    def _lead_in(self, place: int, call: Call) -> None:
        self.calls.insert(place, call)
        self.permitted.append(call)

    @property
    def cue(self) -> Cue:
        event = self.step.event
        if event in TOOL_EVENTS and self.step.tool:
            return "permission" if self.guarded and event in AFTER_A_TOOL else "call"
        if self.step.session.then or (self.guarded and event.startswith("UserPrompt")):
            return "message"
        cues: dict[str, Cue] = {"Stop": "answer", "SubagentStop": "answer", "SubagentStart": "permission"}
        return cues.get(event, "start") if self.guarded else "start"

    def script(self, timeout: float) -> Script:
        workspace, step, session = self.workspace, self.step, self.step.session
        starter = [session_files.agent_call(session.subagent)] if session.subagent else []
        calls = [*starter, *self.calls]
        ids = [f"toolu_before_{number}" for number in range(1, len(calls))]
        if calls:
            ids.append(TOOL_USE_ID)
        harmless = {id(call) for call in (*starter, *self.permitted)}
        permitted = [name for name, call in zip(ids, calls, strict=True) if id(call) in harmless]
        # What leads up to a prompt takes a turn of its own.
        opening = ["go"] if self.guarded and self.cue == "message" and calls and not session.then else []
        first_flags = []
        if self.has_function_hooks:
            first_flags = witness.install(workspace, permitted if self.guarded else None)
        return Script(
            launch=Launch(
                argv=self._argv(calls, first_flags),
                cwd=workspace.locate(session.start_in),
                env=self.env,
                timeout=timeout,
                umask=int(step.umask, 8),
                find_strays=any(expect.strays is not None for expect in step.expect),
            ),
            shell=workspace.setup["shell"],
            base=workspace.base,
            session_id=SESSION_ID,
            templates=[
                workspace.locate(name)
                for name, text in {**step.files, **session_files.files_of(step)}.items()
                if SERVER in str(text)
            ],
            replies=session_files.http_replies(step),
            messages=workspace.fill([*opening, step.prompt or "go", *session.then]),
            calls=[
                {"type": "tool_use", "id": name, "name": call.tool, "input": call.input}
                for name, call in zip(ids, calls, strict=True)
            ],
            subagent_prompt=session_files.SUBAGENT_PROMPT if starter else None,
            answer=workspace.fill(step.message or "Done."),
            api_error=session.api_error,
            event=step.event,
            cue=self.cue,
            permitted=permitted if self.guarded else None,
            starts_disabled="disableAllHooks" in self.settings,
            retry_stop=self.retry_stop,
            gate=self.gate,
        )

    def _argv(self, calls: list[Call], first_flags: list[str]) -> list[str]:
        workspace, step = self.workspace, self.step
        # Naming the tools brings in those that are off or deferred by default.
        tools = {"Bash", *FILE_TOOLS, *(call.tool for call in calls if not MCP_TOOL.fullmatch(call.tool))}
        return [
            workspace.executor.path(self.binary.path),
            *first_flags,
            "--print",
            "--verbose",
            "--input-format=stream-json",
            "--output-format=stream-json",
            "--include-hook-events",
            f"--session-id={SESSION_ID}",
            f"--permission-mode={step.session.mode}",
            f"--tools={','.join(sorted(tools))}",
            *(["--init"] if step.event == "Setup" else []),
            *(f"--plugin-dir={folder}" for folder in session_files.plugin_folders(workspace, step)),
            *([f"--mcp-config={workspace.locate(session_files.MCP_CONFIG)}"] if step.session.mcp else []),
            *([f"--settings={json.dumps(self.settings)}"] if self.settings else []),
            *self.flags,
        ]
