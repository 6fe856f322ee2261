"""Run one row of the launch matrix and keep its record."""

import json
import shlex
from functools import cache
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from hookproof.cases.case import Case, Step
from hookproof.claude.protocol.settings import HOOKS_FOLDER
from hookproof.conform.implementation import Hook
from hookproof.engine.driver import Driver
from hookproof.engine.matching import sha256
from hookproof.engine.observation import HandlerRun, Observation
from hookproof.engine.records import Echo, Record, Sample
from hookproof.engine.workspace import Workspace
from hookproof.executor import tree
from hookproof.util.text import clip, printable

MENU = "data/menu.json"
MENU_SHA256 = "b18343520a32a08164bdef71d62b9292b05b279f91c32c313e3a878cde25f674"
FORMATTED_SHA256 = "dcae3c0828a20e9b1d6a34028432bf19f49fb43d176629b0d8a4d58c3124182f"
PROBE = Hook(("python3",), "hookproof_probe.py", (f"${{CLAUDE_PROJECT_DIR}}/{MENU}",))


class HookDriver(Driver, Protocol):
    def start_handler(self, workspace: Workspace, handler: str, step: Step) -> Observation:
        """Deliver the event to one handler, given as JSON. The fact `stdin` is what was sent, if known."""


class RowDriver:
    def __init__(self, driver: HookDriver, case: Case, hook: Hook) -> None:
        assert case.launch is not None
        self._driver, self._id, self._row = driver, case.id, case.launch
        self._hook = PROBE if case.launch.target == "probe" else hook

    def skip_reason(self, case: Case) -> str | None:
        return self._driver.skip_reason(case)

    def observe(self, workspace: Workspace, step: Step) -> Observation:
        if self._hook is PROBE:
            workspace.write({f"{HOOKS_FOLDER}/{PROBE.script}": _probe_source()})
            workspace.mark()
        before = workspace.read(MENU) or ""
        handler = handler_text(self._row.handler, self._hook)
        seen = self._driver.start_handler(workspace, handler, step)
        seen.changes = workspace.changes([MENU])
        seen.record = self._record(workspace, step, handler, before, seen)
        return seen

    def _record(
        self, workspace: Workspace, step: Step, handler: str, before: str, seen: Observation
    ) -> Record:
        hook = self._hook
        run = seen.handlers[0] if seen.handlers else HandlerRun()
        after = seen.changes[MENU]["text"] if MENU in seen.changes else ""
        echo = _echo(run.stdout) if hook is PROBE else None
        return Record(
            id=self._id,
            target=self._row.target,
            root=workspace.root.rpartition("/")[2],
            cwd=step.cwd,
            handler=handler,
            argv=run.argv,
            exit_code=run.exit_code,
            launch_error=run.trouble,
            stdout=printable(clip(run.stdout, 4000)),
            stderr=printable(clip(run.stderr)),
            stdin=seen.facts.get("stdin"),
            echo=echo or "not observed",
            before=Sample(sha256(before), before),
            after=Sample(sha256(after), printable(clip(after))),
            changed=[
                printable(path) for path, change in seen.changes.items() if change["how"] != "unchanged"
            ],
            script_sha256=workspace.executor.call(tree.sha256, workspace.expand(hook.path)),
            reached=echo is not None if hook is PROBE else sha256(after) == FORMATTED_SHA256,
        )


@cache
def _probe_source() -> str:
    return Path(__file__).with_name("probe.py").read_text()


def for_interpreter(case: Case, hook: Hook) -> Case:
    """Where a row expects Python's own exit code, another interpreter only has to fail."""
    row = case.launch
    if row is None or row.target == "probe" or not row.exit_from_python or hook.interpreter == ("python3",):
        return case
    steps = []
    for step in case.steps:
        expected = [replace(expect, exit="nonzero") for expect in step.expect]
        steps.append(replace(step, expect=expected))
    return replace(case, steps=steps)


def handler_text(template: str, hook: Hook) -> str:
    """Put the hook's words into a handler. `env` stands in for the interpreter of a compiled program."""
    program, *options = hook.interpreter or ("env",)
    quoted = "".join(
        f' "{word}"' if word.startswith("${") else f" {shlex.quote(word)}" for word in hook.arguments
    )
    for slot, words in {
        '"<program>"': json.dumps(program),
        '"<options>", ': "".join(f"{json.dumps(word)}, " for word in options),
        ', "<arguments>"': "".join(f", {json.dumps(word)}" for word in hook.arguments),
        "<interpreter>": json.dumps(shlex.join([program, *options]))[1:-1],
        " <arguments>": json.dumps(quoted)[1:-1],
        "<script>": hook.script,
    }.items():
        template = template.replace(slot, words)
    return template


def _echo(stdout: str) -> Echo | None:
    head, found, stdin = stdout.partition("\nstdin ")
    cwd, *argv = (line[4:] for line in head.split("\n"))
    return Echo(cwd, argv, stdin) if found else None
