"""Run the trials of many handlers on one pool of workers."""

import os
import re
import shlex
import time
from collections import deque
from concurrent.futures import Future

from msgspec import Struct
from msgspec.structs import replace

from hookproof.cases.case import Case, Step
from hookproof.cases.expect import Expect
from hookproof.check.checker import CheckedHandler
from hookproof.check.rules.control import NEVER_BLOCKS
from hookproof.claude.model.firing import fire, open_session
from hookproof.claude.model.model_driver import after_the_tool
from hookproof.claude.protocol.documents import read_front_matter
from hookproof.claude.protocol.handlers import Handler
from hookproof.claude.protocol.settings import Config
from hookproof.engine.cell import OpenCell
from hookproof.engine.workers import Workers
from hookproof.engine.workspace import Workspace
from hookproof.executor import tree
from hookproof.project.conditions import SPACED, Attempt
from hookproof.project.own_cases import planned_in
from hookproof.project.probes import Probes
from hookproof.project.project import PLUGIN, Project
from hookproof.project.symptoms import Reaction, Symptom
from hookproof.project.trial import Rounds, Trial
from hookproof.project.words import as_literals, trigger_words
from hookproof.util.text import clip

_PATIENCE = 20.0  # seconds before a handler without a shorter time-out of its own has hung
_ASYNC_PATIENCE = 3.0
_READ = 20_000  # characters of output that are searched for symptoms
_DATA_FILE = re.compile(r"(?<![\w$.-])((?:\.?[\w-]+/)*\.?[\w-]+\.(?:txt|list|conf|json|ya?ml|toml))\b")
_LARGEST_SCRIPT, _LARGEST_LIST = 200_000, 4000  # bytes that are read


class Subject(Struct, frozen=True, eq=False):
    """A command handler to try."""

    id: str
    project: Project
    handler: Handler
    code: str  # its command and scripts
    words: list[str]  # that it may react to
    seems_idle: bool  # the check finds no way to its block


class Bench(Struct, frozen=True):
    cell: OpenCell
    other_shell: OpenCell | None = None


def subject_for(name: str, project: Project, reading: CheckedHandler) -> Subject:
    """Its scripts are those that the check could read, or else any file that the command names."""
    handler = reading.handler
    words = re.findall(r"[\w./-]+", re.sub(r"CLAUDE_\w+", "", handler.name))
    paths = (project.folder / word.removeprefix(str(project.folder)).lstrip("/") for word in words)
    scripts = reading.scripts or list(filter(os.path.isfile, paths))
    code = "\n".join(
        [handler.name, *filter(None, (tree.read(str(script), _LARGEST_SCRIPT) for script in scripts))]
    )
    folders = dict.fromkeys([project.folder, *(script.parent for script in scripts)])
    named = list(dict.fromkeys(_DATA_FILE.findall(code)))[:20]
    lists = (tree.read(f"{folder}/{file}", _LARGEST_LIST) or "" for file in named for folder in folders)
    given = re.split("[|;&]", handler.name)[0].split()[1:] if scripts else []
    arguments = [f"'{word}'" for word in given if re.fullmatch(r"[\w.*][\w./*-]*", word)]
    words = trigger_words("\n".join([code, *map(as_literals, lists), *arguments]))
    seems_idle = any(finding.rule is NEVER_BLOCKS for finding in reading.findings)
    return Subject(name, project, handler, code, words, seems_idle)


def run_trials(trials: list[tuple[Subject, Bench]], cells: list[OpenCell]) -> list[list[Symptom]]:
    """Each trial asks for its next launches when it has seen how the last ones went."""
    found: list[list[Symptom]] = [[] for _ in trials]
    waiting: deque[tuple[int, Rounds, list[Future[Reaction]] | None]] = deque()
    for index, (subject, bench) in enumerate(trials):
        probes = Probes(subject.handler, subject.code, subject.words, subject.project.folder)
        waiting.append((index, Trial(probes, bench.other_shell is not None, subject.seems_idle).run(), None))
    with Workers(cells) as workers:
        while waiting:
            index, rounds, pending = waiting.popleft()
            try:
                attempts = next(rounds) if pending is None else rounds.send([one.result() for one in pending])
            except StopIteration as end:
                found[index] = end.value
            else:
                waiting.append(
                    (index, rounds, [workers.submit(_react, *trials[index], one) for one in attempts])
                )
    return found


def _react(subject: Subject, bench: Bench, attempt: Attempt) -> Reaction:
    cell = bench.other_shell if attempt.other_shell and bench.other_shell else bench.cell
    expect = [Expect(other_files="any")] if attempt.watched else []
    step = replace(attempt.step, timeout=cell.options.timeout or _PATIENCE, expect=expect)
    root = f"{SPACED}/{subject.project.name}" if attempt.spaces else None
    planned = planned_in(subject.project, Case(id=subject.id, steps=[step], root=root))
    with subject.project.workspace(cell, planned) as workspace:
        return _deliver(subject, attempt, planned.case.steps[0], workspace)


def _deliver(subject: Subject, attempt: Attempt, step: Step, workspace: Workspace) -> Reaction:
    workspace.write(step.files)
    step = after_the_tool(workspace, step)
    config = open_session(workspace, step)
    handler = _for_trial(_copied(subject, workspace, config), workspace.fill(step.args))
    workspace.mark()
    started = time.monotonic()
    for _ in range(attempt.stops):
        (ran,) = fire(workspace, step, config, [handler]).ran
        if ran.verdict.decision != "block":
            break
        step = replace(step, fields=step.fields | {"stop_hook_active": True})
    seconds = time.monotonic() - started
    run = replace(ran.run, stdout=clip(ran.run.stdout, _READ), stderr=clip(ran.run.stderr, _READ))
    return Reaction(attempt.step, run, ran.verdict, frozenset(workspace.changes()), seconds)


def _copied(subject: Subject, workspace: Workspace, config: Config) -> Handler:
    """The handler as the copy declares it, where a path that named the project names the copy."""
    own = subject.handler
    top = workspace.expand(PLUGIN) if subject.project.is_plugin else "<root>"
    file = f"{top}/{subject.project.relative(own.file)}"
    source = replace(own.source, file=file, plugin=own.plugin and replace(own.plugin, root=top))
    declared = config.handlers
    if own.layer in ("skill", "agent"):
        declared = read_front_matter(replace(source, text=workspace.read(file) or "")).handlers
    same = (one for one in declared if (one.file, one.path) == (file, own.path))
    return next(same, replace(own, source=source))  # a marketplace declares it outside the plugin


def _for_trial(handler: Handler, arguments: list[str]) -> Handler:
    """The probes are made to fit its matcher and `if`; their variations need not."""
    keys = {key: value for key, value in handler.keys.items() if key != "if"}
    if arguments and handler.args is not None:
        keys["args"] = [*handler.args, *arguments]
    elif arguments and not re.search("[|;&\n#]", handler.command):
        keys["command"] = f"{handler.command} {shlex.join(arguments)}"
    if handler.is_async:
        keys["timeout"] = min(handler.timeout, _ASYNC_PATIENCE)
    return replace(handler, matcher=None, keys=keys, dead=None)
