"""Run one row of the launch matrix and keep its record."""

import json
import shlex
from functools import cache
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from hookproof.box import Box
from hookproof.cases.case import LaunchRow
from hookproof.cases.expect import Expect
from hookproof.drivers.driver import HookDriver
from hookproof.executor import tree
from hookproof.implementation import HOOKS_FOLDER, Hook
from hookproof.matching import sha256
from hookproof.observation import HandlerRun, Observation
from hookproof.plan import Job
from hookproof.text import clip, printable

MENU = "data/menu.json"
MENU_SHA256 = "b18343520a32a08164bdef71d62b9292b05b279f91c32c313e3a878cde25f674"
FORMATTED_SHA256 = "dcae3c0828a20e9b1d6a34028432bf19f49fb43d176629b0d8a4d58c3124182f"
PROBE = Hook(("python3",), "hookproof_probe.py", (f"${{CLAUDE_PROJECT_DIR}}/{MENU}",))


class Echo(Struct, frozen=True):
    cwd: str
    argv: list[str]
    stdin: str


class Sample(Struct, frozen=True):
    sha256: str
    text: str


class Record(Struct, frozen=True, kw_only=True):
    id: str
    target: Literal["probe", "formatter"]
    root: str
    cwd: str
    handler: str
    argv: list[str]
    exit_code: int | None
    launch_error: str | None
    stdout: str
    stderr: str
    stdin: str | None
    echo: Echo | Literal["not observed"]
    before: Sample
    after: Sample
    changed: list[str]
    script_sha256: str | None
    reached: bool
    as_expected: bool = False


@cache
def _probe_source() -> str:
    return Path(__file__).with_name("probe.py").read_text()


def run_row(box: Box, job: Job, row: LaunchRow, driver: HookDriver) -> tuple[Observation, Record]:
    assert job.hook is not None
    hook, (step,) = PROBE if row.target == "probe" else job.hook, job.case.steps
    box.write(
        {**step.files, f"{HOOKS_FOLDER}/{PROBE.script}": _probe_source()} if hook is PROBE else step.files
    )
    box.mark()
    before = box.read(MENU) or ""
    handler = handler_text(row.handler, hook)
    seen = driver.start_handler(box, handler, step)
    seen.changes = box.changes([MENU])
    run = seen.handlers[0] if seen.handlers else HandlerRun()
    after = seen.changes[MENU]["text"] if MENU in seen.changes else ""
    echo = _echo(run.stdout) if hook is PROBE else None
    return seen, Record(
        id=job.case.id,
        target=row.target,
        root=box.root.rpartition("/")[2],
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
        changed=[printable(path) for path, change in seen.changes.items() if change["how"] != "unchanged"],
        script_sha256=box.executor.call(tree.sha256, box.expand(hook.path)),
        reached=echo is not None if hook is PROBE else sha256(after) == FORMATTED_SHA256,
    )


def expected_of(job: Job, row: LaunchRow, expect: Expect) -> Expect:
    foreign = row.target == "formatter" and job.hook is not None and job.hook.interpreter != ("python3",)
    return replace(expect, exit="nonzero") if foreign and row.exit_from_python else expect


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
