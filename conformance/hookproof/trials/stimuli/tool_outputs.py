"""Calls that have printed something, for a hook that looks at a tool's result."""

import re

from msgspec.structs import replace

from hookproof.cases.case import Step
from hookproof.trials.stimuli.made_up_events import Stimuli
from hookproof.trials.stimuli.trigger_words import words_and_phrases
from hookproof.trials.target import Target

_READS_THE_RESULT = re.compile(r"(?i)tool_response|ToolOutput|error\b|fail|not found")
_MOST_WORDS = 200
_MOST_COMMANDS = 8
# What hooks hide or tidy, in case no word of their own matches their patterns. None of it is real.
_USUALLY_REWRITTEN = (
    "PASSWORD=made-up-password",
    "Authorization: Bearer made.up.token-0123456789abcdef",
    "https://user:made-up@example.com/ user@example.com 192.0.2.1 <home>/notes.txt",
    "\x1b[31mred\x1b[0m",
)
_LONG_OUTPUT = "one line of a long listing\n" * 1000  # Claude Code lets 30,000 characters through


def reads_the_result(target: Target) -> bool:
    is_after_a_tool = target.handler.event in ("PostToolUse", "PostToolUseFailure")
    return is_after_a_tool and bool(_READS_THE_RESULT.search(target.source))


def own_words(target: Target) -> str:
    return "\n".join(words_and_phrases(target)[:_MOST_WORDS])


def calls_to_try(stimuli: Stimuli, tool: str) -> list[Step]:
    """A harmless one, and for a hook that waits for a certain command, those made of its words."""
    harmless = [step for step in stimuli.harmless if step.tool == tool][:1]
    if tool != "Bash":
        return harmless
    provoking = [step for step in stimuli.provoking if step.tool == tool]
    return [*harmless, *provoking[1:-1][:_MOST_COMMANDS], *provoking[-1:]]


def calls_with_output(target: Target, stimuli: Stimuli) -> list[Step]:
    if not reads_the_result(target):
        return []
    output = own_words(target)
    if "ToolOutput" in target.source:
        output = "\n".join([output, *_USUALLY_REWRITTEN, _LONG_OUTPUT])
    calls = [step for tool in stimuli.tools for step in calls_to_try(stimuli, tool)]
    printing = [step for step in calls if step.tool not in ("Write", "Edit")]
    return [replace(step, output=output, files={}) for step in printing]
