"""Whether Claude Code takes a handler's new input for a tool, or its new result."""

import re
from typing import Any

from hookproof.claude.protocol.schema import Object, Schema, faults, kind_of, spell
from hookproof.claude.protocol.tools import tool_named

_NUMBER = re.compile(r"\d+(\.\d+)?")
_LINES: Schema = dict.fromkeys(("numLines!", "startLine!", "totalLines!"), float)
# What a result must hold, for the tools where that was measured.
_RESULTS: dict[str, Schema] = {
    "Bash": {"stdout!": str, "stderr!": str, "interrupted!": bool},
    "Read": {"type!": str, "file!": {"filePath!": str, "content!": str, **_LINES}},
}


def input_fault(tool: str, updated: Object) -> str | None:
    """Why the call fails with this `updatedInput`, which takes the place of its whole input."""
    known = tool_named(tool)
    for key, example in known.example.items():
        if key not in updated:
            return f"it has no `{key}`"
        if kind_of(updated[key]) != kind_of(example):
            return f"its `{key}` is {kind_of(updated[key])}"
    if nulls := [key for key in known.optional if key in updated and updated[key] is None]:
        return f"its `{nulls[0]}` is null"
    if "timeout" in known.optional and not _NUMBER.fullmatch(str(updated.get("timeout", 0))):
        return "its `timeout` is no number"
    return None


def new_result(tool: str, specific: Object) -> Any:
    """What a PostToolUse handler has put in the place of the tool's result, if Claude Code takes it."""
    new = specific.get("updatedToolOutput")
    if tool.startswith("mcp__"):
        return specific.get("updatedMCPToolOutput", new)
    return None if result_fault(tool, specific) else new


def result_fault(tool: str, specific: Object) -> str | None:
    """Why the model gets the tool's own result, although the handler has given another."""
    if tool.startswith("mcp__"):
        return None
    if "updatedToolOutput" not in specific:
        return "`updatedMCPToolOutput` is only for MCP tools" if "updatedMCPToolOutput" in specific else None
    found = faults(specific["updatedToolOutput"], _RESULTS.get(tool, {}), ("updatedToolOutput",))
    return next((f"{spell(path)}: {cause}" for path, cause in found), None)
