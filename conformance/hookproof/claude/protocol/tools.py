"""The built-in tools: their input as hooks get it, and their response."""

import posixpath
from typing import Any

from msgspec import Struct

from hookproof.claude.protocol.events import AGENT_ID
from hookproof.claude.protocol.schema import Object


class Tool(Struct, frozen=True):
    name: str
    example: Object = {}  # a harmless input with every required field
    optional: tuple[str, ...] = ()
    path_field: str | None = None
    former_name: str | None = None  # matchers still accept it

    @property
    def input_fields(self) -> frozenset[str]:
        """Empty if we do not know them."""
        return frozenset((*self.example, *self.optional))


_SHELL = ("description", "timeout", "run_in_background", "dangerouslyDisableSandbox")
_GREP = ("path", "glob", "type", "output_mode", "multiline", "head_limit", "offset", "context")
_DESCRIBED = (
    Tool("Bash", {"command": "ls"}, _SHELL),
    Tool("PowerShell", {"command": "ls"}, _SHELL),
    Tool("Read", {"file_path": "notes.txt"}, ("offset", "limit", "pages", "allow_large"), "file_path"),
    Tool("Write", {"file_path": "notes.txt", "content": "hello\n"}, (), "file_path"),
    Tool(
        "Edit",
        {"file_path": "notes.txt", "old_string": "hello", "new_string": "goodbye"},
        ("replace_all",),
        "file_path",
    ),
    Tool(
        "NotebookEdit",
        {"notebook_path": "notes.ipynb", "new_source": "print(1)"},
        ("cell_id", "cell_type", "edit_mode"),
        "notebook_path",
    ),
    Tool("Glob", {"pattern": "*.txt"}, ("path",)),
    Tool("Grep", {"pattern": "hello"}, (*_GREP, "-i", "-n", "-o", "-A", "-B", "-C")),
    Tool("WebFetch", {"url": "https://example.com/", "prompt": "Summarise it"}),
    Tool("WebSearch", {"query": "hello"}, ("allowed_domains", "blocked_domains")),
    Tool(
        "Agent",
        {"description": "Look around", "prompt": "List the files"},
        ("subagent_type", "model", "effort", "run_in_background", "isolation", "name"),
        former_name="Task",
    ),
    Tool("Skill", {"skill": "review"}, ("args",)),
    Tool("AskUserQuestion", {"questions": []}, ("answers",)),
    Tool("ExitPlanMode", {"plan": "Add tests"}, ("planFilePath", "allowedPrompts")),
    Tool("TodoWrite", {"todos": []}),
    Tool(
        "TaskCreate", {"subject": "Add tests", "description": "Cover the parser"}, ("activeForm", "metadata")
    ),
    Tool("ToolSearch", {"query": "notebook"}, ("max_results",)),
    Tool("TaskStop", former_name="KillShell"),
    Tool("TaskOutput", former_name="BashOutput"),
)
_NAMED = """Artifact CronCreate CronDelete CronList EndConversation
EnterPlanMode EnterWorktree ExitWorktree LSP ListAgents
ListMcpResourcesTool Monitor PushNotification ReadMcpResourceTool RemoteTrigger ReportFindings ScheduleWakeup
SendMessage SendUserFile ShareOnboardingGuide TaskGet TaskList TaskUpdate WaitForMcpServers Workflow"""
TOOLS = {tool.name: tool for tool in (*_DESCRIBED, *map(Tool, _NAMED.split()))}


def tool_named(name: str) -> Tool:
    return TOOLS.get(name) or Tool(name)


def absolute(path: str, cwd: str, home: str) -> str:
    """With `~` and `..` resolved, but not links."""
    if path == "~" or path.startswith("~/"):
        path = home + path[1:]
    return posixpath.normpath(posixpath.join(cwd, path))


