"""Drive a step through the real Claude Code, against a scripted model."""

import re
import shlex
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from hookproof.backends.backend import Provides
from hookproof.box import Box
from hookproof.cases.case import Step
from hookproof.cases.content import File
from hookproof.cells import Options
from hookproof.drivers import claude_calls, claude_reach, stage
from hookproof.drivers.claude_binary import ClaudeBinary
from hookproof.drivers.claude_reading import Reading
from hookproof.drivers.claude_script import AT_THE_START, Staging
from hookproof.drivers.claude_verdict import Reach, observation
from hookproof.drivers.events import payload_for
from hookproof.drivers.firing import config_for
from hookproof.drivers.model import arrived
from hookproof.errors import HookproofError, UnreachableError
from hookproof.executor.claude_run import REFUSED, play
from hookproof.host.events import AFTER_A_TOOL
from hookproof.host.handlers import Handler
from hookproof.host.matchers import select
from hookproof.judge import version_key
from hookproof.observation import HandlerRun, Observation
from hookproof.plan import Job
from hookproof.text import clip

_GATE = "<tmp>/claude-gate"
_ON_FAILURE_SINCE = (2, 1, 295)
_TAG = re.compile("</?tool_use_error>")


class ClaudeDriver:
    def __init__(self, binary: ClaudeBinary, options: Options, provides: Provides) -> None:
        self.binary, self.options, self.provides = binary, options, provides
        self.reach: Reach = "everything" if options.allow_network else "loopback"
        if provides.refuses_network:
            self.reach = "nothing"
        if not provides.own_servers:
            raise HookproofError(
                "the sandbox of this machine cannot tell the scripted model from a server of yours; "
                "give --containers, or --allow-network"
            )

    def skip_reason(self, job: Job) -> str | None:
        if job.case.review:
            return "the real host does not report the argv and stdin that this review reads"
        return next((reason for step in job.case.steps for reason in self._obstacles(job, step)), None)

    def _obstacles(self, job: Job, step: Step) -> Iterator[str]:
        # The launch matrix is about the hook's working directory, and the event's follows it on the host.
        yield from claude_reach.impossible(replace(step, fields={}) if job.case.launch else step)
        if "managed" in stage.layers(step) and not self.provides.own_system:
            yield "needs --containers"
        if job.shipped and not (job.may_run_commands or self.provides.own_system):
            yield from claude_reach.commands(step, is_guarded=job.hook is not None)
        if self._is_guarded(job, step) and not (job.shipped and step.execute):
            yield from claude_reach.unsafe(step)

    def _is_guarded(self, job: Job, step: Step) -> bool:
        return job.hook is not None or not (job.shipped or self.options.execute)

    def observe(self, box: Box, job: Job, step: Step) -> Observation:
        for reason in self._obstacles(job, step):
            raise UnreachableError(reason)
        step = claude_reach.trimmed(step)
        if job.hook:
            return self._observe_hook(box, [*job.hook.command, *step.args], job.hook.script, step)
        stage.stage(box, step)
        return self._observe_host(box, step) if job.shipped else self._observe_project(box, step)

    def _observe_host(self, box: Box, step: Step) -> Observation:
        """A protocol case: the whole session runs undisturbed."""
        staging = Staging(self.binary, box, step)
        staging.pre_allow(stage.pre_allowed(step))
        reading = self._play(staging)
        return replace(self._of_the_settings(reading, box, step), model_sees=reading.all_the_model_sees)

    def _observe_project(self, box: Box, step: Step) -> Observation:
        """A user's settings and a user's call: neither is trusted."""
        execute = self.options.execute
        # As on the host model, earlier calls are not made, but their `cd`s count.
        step = claude_calls.completed(box, step if execute else replace(arrived(box, step), before=[]))
        staging = Staging(self.binary, box, step)
        staging.seal(by_proxy=self.reach == "loopback")
        if execute:
            staging.pre_allow(stage.pre_allowed(replace(step, execute=True)))
        else:
            staging.guard()
        with claude_calls.excusing_the_tool(box, step):
            return self._of_the_settings(self._deliver(staging), box, step)

    def _observe_hook(self, box: Box, words: list[str], name: str, step: Step) -> Observation:
        """A suite's case: one handler, above whatever settings the case has among its files."""
        wanted = claude_calls.traits_wanted(box, step)
        step = claude_calls.completed(box, claude_calls.leaving_the_fixture(box, step))
        staging = Staging(self.binary, box, step)
        command = f"exec {shlex.join(map(box.expand, words))}"
        if step.event in AFTER_A_TOOL:  # the handler waits until the tool's own changes are on record
            box.write({_GATE: File(kind="fifo")})
            staging.gate = box.locate(_GATE)
            command = f"read -r _ <{staging.gate}; {command}"
        handler = {"type": "command", "command": command, "timeout": box.time_limit(step)}
        staging.settings["hooks"] = {step.event: [{"hooks": [handler]}]}
        staging.flags.append("--setting-sources=")
        staging.guard()
        reading = self._deliver(staging)
        for reason in claude_reach.altered(step, box.fill(step.input), wanted, reading.recording):
            raise UnreachableError(reason)
        if len(reading.responses) != 1 or None in reading.responses:
            raise HookproofError(f"{self.binary.path} sent {step.event}, but did not report on the handler")
        return observation(reading, step, [Handler(step.event, {"command": name})])

    def start_handler(self, box: Box, handler: str, step: Step) -> Observation:
        settings = f'{{"hooks": {{"{step.event}": [{{"hooks": [{handler}]}}]}}}}'
        box.write({".claude/settings.json": settings})
        staging = Staging(self.binary, box, step)
        staging.guard()
        with claude_calls.excusing_the_tool(box, step):
            seen = self._of_the_settings(self._deliver(staging), box, step)
        ignored = HandlerRun(trouble="it could not be started: the host ignored it", state="not-started")
        return replace(seen, handlers=seen.handlers or [ignored])

    def _of_the_settings(self, reading: Reading, box: Box, step: Step) -> Observation:
        """The CLI does not say whose response a line is. The host model knows who matched, in order."""
        payload = reading.recording["payload"] or payload_for(box, step)
        root = box.locate(step.session.start_in)
        matched, _ = select(config_for(box, step).handlers, payload, root, box.home)
        if version_key(self.binary.version) < _ON_FAILURE_SINCE:
            matched = [replace(one, keys=one.keys | {"onFailure": "continue"}) for one in matched]
        if None in reading.responses and all(one.timeout <= box.time_limit(step) for one in matched):
            raise HookproofError(f"{self.binary.path} hung: it did not end a handler at its time-out")
        return observation(reading, step, matched, self.reach)

    def _play(self, staging: Staging) -> Reading:
        box, step = staging.box, staging.step
        staging.move()
        recording = box.executor.call(play, staging.script(box.time_limit(step)))
        return Reading(recording, box, step, staging.guarded)

    def _deliver(self, staging: Staging) -> Reading:
        """Play the script, and make sure that it led to the event: silence must not pass for consent."""
        step = staging.step
        staging.retry_stop = step.fields.get("stop_hook_active") is True
        staging.read_first()
        staging.stub_servers()
        reading = self._play(staging)
        payload: dict[str, Any] | None = reading.recording["payload"]
        if payload is None and step.event not in AT_THE_START:
            why = " ".join(_TAG.sub("", "; ".join(reading.errors)).split())
            if REFUSED in why:
                why = claude_reach.NOT_RUN.format("a call on a path outside the throw-away folder")
            raise UnreachableError(f"the real host sent no {step.event}" + f": {clip(why, 300)}" * bool(why))
        if payload and staging.has_moved and payload["cwd"] == staging.box.root:
            raise UnreachableError(f"the real host does not let the model `cd` to {step.cwd}")
        return reading
