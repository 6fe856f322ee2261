"""Send one event through a project's hooks, and gather what there is to explain."""

import json
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from hookproof.box import Box
from hookproof.drivers import firing
from hookproof.drivers.model import arrived
from hookproof.errors import HookproofError
from hookproof.host.handlers import Handler, Problem
from hookproof.host.matchers import select
from hookproof.host.outcome import Verdict, finished, interpret
from hookproof.host.schema import Object
from hookproof.observation import HandlerRun, Observation
from hookproof.plan import Job
from hookproof.project.copies import PLUGIN
from hookproof.station import Station

Declared = TypeVar("Declared", Handler, Problem)


class Matched(Struct, frozen=True):
    handler: Handler
    run: HandlerRun | None  # None if it needs a model or a server
    verdict: Verdict = Verdict("none")


class Delivery(Struct, frozen=True):
    payload: Object
    seen: Observation
    matched: list[Matched]
    missed: list[tuple[Handler, str]]
    problems: list[Problem]


def deliver(station: Station, job: Job) -> Delivery:
    if reason := station.skip_reason(job):
        raise HookproofError(f"the event cannot be sent: {reason}")
    with station.box_for(job) as box:
        return _deliver(station, job, box)


def _deliver(station: Station, job: Job, box: Box) -> Delivery:
    (step,) = job.case.steps
    box.write(step.files)
    config = firing.config_for(box, step)  # before a hook can change it
    payload = firing.fire(box, arrived(box, step), config, []).payload
    handlers, missed = select(config.handlers, payload, box.root, box.home)
    seen = station.observe(box, job, step)
    runs = [run for run in seen.handlers if run.name not in seen.facts.get("not_run", ())]
    matched = []
    for handler in handlers:
        run = next((run for run in runs if run.name in (box.scrub(handler.name), "")), None)
        if run is not None:
            runs.remove(run)
        matched.append(Matched(_located(box, handler), run, _verdict(handler, run)))
    # The real host may run a handler that the model does not expect.
    matched += [Matched(Handler(step.event, {"command": run.name}), run) for run in runs]
    return Delivery(
        _scrubbed(box, seen.facts.get("payload") or payload),
        seen,
        matched,
        [(_located(box, handler), why) for handler, why in missed],
        [_located(box, problem) for problem in config.problems],
    )


def _located(box: Box, declared: Declared) -> Declared:
    """With its file named from the top of the project or plugin."""
    file = box.scrub(declared.file).removeprefix("<root>/").removeprefix(f"{PLUGIN}/")
    return replace(declared, source=replace(declared.source, file=file))


def _verdict(handler: Handler, run: HandlerRun | None) -> Verdict:
    if run is None or run.exit_code is None:
        return Verdict("none")
    return interpret(handler.event, finished(run.exit_code, run.stdout, run.stderr), handler)


def _scrubbed(box: Box, payload: Object) -> Object:
    scrubbed: Object = json.loads(box.scrub(json.dumps(payload, ensure_ascii=False, default=str)))
    return scrubbed