def as_hooks_see(tool: str, given: Object, cwd: str, home: str) -> Object:
    """The model's input after Claude Code has made its path absolute and added defaults."""
    seen = dict(given)
    field = tool_named(tool).path_field
    if field and isinstance(seen.get(field), str):
        seen[field] = absolute(seen[field], cwd, home)
    if tool == "Edit":
        seen.setdefault("replace_all", False)
    return seen


def response(tool: str, given: Object, old: str | None = None, output: str = "") -> Any:
    """The `tool_response` of a call that worked. `old` is the file before it; `output`, what it printed."""
    path = given.get("file_path")
    if tool in ("Bash", "PowerShell"):
        flags = dict.fromkeys(("interrupted", "isImage", "noOutputExpected"), False)
        return {"stdout": output, "stderr": "", **flags}
    if tool == "Write":
        content = written(tool, given, old)
        wrote = {"type": "create" if old is None else "update", "filePath": path, "content": content}
        return wrote | {"structuredPatch": _patch(old, content), "originalFile": old, "userModified": False}
    if tool == "Edit":
        return {
            "filePath": path,
            "oldString": given.get("old_string"),
            "newString": given.get("new_string"),
            "originalFile": given.get("old_string") if old is None else old,
            "structuredPatch": _patch(old, written(tool, given, old)) if old else [],
            "userModified": False,
            "replaceAll": given.get("replace_all", False),
        }
    if tool == "Read":
        old = old or output
        lines = old.count("\n") + 1
        file = {
            "filePath": path,
            "content": old,
            "numLines": lines,
            "startLine": 1,
            "totalLines": lines,
        }
        return {"type": "text", "file": file}
    if tool == "NotebookEdit":
        return {"cell_type": "code", "language": "python", "edit_mode": "replace", "error": "", **given}
    if tool in ("Glob", "Grep"):
        names = output.splitlines()
        found = {"filenames": names, "numFiles": len(names)}
        if tool == "Grep":
            return {"mode": "files_with_matches", **found, "totalFiles": len(names)}
        return found | {"durationMs": 1, "truncated": False, "totalMatches": len(names)}
    blocks = [{"type": "text", "text": output}]
    if tool == "Agent":
        agent = {"agentId": AGENT_ID, "agentType": given.get("subagent_type", "general-purpose")}
        totals = {"totalDurationMs": 1000, "totalTokens": 1000, "totalToolUseCount": 0}
        return {"status": "completed", "prompt": given.get("prompt"), **agent, "content": blocks, **totals}
    # These two are as the SDK's types have them, and were not measured.
    if tool == "WebFetch":
        page = {"bytes": len(output), "code": 200, "codeText": "OK", "result": output}
        return page | {"durationMs": 1, "url": given.get("url")}
    if tool == "TodoWrite":
        return {"oldTodos": [], "newTodos": given.get("todos", [])}
    return blocks if tool.startswith("mcp__") else {}


def written(tool: str, given: Object, old: str | None) -> str:
    """The file after a Write or an Edit."""
    if tool == "Write":
        return str(given.get("content", old or ""))
    before, after = str(given.get("old_string", "")), str(given.get("new_string", ""))
    if old is None:
        return after
    if given.get("replace_all"):
        return old.replace(before, after)
    return old.replace(before, after, 1)


def _patch(old: str | None, new: str) -> list[Object]:
    if old is None:
        return []
    import difflib

    before, after = old.splitlines(), new.splitlines()
    hunks = []
    for group in difflib.SequenceMatcher(None, before, after).get_grouped_opcodes(3):
        lines = []
        for tag, start, end, new_start, new_end in group:
            lines += [(" " if tag == "equal" else "-") + line for line in before[start:end]]
            lines += [] if tag == "equal" else [f"+{line}" for line in after[new_start:new_end]]
        (_, start, _, new_start, _), (_, _, end, _, new_end) = group[0], group[-1]
        place = {"oldStart": start + 1, "oldLines": end - start, "newStart": new_start + 1}
        hunks.append(place | {"newLines": new_end - new_start, "lines": lines})
    return hunks
