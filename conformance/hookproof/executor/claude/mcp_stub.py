"""An MCP server on stdio, for cases about MCP tools, `mcp_tool` handlers and elicitation."""

from __future__ import annotations

import json
import sys
from typing import Any

TOOLS = ("echo", "fail", "elicit", *sys.argv[1:])
FORM = {"type": "object", "properties": {"name": {"type": "string"}}}


def _send(**message: Any) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def _call(tool: str, text: str) -> dict[str, Any]:
    if tool == "elicit":
        _send(id="form", method="elicitation/create", params={"message": text, "requestedSchema": FORM})
        answer = next(reply for reply in map(json.loads, sys.stdin) if reply.get("id") == "form")["result"]
        text = f"answer: {answer['action']} {(answer.get('content') or {}).get('name', '')}"
    return {"content": [{"type": "text", "text": text}], "isError": tool == "fail"}


def _answer(method: str, params: dict[str, Any]) -> dict[str, Any] | None:
    if method == "initialize":
        about = {"name": "stub", "version": "1"}
        return {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}
    if method == "tools/list":
        schema = {"type": "object", "properties": {"text": {"type": "string"}}}
        return {"tools": [{"name": name, "description": name, "inputSchema": schema} for name in TOOLS]}
    if method == "tools/call":
        return _call(params["name"], params.get("arguments", {}).get("text", ""))
    return None


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request and "method" in request:
            if result := _answer(request["method"], request.get("params", {})):
                _send(id=request["id"], result=result)
            else:
                _send(id=request["id"], error={"code": -32601, "message": "no such method"})
