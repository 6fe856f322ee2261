"""The one text that an event is about."""

from typing import Any

from hookproof.cases.case import Step
from hookproof.claude.protocol.tools import tool_named

_TEXT_KEYS = ("command", "content", "new_string", "new_source", "url", "query", "prompt", "pattern", "plan")


def main_text(step: Step) -> str:
    """Its path, or else its command, address or prompt."""
    key = tool_named(step.tool or "").path_field or text_key(step.input)
    return str(step.input.get(key or "", step.prompt or ""))


def text_key(tool_input: dict[str, Any]) -> str | None:
    """The field that holds free text."""
    return next((key for key in _TEXT_KEYS if key in tool_input), None)
