"""Say what a step sends, for the report of a failure."""

import json

import msgspec

from hookproof.cases.case import Step
from hookproof.util.text import clip, printable

_LONGEST_LINE = 300
# What else of a step changes the event, or how the hook is started.
_BESIDES = ("prompt", "message", "output", "fields", "without", "stdin", "pad_to", "cwd", "env", "args")
_USUAL = Step()


def what_is_sent(step: Step) -> str:
    lines = [f"{step.event} {step.tool} {_as_json(step.input)}" if step.tool else step.event]
    if step.stdin is not None:  # it takes the event's place
        lines = []
    for key in _BESIDES:
        if getattr(step, key) != getattr(_USUAL, key):
            lines.append(f"{key} {_as_json(getattr(step, key))}")
    return printable("\n".join(clip(line, _LONGEST_LINE) for line in lines))


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=msgspec.to_builtins)
