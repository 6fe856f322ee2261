"""What a step sends on stdin."""

import json
from typing import Any

from hookproof.box import Box
from hookproof.cases.case import Step
from hookproof.cases.content import runs
from hookproof.errors import HookproofError
from hookproof.executor.messages import Runs
from hookproof.host.payloads import build_payload


def payload_for(box: Box, step: Step) -> dict[str, Any]:
    payload = build_payload(
        step.event,
        cwd=box.locate(step.cwd),
        home=box.home,
        tool=step.tool,
        tool_input=box.fill(step.input),
        prompt=box.fill(step.prompt),
        message=box.fill(step.message),
    )
    payload |= box.fill(step.fields)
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


def stdin_for(box: Box, step: Step) -> Runs:
    if step.stdin is not None:
        return [(box.expand(text), times) for text, times in runs(step.stdin)]
    line = encode(payload_for(box, step))
    if step.pad_to is None:
        return [(line, 1)]
    # The padding comes first, so that a hook which reads only the start misses the real fields.
    head, tail = '{"padding":"', f'",{line[1:]}'
    missing = step.pad_to - len((head + tail).encode())
    if missing < 0:
        raise HookproofError(f"pad_to = {step.pad_to} is less than the payload itself")
    return [(head, 1), ("x", missing), (tail, 1)]
