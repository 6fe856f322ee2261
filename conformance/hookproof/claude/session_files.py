"""The set-up that a step's `session` asks for, which the simulator and the real CLI share."""

import copy
import json
import re
import shlex
from functools import partial
from pathlib import Path
from typing import Any

from hookproof.cases.case import Call, Case, Step
from hookproof.cases.content import File, Fixture
from hookproof.cases.session import Place, Scripted
from hookproof.claude.protocol.events import AFTER_A_TOOL, AGENT_ID
from hookproof.claude.protocol.launch import WITH_AN_ENV_FILE
from hookproof.claude.protocol.payloads import SESSION_ID
from hookproof.claude.protocol.session_places import Places, whole_set
from hookproof.engine.workspace import Workspace
from hookproof.executor import gitfiles, tree
from hookproof.executor.claude import mcp_stub
from hookproof.util.errors import HookproofError

FOLDER = "<outside>/session"
MANAGED = f"{FOLDER}/managed"  # stands for /etc/claude-code
MCP_CONFIG = f"{FOLDER}/mcp.json"
MOCK = "<http>"  # the address of the loopback mock; an http handler's name is the rest of its URL
NOWHERE = "http://mock.invalid"  # what the simulator, which sends nothing, has for MOCK
SUBAGENT_PROMPT = "Do the delegated work."
_LONGEST_FOLDER_NAME = 200
_PLUGIN = f"{FOLDER}/plugin"
_FILES: dict[Place, str] = {
    "managed": f"{MANAGED}/managed-settings.json",
    "user": "<home>/.claude/settings.json",
    "project": ".claude/settings.json",
    "local": ".claude/settings.local.json",
    "plugin": f"{_PLUGIN}/hooks/hooks.json",
}


def set_up(workspace: Workspace, step: Step) -> None:
    """Write the session's files. They do not count as changes."""
    if files := files_of(step):
        workspace.write(files)
        workspace.mark()


def session_id(workspace: Workspace) -> str:
    """A project's hooks get a new one each time, since they keep state under it that outlives a workspace."""
    return workspace.aliases.get("<session>", SESSION_ID)


def folder_name(start: str) -> str:
    """Of the transcripts of sessions that start there. Claude Code adds a hash to one that it had to cut."""
    return re.sub("[^A-Za-z0-9]", "-", start)[:_LONGEST_FOLDER_NAME]


def transcript_path(workspace: Workspace, step: Step) -> str:
    """From now on, neither it nor those of its subagents count as changes."""
    folder = f"{workspace.home}/.claude/projects/{folder_name(workspace.locate(step.session.start_in))}"
    workspace.names["<home>/.claude/projects/project"] = folder  # in output, as the name differs each run
    workspace.host_files.add(f"{folder}/{session_id(workspace)}")
    return f"{folder}/{session_id(workspace)}.jsonl"


def subagent_transcript_path(workspace: Workspace, step: Step) -> str:
    return f"{transcript_path(workspace, step).removesuffix('.jsonl')}/subagents/agent-{AGENT_ID}.jsonl"


def env_files(workspace: Workspace) -> str:
    """The folder below which each handler has its own CLAUDE_ENV_FILE."""
    return f"{workspace.home}/.claude/session-env"


def env_file(workspace: Workspace, event: str, number: int = 0) -> str:
    """For the event's handler with this number. Empty if Claude Code gives it none."""
    if event not in WITH_AN_ENV_FILE:
        return ""
    folder = f"{env_files(workspace)}/{session_id(workspace)}"
    workspace.write({folder: File(kind="folder")})
    workspace.host_files.add(folder)
    return f"{folder}/{event.lower()}-hook-{number}.sh"


def written_to_env_files(workspace: Workspace, step: Step) -> str:
    if step.event not in WITH_AN_ENV_FILE:
        return ""
    return workspace.scrub(workspace.executor.call(tree.read_all, env_files(workspace)))


