"""Put a run of the real CLI in our terms. The simulator names outcomes, and Claude Code has the last word."""

import re
from collections.abc import Sequence
from typing import Literal

from msgspec.structs import replace

from hookproof.cases.case import Step
from hookproof.claude.protocol.handlers import Handler
from hookproof.claude.protocol.outcome import combine, interpret
from hookproof.claude.real.reading import Reading
from hookproof.claude.simulator.firing import Firing, Ran
from hookproof.engine.observation import HandlerRun, Observation
from hookproof.executor.claude.playing import SERVER

# What an http handler can connect to, besides our mock.
Reach = Literal["nothing", "loopback", "everything"]
_ASK_A_MODEL = ("prompt", "agent")  # the script answers these, and the CLI does not report on them
_LOOPBACK = re.compile(r"https?://(127(\.\d+){3}|localhost|\[::1\])(:|/|$)", re.IGNORECASE)


def observation(
    reading: Reading,
    step: Step,
    matched: list[Handler],
    reach: Reach = "nothing",
    functions: Sequence[Handler] = (),
) -> Observation:
    """`matched` are the handlers that should have run. If Claude Code ran more or fewer, they go unnamed."""
    not_run = [one for one in matched if one.type in _ASK_A_MODEL]
    reported = [one for one in matched if one.type not in _ASK_A_MODEL]
    reported.sort(key=lambda one: (one.layer != "managed", one.type != "command"))  # as they start
    if reading.recording["payload"] is None and reading.was_stopped_early:
        reported = [one for one in reported if one.layer == "managed"]
    if len(reported) != len(reading.responses):
        reported = [Handler(step.event, {})] * len(reading.responses)
    ran = []
    for handler, response in zip(reported, reading.responses, strict=True):
        if _is_cut_off(handler, reading.clean(handler.name), step, reach):
            not_run.append(handler)
        else:
            process = reading.process(response)
            verdict = interpret(step.event, process, handler)
            run = HandlerRun.of(reading.clean(handler.name), [], process, verdict.state)
            ran.append(Ran(handler, run, verdict))
    called = list(reading.testimony.runs([one for one in functions if one.event == step.event]))
    ran += called
    # What a function hook says on `tool.check` is the last word.
    last_words = [
        one for one in called if one.handler.keys["on"] == "tool.check" and one.verdict.decision != "none"
    ]
    verdict = combine(step.event, [one.verdict for one in last_words[:1] or ran])
    seen = Firing({}, ran, not_run, [], verdict, []).observation()
    if functions:
        errors = {one.name: reading.testimony.load_error(one) for one in functions}
        seen.facts["not_loaded"] = {name: error for name, error in errors.items() if error}
    return replace(
        seen if not_run or called else _as_the_host_showed(seen, reading, step),
        tool_ran=reading.tool_ran,
        facts=seen.facts | reading.facts,
        host_refusals=reading.refusals,
        strays=reading.recording["strays"],
    )


def _as_the_host_showed(seen: Observation, reading: Reading, step: Step) -> Observation:
    blocked, decision = reading.blocked, seen.decision
    if blocked is not None and blocked != (decision == "block"):
        decision = "block" if blocked else "none"
    # Claude Code sends the hooks' refusal or ours, whichever ends last. Their reports are alike either way.
    is_refused = step.event == "PreToolUse" and decision == seen.decision == "block"
    return replace(
        seen,
        decision=decision,
        model_sees=seen.model_sees if is_refused else reading.hook_words_for_the_model(seen.model_sees),
        user_sees=reading.user_sees,
    )


def _is_cut_off(handler: Handler, url: str, step: Step, reach: Reach) -> bool:
    """Whether we kept the handler from its server, so that its failure says nothing about it."""
    if handler.type == "mcp_tool":
        return not step.session.mcp
    if handler.type != "http" or reach == "everything" or url.startswith(SERVER):
        return False
    return reach == "nothing" or not _LOOPBACK.match(url)
