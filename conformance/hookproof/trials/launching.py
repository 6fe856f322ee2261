"""Deliver a trial's events to its one handler. All that a trial knows of the engine is here."""

import os
import re
import shlex
from functools import cache

from msgspec.structs import replace

from hookproof.cases.case import Case, Step
from hookproof.cases.expect import Expect
from hookproof.claude.protocol.component_hooks import read_front_matter
from hookproof.claude.protocol.handlers import Handler
from hookproof.claude.protocol.settings import Config
from hookproof.claude.protocol.sources import COMPONENT_LAYERS
from hookproof.claude.simulator.simulator_driver import SimulatorDriver, verdict_of
from hookproof.engine.cell import OpenCell
from hookproof.engine.run_case import deliver
from hookproof.engine.workspace import Workspace
from hookproof.executor.messages import Entry
from hookproof.project.own_cases import planned_in
from hookproof.project.project import PLUGIN
from hookproof.trials.reaction import Attempt, Reaction
from hookproof.trials.surroundings.default_stubs import default_stubs, with_default_stubs
from hookproof.trials.target import Target
from hookproof.util.text import clip

_PATIENCE = 20.0  # seconds before a handler without a shorter time-out of its own has hung
_ASYNC_PATIENCE = 10.0
_MOST_OUTPUT = 20_000  # characters that the relations look at
_SPACED_FOLDER = "path with spaces"


def launch(cell: OpenCell, target: Target, attempt: Attempt) -> Reaction:
    """Once more, if it shows a program that should have had a stub."""
    defaults = default_stubs(target, cell.options.allow_network)
    stubs = defaults.stubs
    seen = _launch(cell, target, attempt)
    if not seen.called:  # or else the next wait may show a call too
        _long_jobs(target).update(seen.run.jobs)
    return _launch(cell, target, attempt) if defaults.learn(seen) - stubs.keys() else seen


@cache
def _long_jobs(target: Target) -> set[str]:
    """Such as a server or an installation. Waiting for one again would show no more."""
    return set()


def _launch(cell: OpenCell, target: Target, attempt: Attempt) -> Reaction:
    expect = [Expect(other_files="any")] if attempt.watched else []
    timeout = cell.options.timeout or _PATIENCE
    turns = [*attempt.by_others, *((target, step) for step in (*attempt.earlier, attempt.step))]
    steps = [replace(step, timeout=timeout, expect=expect) for _, step in turns]
    root = f"{_SPACED_FOLDER}/{target.project.name}" if attempt.spaces else None
    planned = planned_in(target.project, Case(id=target.id, steps=steps, root=root))
    with target.project.workspace(cell, planned) as workspace:
        workspace.is_traced = attempt.traced
        workspace.most_text = _MOST_OUTPUT  # a hook may install a whole environment
        workspace.long_jobs = list(_long_jobs(target))
        # Each launch has another, and hooks name files after it.
        workspace.names["<session>"] = workspace.aliases["<session>"]
        targets = [receiver for receiver, _ in turns]
        for receiver in dict.fromkeys(targets):
            _mend_files(workspace, receiver)
        *earlier, last = [
            _react(receiver, workspace, with_default_stubs(step, receiver, cell, workspace))
            for receiver, step in zip(targets, planned.case.steps, strict=True)
        ]
    return replace(last, step=attempt.step, earlier=tuple(earlier))


def _mend_files(workspace: Workspace, target: Target) -> None:
    for file in target.mended_files:
        name = target.place_of(file)
        text = (workspace.read(name) or "").removeprefix("\ufeff").replace("\r\n", "\n")
        workspace.put({name: Entry(content=[(text, 1)], mode=0o755)})


def _react(target: Target, workspace: Workspace, step: Step) -> Reaction:
    def only_this_handler(workspace: Workspace, step: Step, config: Config) -> list[Handler]:
        return [_unfiltered(_as_declared_in(workspace, config, target), workspace.fill(step.args))]

    seen = deliver(SimulatorDriver(only_this_handler), workspace, step)
    (run,) = seen.handlers
    verdict = verdict_of(target.handler, run)
    run = replace(run, stdout=clip(run.stdout, _MOST_OUTPUT), stderr=clip(run.stderr, _MOST_OUTPUT))
    verdict = replace(verdict, user_sees=clip(verdict.user_sees, _MOST_OUTPUT))
    env_file = seen.env_file if len(seen.env_file) <= _MOST_OUTPUT else ""  # a part of it would not parse
    return Reaction(target, step, run, verdict, seen.changes, env_file=env_file, called=tuple(seen.called))


def _as_declared_in(workspace: Workspace, config: Config, target: Target) -> Handler:
    """There, a path that named the project names the workspace."""
    own = target.handler
    file = os.path.normpath(workspace.locate(target.project.place_of(own.file)))
    plugin = own.plugin and replace(own.plugin, root=workspace.expand(PLUGIN), enabled_as=None)
    source = replace(own.source, file=file, plugin=plugin)
    declared = config.handlers
    if own.layer in COMPONENT_LAYERS:
        declared = read_front_matter(replace(source, text=workspace.read(file) or "")).handlers
    same = (one for one in declared if (workspace.locate(one.file), one.path) == (file, own.path))
    found = next(same, None)
    # A marketplace declares it outside the plugin, and a mended command is in no file.
    if found is None or found.name == target.declared.name:
        return replace(own, source=source)
    return replace(found, source=source)


def _unfiltered(handler: Handler, arguments: list[str]) -> Handler:
    """The stimuli are made to fit its matcher and `if`; their variations need not."""
    keys = {key: value for key, value in handler.keys.items() if key != "if"}
    if arguments and handler.args is not None:
        keys["args"] = [*handler.args, *arguments]
    elif arguments and not re.search("[|;&\n#]", handler.command):
        keys["command"] = f"{handler.command} {shlex.join(arguments)}"
    if handler.is_async:
        keys["timeout"] = min(handler.timeout, _ASYNC_PATIENCE)
    return replace(handler, matcher=None, keys=keys, dead=None)