def files_of(step: Step) -> dict[str, Fixture]:
    session = step.session
    files: dict[str, Fixture] = {}
    documents = {layer: copy.deepcopy(keys) for layer, keys in session.settings.items()}
    for name, hook in session.hooks.items():
        group: dict[str, Any] = {} if hook.matcher is None else {"matcher": hook.matcher}
        group["hooks"] = [_handler(name, hook, files)]
        events = documents.setdefault(hook.layer, {}).setdefault("hooks", {})
        groups = events.setdefault(hook.event or step.event, []) if isinstance(events, dict) else None
        if not isinstance(groups, list):
            raise HookproofError(
                f"session.settings.{hook.layer}.hooks leaves no place for session.hooks.{name}"
            )
        groups.append(group)
    files |= {_FILES[layer]: json.dumps(document, default=str) for layer, document in documents.items()}
    if "plugin" in documents:
        files[f"{_PLUGIN}/.claude-plugin/plugin.json"] = '{"name": "staged"}'
    if session.mcp:
        files[f"{FOLDER}/mcp.py"] = Path(mcp_stub.__file__).read_text()
        server = {"command": "python3", "args": ["-IS", f"{FOLDER}/mcp.py"], "alwaysLoad": True}
        files[MCP_CONFIG] = json.dumps({"mcpServers": dict.fromkeys(session.mcp, server)})
    return files


def _handler(name: str, hook: Scripted, files: dict[str, Fixture]) -> dict[str, Any]:
    handler: dict[str, Any] = {"type": "command", **hook.keys}
    if hook.status is not None:
        handler = {"type": "http", "url": f"{MOCK}/{name}", **hook.keys}
    elif hook.command is not None:
        handler["command"] = hook.command
    elif handler["type"] in ("command", False):
        # printf is built into the shell, so the handler is a single process.
        script = [f"printf %s {shlex.quote(_text(hook.stdout))}", f"printf %s {shlex.quote(hook.stderr)} >&2"]
        files[f"{FOLDER}/{name}.sh"] = "\n".join([*script, f"exit {hook.exit}\n"])
        handler.setdefault("command", f". '{FOLDER}/{name}.sh'")
    return {key: value for key, value in handler.items() if (key, value) != ("type", False)}


def _text(output: str | dict[str, Any]) -> str:
    return output if isinstance(output, str) else json.dumps(output, default=str)


def without_the_real_cli(case: Case) -> str | None:
    """Why any other driver has to skip the case."""
    return "needs --claude" if "claude" in case.needs else None


def layers(step: Step) -> set[Place]:
    return {*step.session.settings, *(hook.layer for hook in step.session.hooks.values())}


def names_in(workspace: Workspace, folder: str) -> list[str]:
    return workspace.executor.call(tree.names_in, workspace.locate(folder))


def places(workspace: Workspace, step: Step) -> Places:
    """Where the step's session finds the user's settings and plugins, and managed policy."""
    root = workspace.locate(step.session.start_in)
    checkout = workspace.executor.call(gitfiles.main_checkout, root, workspace.home)
    return whole_set(
        partial(names_in, workspace), workspace.env(step, {}), root, checkout=checkout, managed=MANAGED
    )


def plugin_folders(workspace: Workspace, step: Step) -> list[str]:
    staged = [_PLUGIN] if "plugin" in layers(step) else []
    return [workspace.locate(folder) for folder in [*step.session.plugins, *staged]]


def http_replies(step: Step) -> dict[str, tuple[int, str]]:
    """The status and body with which the mock answers, by the last part of the URL."""
    hooks = step.session.hooks.items()
    return {name: (hook.status, _text(hook.stdout)) for name, hook in hooks if hook.status is not None}


def tool_calls(step: Step) -> list[Call]:
    """What the model asks for, one call for each request. The step's own call is the last."""
    return [*step.before, *([Call(tool=step.tool, input=step.input)] if step.tool else [])]


def agent_call(agent_type: str) -> Call:
    """The call that starts a subagent."""
    task = {"description": "work", "prompt": SUBAGENT_PROMPT, "subagent_type": agent_type}
    return Call(tool="Agent", input=task | {"run_in_background": False})


def carries_out(step: Step) -> bool:
    """Whether a shipped step lets its own tool call run."""
    return step.execute or step.event in AFTER_A_TOOL


def pre_allowed(step: Step) -> list[str]:
    """The permission rules that a shipped step starts with."""
    if step.session.allow is not None:
        return step.session.allow
    return sorted({call.tool for call in (tool_calls(step) if carries_out(step) else step.before)})
