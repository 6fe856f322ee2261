"""Read a command handler, and judge the facts."""

import os
from collections.abc import Iterator
from pathlib import Path

from hookproof.check import answers, control, inputs
from hookproof.check.configuration import reaching_tools, rewrite
from hookproof.check.findings import Edit, Finding, Severity
from hookproof.check.outcomes import outcome_of
from hookproof.check.reading.facts import Fault, Place
from hookproof.check.reading.flow import Scene
from hookproof.check.reading.handler import read_handler
from hookproof.check.reading.machine import ANY_PROJECT
from hookproof.check.reading.values import Value
from hookproof.claude.protocol.events import event_named
from hookproof.claude.protocol.handlers import Handler
from hookproof.claude.protocol.launch import environment, handler_argv

_BEFORE_ANY_CD = ("SessionStart", "Setup", "InstructionsLoaded")
_ABOUT_STREAMS_AND_EXITS = ("stdin-read-twice", "block-swallowed")


def examine(handler: Handler, root: Path, settings_env: dict[str, str]) -> tuple[list[Path], list[Finding]]:
    """The handler's scripts, and its faults. `root` is its project or plugin."""
    given = environment(handler, str(root), str(Path.home()), f"{ANY_PROJECT}/env")
    if handler.plugin or handler.layer == "user":  # it runs in projects that we cannot see
        given["CLAUDE_PROJECT_DIR"] = ANY_PROJECT
    argv = handler_argv(handler, given)
    if argv is None or argv[0] == "pwsh":
        return [], []
    variables: dict[str, Value] = {**settings_env, **given, "HOME": str(Path.home()), "PWD": "."}
    wanders = handler.event not in _BEFORE_ANY_CD
    scene = Scene(handler.event, reaching_tools(handler), root, variables, bool(handler.plugin), wanders)
    place = Place(Path(handler.file), handler.source.line((*handler.path, "command")))
    facts = read_handler(argv, scene, place, is_exec_form=handler.args is not None)
    faults = [*facts.faults, *inputs.faults(handler, scene, facts, place)]
    if facts.diverted:  # only a launch can tell
        faults = [fault for fault in faults if fault.rule not in _ABOUT_STREAMS_AND_EXITS]
    else:
        event = event_named(handler.event)
        outcomes = [outcome_of(event, ending) for ending in facts.endings]
        faults += [*answers.faults(event, facts, outcomes), *control.faults(handler, facts, outcomes, place)]
    return list(facts.scripts), list(_findings(handler, faults, place))


def _findings(handler: Handler, faults: list[Fault], origin: Place) -> Iterator[Finding]:
    seen = set()
    for fault in sorted(faults, key=lambda fault: not fault.certain):
        if (fault.rule, fault.place) not in seen:
            seen.add((fault.rule, fault.place))
            severity: Severity = "error" if fault.certain else "warning"
            message = (
                fault.cause if fault.cause.endswith(".") else f"{fault.cause}. {_effect(handler, fault)}"
            )
            edit = _edit(handler, fault) if fault.place == origin or not fault.swap else None
            file = os.fspath(fault.place.file)
            yield Finding(fault.rule, severity, file, fault.place.line, message.strip(), fault.advice, edit)


def _effect(handler: Handler, fault: Fault) -> str:
    event = event_named(handler.event)
    if not fault.certain:
        return ""
    if event.blocking and (fault.exit_code == 2 or (fault.exit_code and handler.blocks_on_failure)):
        return f"The hook then fails with exit {fault.exit_code}, and the host {event.blocking}."
    if event.name == "PreToolUse":
        return "The hook is then off, and the call goes ahead."
    return "The hook then does not do its job."


def _edit(handler: Handler, fault: Fault) -> Edit | None:
    if fault.rule in ("not-executable", "line-endings"):
        return Edit("chmod" if fault.rule == "not-executable" else "unix")
    if not fault.swap or not fault.certain:
        return None
    old, new = fault.swap
    if handler.args is not None:
        paths = [("command",), *(("args", index) for index in range(len(handler.args)))]
        for path, word in zip(paths, [handler.command, *handler.args], strict=True):
            if word == old:
                return rewrite(handler.source, (*handler.path, *path), new)
        return None
    words, new = handler.command.split(" "), new if '"' in new else f'"{new}"'
    if words.count(old) != 1 or any(quote in " ".join(words[: words.index(old)]) for quote in "\"'"):
        return None  # inside other quotes, the swap would not be mechanical
    words[words.index(old)] = new
    return rewrite(handler.source, (*handler.path, "command"), " ".join(words))
