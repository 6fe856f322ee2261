"""Which steps the real Claude Code can produce, and which it may."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from hookproof.cases.case import Step
from hookproof.claude.protocol.events import AFTER_A_TOOL
from hookproof.claude.protocol.schema import Object
from hookproof.claude.protocol.tools import TOOLS
from hookproof.claude.real.scripting import AT_THE_START, FILE_TOOLS, MCP_TOOL, OF_A_SUBAGENT, TOOL_EVENTS
from hookproof.executor.claude.playing import Recording
from hookproof.util.errors import ONLY_IN_CONTAINERS

_TOOL_NAME = re.compile(rf"[A-Z]\w*|{MCP_TOOL.pattern}", re.ASCII)
_INPUT = "tool_input."
NOT_RUN = "the real Claude Code would have to carry out {}, which needs --execute and --containers"
# In a run that carries out nothing, these are the events that fire and whose handlers the CLI reports.
_GUARDED_EVENTS = (
    *AT_THE_START,
    *AFTER_A_TOOL,
    "UserPromptSubmit",
    "PreToolUse",
    "Stop",
    *OF_A_SUBAGENT,
)


def impossible(step: Step) -> Iterator[str]:
    """What the step asks for that Claude Code never does."""
    fields = [name for name, value in step.fields.items() if not _is_natural(step, name, value)]
    left_out = [path for path in step.without if not path.startswith(_INPUT)]
    gives_results = any(call.output or call.is_error for call in step.before)
    asked = {
        "send bytes of the case's own choosing as an event": step.stdin is not None,
        f"leave {', '.join(left_out)} out of an event": left_out,
        f"be made to send the case's {', '.join(fields)}": fields,
        "be given a transcript": step.transcript is not None,
        "be told what a tool prints": step.output or gives_results,
        "pad an event with an unknown field": step.pad_to is not None,
        "hold a hook's stdin open": step.hold_stdin,
        "limit the size of a hook's files": step.max_file_size is not None,
        "send many events at the same moment": step.copies > 1,
        "report a hook's memory": any(expect.memory_mib is not None for expect in step.expect),
        "unset or change CLAUDE_PROJECT_DIR": step.env.get("CLAUDE_PROJECT_DIR", "<root>") != "<root>",
        f"call a tool named {step.tool}": step.tool and not _TOOL_NAME.fullmatch(step.tool),
        "be given another HOME or TMPDIR": step.env.keys() & {"HOME", "TMPDIR"},
        f"send {step.event} without a tool": step.event in TOOL_EVENTS and not step.tool,
        f"change directory before {step.event}": step.event in (*AT_THE_START, *OF_A_SUBAGENT)
        and step.cwd not in ("<root>", step.session.start_in),
    }
    return (f"the real Claude Code cannot {what}" for what, wanted in asked.items() if wanted)


def _is_natural(step: Step, name: str, value: object) -> bool:
    return (name, value) in (("cwd", step.cwd), ("hook_event_name", step.event)) or (
        (step.event, name) == ("Stop", "stop_hook_active") and isinstance(value, bool)
    )


def trimmed(step: Step) -> Step:
    """The step, less the members of its input that it wants left out."""
    return replace(
        step, input={key: step.input[key] for key in step.input if _INPUT + key not in step.without}
    )


def altered(step: Step, given: Object, wanted: dict[str, str], recording: Recording) -> Iterator[str]:
    """How the call that the hook got, or the file that it left, is not the case's."""
    sent = (recording["payload"] or {}).get("tool_input", given)
    for key in sorted(given.keys() | sent.keys()):
        if _INPUT + key in step.without:
            yield f"the real Claude Code cannot leave {_INPUT}{key} out of an event"
        elif key in given and given[key] != sent.get(key):
            yield f"the real Claude Code rewrites this {key} before a hook sees it"
    for trait in wanted:
        if recording["left"].get(trait) != wanted[trait]:
            yield f"the real Claude Code's {step.tool} does not keep the file's {trait}"


def unsafe(step: Step) -> Iterator[str]:
    """Why the step's event is out of reach while nothing but file tools in the workspace may run."""
    if step.event == "PermissionRequest":
        yield NOT_RUN.format("any call that a PermissionRequest hook allows")
    elif step.event not in _GUARDED_EVENTS:
        yield f"the real Claude Code does not report on {step.event} hooks in a run that carries out nothing"
    elif step.tool and step.event != "PreToolUse" and not _is_harmless(step.tool):
        is_known = step.tool in TOOLS
        yield (
            NOT_RUN.format(f"a {step.tool} call")
            if is_known
            else f"the real Claude Code has no {step.tool} tool"
        )


def commands(step: Step, is_guarded: bool) -> Iterator[str]:
    """Why the step needs a container, if we did not write it: a call that is carried out may run anything."""
    tools = [call.tool for call in step.before]
    if step.tool and not (is_guarded and step.event == "PreToolUse"):
        tools.append(step.tool)
    messages = [step.prompt or "", *step.session.then]
    if not all(map(_is_harmless, tools)) or any(message.startswith(("/", "!")) for message in messages):
        yield ONLY_IN_CONTAINERS


def _is_harmless(tool: str) -> bool:
    """An MCP tool is played by a stub. A file tool's path is checked when Claude Code is about to use it."""
    return tool in FILE_TOOLS or bool(MCP_TOOL.fullmatch(tool))
