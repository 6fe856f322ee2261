"""Launch an implementation directly, as Claude Code would once a handler has matched."""

import shlex

import msgspec

from hookproof.cases.case import Case, Step
from hookproof.claude.protocol.launch import argv_for
from hookproof.claude.protocol.outcome import interpret
from hookproof.claude.session_files import env_file, without_the_real_cli, written_to_env_files
from hookproof.claude.stdin import stdin_for
from hookproof.conform.implementation import Hook
from hookproof.engine.observation import HandlerRun, Observation
from hookproof.engine.workspace import Workspace
from hookproof.executor.messages import Launch

_IMPATIENT_LIMIT = 0.25


class _Command(msgspec.Struct):
    command: str
    args: list[str] | None = None


class Patience:
    """A hook that has only ever hung has failed already, and need not be waited for in every case."""

    def __init__(self) -> None:
        self.has_ended_once = False
        self.has_hung_on_a_must = False

    def limit(self, usual: float) -> float:
        return _IMPATIENT_LIMIT if self.has_hung_on_a_must and not self.has_ended_once else usual


class DirectDriver:
    def __init__(self, hook: Hook, patience: Patience, must_hold: bool) -> None:
        self._hook, self._patience, self._must_hold = hook, patience, must_hold

    def skip_reason(self, case: Case) -> str | None:
        return without_the_real_cli(case)

    def observe(self, workspace: Workspace, step: Step) -> Observation:
        launches = []
        for number in range(1, step.copies + 1):
            workspace.aliases["<n>"] = str(number)
            command = shlex.join(map(workspace.expand, [*self._hook.command, *step.args]))
            launches.append(_launch(workspace, step, ["/bin/sh", "-c", command], self._patience))
        seen = _observe(workspace, step, self._hook.script, launches)
        if all(run.state != "timed-out" for run in seen.handlers):
            self._patience.has_ended_once = True
        elif self._must_hold:
            self._patience.has_hung_on_a_must = True
        return seen

    def start_handler(self, workspace: Workspace, handler: str, step: Step) -> Observation:
        try:
            parsed = msgspec.json.decode(handler, type=_Command)
        except msgspec.DecodeError:
            return _not_started("the handler is not valid JSON")
        argv = argv_for(parsed.command, parsed.args, _environment(workspace, step))
        if argv is None:
            return _not_started("a placeholder has no value")
        launch = _launch(workspace, step, argv, self._patience)
        seen = _observe(workspace, step, parsed.command, [launch])
        seen.facts["stdin"] = workspace.scrub("".join(text * times for text, times in launch["stdin"]))
        return seen


def _environment(workspace: Workspace, step: Step) -> dict[str, str]:
    host = {"CLAUDE_PROJECT_DIR": workspace.root}
    if path := env_file(workspace, step.event):
        host["CLAUDE_ENV_FILE"] = path
    return workspace.env(step, host)


def _launch(workspace: Workspace, step: Step, argv: list[str], patience: Patience) -> Launch:
    launch = Launch(
        argv=argv,
        cwd=workspace.locate(step.cwd),
        env=_environment(workspace, step),
        timeout=patience.limit(workspace.time_limit(step)),
        stdin=stdin_for(workspace, step),
        hold_stdin=step.hold_stdin,
        umask=int(step.umask, 8),
        measure_memory=any(expect.memory_mib is not None for expect in step.expect),
        find_strays=any(expect.strays is not None for expect in step.expect),
    )
    if step.max_file_size is not None:
        launch["max_file_size"] = step.max_file_size
    return launch


def _observe(workspace: Workspace, step: Step, name: str, launches: list[Launch]) -> Observation:
    ended = workspace.launch(launches)
    verdicts = [interpret(step.event, process) for process in ended]
    return Observation(
        handlers=[
            HandlerRun.of(name, [workspace.scrub(word) for word in launch["argv"]], process, verdict.state)
            for launch, process, verdict in zip(launches, ended, verdicts, strict=True)
        ],
        decision=verdicts[0].decision,
        model_sees=verdicts[0].model_sees,
        user_sees=verdicts[0].user_sees,
        env_file=written_to_env_files(workspace, step),
        strays=any(process["strays"] for process in ended),
    )


def _not_started(why: str) -> Observation:
    return Observation(handlers=[HandlerRun(trouble=f"it could not be started: {why}", state="not-started")])
