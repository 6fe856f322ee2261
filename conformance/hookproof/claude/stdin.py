"""What a step sends on stdin."""

import json
from typing import Any

from hookproof.cases.case import Step
from hookproof.cases.content import runs
from hookproof.claude.protocol.payloads import build_payload
from hookproof.engine.workspace import Workspace
from hookproof.executor.messages import Runs
from hookproof.util.errors import HookproofError


def payload_for(workspace: Workspace, step: Step) -> dict[str, Any]:
    payload = build_payload(
        step.event,
        cwd=workspace.locate(step.cwd),
        home=workspace.home,
        tool=step.tool,
        tool_input=workspace.fill(step.input),
        output=workspace.fill(step.output),
        prompt=workspace.fill(step.prompt),
        message=workspace.fill(step.message),
    )
    payload |= workspace.fill(step.fields)
    for path in step.without:
        *parents, key = path.split(".")
        holder: Any = payload
        for parent in parents:
            holder = holder.get(parent) if isinstance(holder, dict) else None
        if isinstance(holder, dict):
            holder.pop(key, None)
    return payload


def encode(payload: dict[str, Any]) -> str:
    return json.dumps(payload, ensure_ascii=False, separators=(",", ":"), default=str) + "\n"


def stdin_for(workspace: Workspace, step: Step) -> Runs:
    if step.stdin is not None:
        return [(workspace.expand(text), times) for text, times in runs(step.stdin)]
    line = encode(payload_for(workspace, step))
    if step.pad_to is None:
        return [(line, 1)]
    # The padding comes first, so that a hook which reads only the start misses the real fields.
    head, tail = '{"padding":"', f'",{line[1:]}'
    missing = step.pad_to - len((head + tail).encode())
    if missing < 0:
        raise HookproofError(f"pad_to = {step.pad_to} is less than the payload itself")
    return [(head, 1), ("x", missing), (tail, 1)]
