"""Send one event through a project's hooks, and gather what there is to explain."""

import json
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from hookproof.cases.case import Case, Step
from hookproof.cases.expect import Expect
from hookproof.claude.protocol.corrections import corrected
from hookproof.claude.protocol.handlers import FUNCTION, Handler, LoadFailure
from hookproof.claude.protocol.matchers import select
from hookproof.claude.protocol.outcome import Verdict
from hookproof.claude.protocol.schema import Object
from hookproof.claude.simulator import firing
from hookproof.claude.simulator.simulator_driver import arrived, verdict_of
from hookproof.engine.cell import OpenCell
from hookproof.engine.driver import Driver
from hookproof.engine.observation import HandlerRun, Observation
from hookproof.engine.run_case import deliver, skip_reason
from hookproof.engine.workspace import Workspace
from hookproof.project.own_cases import planned_in
from hookproof.project.project import PLUGIN, Project
from hookproof.util.errors import HookproofError

PATIENCE = 60.0  # seconds, for a handler whose own time-out is longer
Declared = TypeVar("Declared", Handler, LoadFailure)


class Matched(Struct, frozen=True):
    handler: Handler
    run: HandlerRun | None
    verdict: Verdict = Verdict("none")
    why_not: str = ""  # there is no run


class Delivery(Struct, frozen=True):
    payload: Object
    seen: Observation
    matched: list[Matched]
    missed: list[tuple[Handler, str]]
    load_failures: list[LoadFailure]


def fire_patiently(cell: OpenCell, project: Project, step: Step) -> Delivery:
    """For a step that expects nothing. All that it changes is noted."""
    timeout = cell.options.timeout or PATIENCE
    return fire_in(cell, project, replace(step, timeout=timeout, expect=[Expect(other_files="any")]))


def fire_in(cell: OpenCell, project: Project, step: Step) -> Delivery:
    planned = planned_in(project, Case(id="fire", steps=[step]))
    driver = project.driver(cell, planned)
    if reason := skip_reason(cell, driver, planned.case):
        raise HookproofError(f"the event cannot be sent: {reason}")
    with project.workspace(cell, planned) as workspace:
        return _explained(driver, workspace, planned.case.steps[0])


def _explained(driver: Driver, workspace: Workspace, step: Step) -> Delivery:
    workspace.write(step.files)
    config = firing.config_for(workspace, step)  # before a hook can change it
    payload = firing.fire(workspace, arrived(workspace, step), config, []).payload
    seen = deliver(driver, workspace, replace(step, files={}))
    corrections = seen.facts.get("corrections", {})
    config = corrected(config, {workspace.expand(root): cause for root, cause in corrections.items()})
    handlers, missed = select(config.handlers, payload, workspace.root, workspace.home)
    runs = [run for run in seen.handlers if run.name not in seen.facts.get("not_run", ())]
    matched = []
    for handler in handlers:
        run = next((run for run in runs if run.name in (workspace.scrub(handler.name), "")), None)
        if run is not None:
            runs.remove(run)
        verdict = verdict_of(handler, run) if run and run.exit_code is not None else Verdict("none")
        matched.append(
            Matched(located(workspace, handler), run, verdict, "" if run else _why_not(handler, seen))
        )
    # The real Claude Code may run a handler that the simulator does not expect.
    matched += [Matched(Handler(step.event, {"command": run.name}), run) for run in runs]
    return Delivery(
        _scrubbed(workspace, seen.facts.get("payload") or payload),
        seen,
        matched,
        [(located(workspace, handler), why) for handler, why in missed],
        [located(workspace, failure) for failure in config.load_failures],
    )


def _why_not(handler: Handler, seen: Observation) -> str:
    if handler.name not in seen.facts.get("not_run", ()) and handler.type in ("command", FUNCTION):
        return "the event did not get as far as this handler"
    if handler.type == FUNCTION:
        return "the simulator cannot run a function hook"
    return f"a {handler.type} handler needs a model or a server"


def located(workspace: Workspace, declared: Declared) -> Declared:
    """With its file named from the top of the project or plugin."""
    file = workspace.scrub(declared.file).removeprefix("<root>/").removeprefix(f"{PLUGIN}/")
    if isinstance(declared, Handler):
        declared = replace(declared, keys=_scrubbed(workspace, declared.keys))
    return replace(declared, source=replace(declared.source, file=file))


def _scrubbed(workspace: Workspace, payload: Object) -> Object:
    scrubbed: Object = json.loads(workspace.scrub(json.dumps(payload, ensure_ascii=False, default=str)))
    return scrubbed
