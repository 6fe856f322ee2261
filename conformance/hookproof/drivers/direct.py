"""Launch an implementation directly, as the host would once a handler has matched."""

import shlex

import msgspec

from hookproof.box import Box
from hookproof.cases.case import Step
from hookproof.drivers.events import stdin_for
from hookproof.executor.messages import Launch
from hookproof.host.launch import argv_for
from hookproof.host.outcome import interpret
from hookproof.observation import HandlerRun, Observation
from hookproof.plan import Job

_IMPATIENT_LIMIT = 0.25


class _Command(msgspec.Struct):
    command: str
    args: list[str] | None = None


class DirectDriver:
    def skip_reason(self, job: Job) -> str | None:
        return None

    def observe(self, box: Box, job: Job, step: Step) -> Observation:
        assert job.hook is not None
        launches = []
        for number in range(1, step.copies + 1):
            box.aliases["<n>"] = str(number)
            command = shlex.join(map(box.expand, [*job.hook.command, *step.args]))
            launches.append(_launch(box, step, ["/bin/sh", "-c", command]))
        return _observe(box, step, job.hook.script, launches)

    def start_handler(self, box: Box, handler: str, step: Step) -> Observation:
        try:
            parsed = msgspec.json.decode(handler, type=_Command)
        except msgspec.DecodeError:
            return _not_started("the handler is not valid JSON")
        argv = argv_for(parsed.command, parsed.args, _environment(box, step))
        if argv is None:
            return _not_started("a placeholder has no value")
        launch = _launch(box, step, argv)
        seen = _observe(box, step, parsed.command, [launch])
        seen.facts["stdin"] = box.scrub("".join(text * times for text, times in launch["stdin"]))
        return seen


def _environment(box: Box, step: Step) -> dict[str, str]:
    return box.env(step, {"CLAUDE_PROJECT_DIR": box.root})


def _launch(box: Box, step: Step, argv: list[str]) -> Launch:
    launch = Launch(
        argv=argv,
        cwd=box.locate(step.cwd),
        env=_environment(box, step),
        timeout=_IMPATIENT_LIMIT if box.impatient else box.time_limit(step),
        stdin=stdin_for(box, step),
        hold_stdin=step.hold_stdin,
        umask=int(step.umask, 8),
        measure_memory=any(expect.memory_mib is not None for expect in step.expect),
        find_strays=any(expect.strays is not None for expect in step.expect),
    )
    if step.max_file_size is not None:
        launch["max_file_size"] = step.max_file_size
    return launch


def _observe(box: Box, step: Step, name: str, launches: list[Launch]) -> Observation:
    ended = box.launch(launches)
    verdicts = [interpret(step.event, process) for process in ended]
    return Observation(
        handlers=[
            HandlerRun.of(name, [box.scrub(word) for word in launch["argv"]], process, verdict.state)
            for launch, process, verdict in zip(launches, ended, verdicts, strict=True)
        ],
        decision=verdicts[0].decision,
        model_sees=verdicts[0].model_sees,
        user_sees=verdicts[0].user_sees,
        strays=any(process["strays"] for process in ended),
    )


def _not_started(why: str) -> Observation:
    return Observation(handlers=[HandlerRun(trouble=f"it could not be started: {why}", state="not-started")])
