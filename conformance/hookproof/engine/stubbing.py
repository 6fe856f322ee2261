"""Put a step's stubs in place, and gather what they were called with."""

from hookproof.cases.case import Step
from hookproof.engine.observation import StubCall
from hookproof.engine.workspace import Workspace
from hookproof.executor import stubs
from hookproof.executor.messages import Entry

FOLDER = "<base>/.cache/stubs"  # what lies in a `.cache` folder never counts as a change
_CALLS = f"{FOLDER}/calls"


def install(workspace: Workspace, step: Step) -> None:
    if workspace.stub_folder:  # of an earlier step
        workspace.put({FOLDER: Entry(kind="absent"), _CALLS: Entry(kind="folder")})
    if not step.stub:
        return
    workspace.stub_folder = workspace.locate(f"{FOLDER}/bin")
    files = [
        stubs.StubFile(
            program=program,
            path=workspace.locate(program) if "/" in program else f"{workspace.stub_folder}/{program}",
            exit=stub.exit,
            stdout=workspace.expand(stub.stdout),
            stderr=workspace.expand(stub.stderr),
            run=workspace.expand(stub.run),
            only=stub.only,
            unless=stub.unless,
            wants_stdin=_checks_stdin(step, program),
        )
        for program, stub in step.stub.items()
    ]
    workspace.awaits_jobs = bool(step.expect)  # a hook may call one in the background, and exit
    path = workspace.setup["env"]["PATH"]
    workspace.executor.call(stubs.install, workspace.base, workspace.locate(_CALLS), files, path)


def _checks_stdin(step: Step, program: str) -> bool:
    wanted = ((checks.called or {}).get(program) for checks in step.checks)
    return any(one is not None and one.stdin is not None for one in wanted)


def calls(workspace: Workspace, step: Step) -> list[StubCall]:
    if not step.stub:
        return []
    return [
        StubCall(program, [workspace.scrub(word) for word in args], workspace.scrub(stdin))
        for (program, *args), stdin in workspace.executor.call(stubs.noted, workspace.locate(_CALLS))
    ]
