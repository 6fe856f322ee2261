"""A lane is a workspace that gets the events of one session in order, so that hooks keep their state."""

import os
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from msgspec import Struct
from msgspec.structs import replace

from hookproof.cases.case import Case, Step
from hookproof.cases.expect import Decision
from hookproof.check.vocabulary import DESKTOP_PROGRAMS
from hookproof.claude import session_files
from hookproof.claude.protocol.schema import Object
from hookproof.claude.protocol.settings import Config
from hookproof.claude.protocol.tools import tool_named
from hookproof.claude.simulator import firing
from hookproof.claude.transcripts.past import PastEvent, PastSession
from hookproof.claude.transcripts.rebuilding import EventReader
from hookproof.engine import git_state
from hookproof.engine.cell import OpenCell
from hookproof.engine.observation import Observation
from hookproof.engine.run_case import deliver
from hookproof.engine.workspace import Verbatim, Workspace
from hookproof.executor import journal, tree, workspaces
from hookproof.project.delivery import PATIENCE
from hookproof.project.own_cases import planned_in
from hookproof.project.project import Project
from hookproof.replay import mishaps
from hookproof.replay.growing_transcript import GrowingTranscript
from hookproof.replay.relocation import Relocation
from hookproof.util.text import clip

_LONGEST_REASON = 200
_SILENCED = "<base>/.cache/silenced"
_MAY_BE_SLOW = f"it was stopped after {PATIENCE:g} s, before its own time-out (--timeout gives it longer)"
_FILE_IS_GONE = "the call's file is not there today"


class Reply(Struct, frozen=True, gc=False):
    """Of one handler that matched."""

    handler: int  # its place among those loaded
    seconds: float | None = None  # None if it was not run
    decision: Decision = "none"
    reason: str = ""
    failure: str | None = None
    hindrance: str | None = None  # why what it did says nothing about a real session


class Response(Struct, frozen=True, gc=False):
    """Of the hooks of today to a past event."""

    decision: Decision = "none"
    replies: tuple[Reply, ...] = ()
    rewrites_otherwise: bool = False
    has_changed_state: bool = False
    appended: tuple[str, ...] = ()  # the names of the logs that it added to
    has_read_a_log: bool = False
    was_slowed: bool = False  # by the look-out for logs

    @property
    def seconds(self) -> float:
        return max((reply.seconds or 0 for reply in self.replies), default=0)

    @property
    def has_written(self) -> bool:
        return self.has_changed_state or bool(self.appended)


class _LoadedOnce:
    """The simulator as a driver for a long session. It leaves the files as they are today."""

    def __init__(self, config: Config) -> None:
        self.config = config

    def skip_reason(self, case: Case) -> str | None:
        return None

    def observe(self, workspace: Workspace, step: Step) -> Observation:
        fired = firing.fire(workspace, step, self.config)
        return Observation(decision=fired.verdict.decision, facts={"firing": fired})


@contextmanager
def open_project(cell: OpenCell, project: Project) -> Iterator[tuple[Workspace, Step, Config]]:
    """A workspace, a step with the session that the project needs, and what that session loads."""
    planned = planned_in(project, Case(id="replay", steps=[Step(timeout=cell.options.timeout or PATIENCE)]))
    with project.workspace(cell, planned) as workspace:
        (step,) = planned.case.steps
        yield workspace, step, firing.open_session(workspace, step)


@contextmanager
def open_lane(cell: OpenCell, project: Project, session: PastSession) -> Iterator["Lane"]:
    with open_project(cell, project) as (workspace, step, config), EventReader() as reader:
        _silence_the_desktop(workspace)
        workspace.has_a_transcript = True
        with closing(Lane(project, session, workspace, step, config, reader)) as lane:
            yield lane


def _silence_the_desktop(workspace: Workspace) -> None:
    """Nobody wants to hear a month of notifications."""
    installed = [name for name in (*DESKTOP_PROGRAMS, "claude") if shutil.which(name)]
    if installed:
        workspace.write({f"{_SILENCED}/{name}": "#!/bin/sh\n" for name in installed})
        env = workspace.setup["env"]
        workspace.setup["env"] = env | {"PATH": f"{workspace.locate(_SILENCED)}:{env['PATH']}"}


class Lane:
    def __init__(
        self,
        project: Project,
        session: PastSession,
        workspace: Workspace,
        step: Step,
        config: Config,
        reader: EventReader,
    ) -> None:
        self._workspace, self._step, self._reader = workspace, step, reader
        self._driver = _LoadedOnce(config)
        self._numbers = {id(handler): number for number, handler in enumerate(config.handlers)}
        self._variables = {*workspace.env(step, config.env)}
        self._relocation = Relocation(project, session, workspace.root, workspace.home)
        self._with_the_real_home = Relocation(project, session, workspace.root, None)
        path = session_files.transcript_path(workspace, step)
        self._transcript = GrowingTranscript(session.file, workspace, path, self._relocation)
        self._folders: dict[str, str] = {}
        self._branch: str | None = None
        self._looks_out = False

    def close(self) -> None:
        self._transcript.close()

    def look_out_for(self, logs: frozenset[str]) -> None:
        """From now on a response says whether a hook has read one of them."""
        workspace = self._workspace
        workspace.executor.call(journal.look_out_for, workspace.base, list(map(workspace.expand, logs)))
        self._looks_out = bool(logs)

    def send(self, event: PastEvent) -> Response:
        self._transcript.grow_to(event.written)
        self._switch_to(event.scene.branch)
        recorded = self._reader.fields(event)
        fields = self._relocation.of(recorded)
        response = self._deliver(event, fields)
        has_lost_its_decision = event.then not in ("none", response.decision) and event.name == "PreToolUse"
        if has_lost_its_decision and not (response.has_written or response.has_read_a_log):
            # The hook may know the home folder by its real path, and not by $HOME.
            as_typed = self._with_the_real_home.of(recorded)
            if as_typed != fields:
                second = self._deliver(event, as_typed)
                if second.decision == event.then or second.has_written or second.has_read_a_log:
                    return second
        return response

    def _deliver(self, event: PastEvent, fields: Object) -> Response:
        workspace = self._workspace
        cwd = self._folder(fields["cwd"])
        fields = fields | {"cwd": cwd}
        if event.name == "SubagentStop":
            fields["agent_transcript_path"] = self._subagents_transcript(event)
        verbatim = {name: Verbatim(value) for name, value in fields.items()}
        step = replace(self._step, event=event.name, tool=event.tool, cwd=cwd, fields=verbatim)
        fired: firing.Firing = deliver(self._driver, workspace, step).facts["firing"]
        replies = [self._reply(one, event, fields) for one in fired.ran]
        replies += [self._not_run(self._numbers[id(handler)]) for handler in fired.not_run]
        if not fired.ran:
            return Response(replies=tuple(replies))
        left = workspace.executor.call(journal.take, workspace.base)
        return Response(
            decision=fired.verdict.decision,
            replies=tuple(replies),
            rewrites_otherwise=self._rewrites_otherwise(event, fired),
            has_changed_state=left["has_changed"],
            appended=tuple(self._log_name(path) for path in left["appended"]),
            has_read_a_log=left["has_read_a_log"],
            was_slowed=self._looks_out,
        )

    def _switch_to(self, branch: str | None) -> None:
        """Or a guard of `main` would judge every past commit by the branch of today."""
        if branch in (None, self._branch):
            return
        self._branch = branch
        with suppress(git_state.GitError):  # such as a name that git no longer takes
            git_state.switch_to(self._workspace, str(branch))
        self._workspace.executor.call(journal.take, self._workspace.base)  # that was no hook's doing

    def _folder(self, cwd: str) -> str:
        """One that has gone since is made anew if it is ours. If not, hooks start at the top."""
        workspace = self._workspace
        if cwd not in self._folders:
            workspace.executor.call(workspaces.make_folders, workspace.base, [cwd])
            is_there = workspace.executor.call(tree.exists, f"{cwd}/.")
            self._folders[cwd] = cwd if is_there and os.path.isabs(cwd) else workspace.root
        return self._folders[cwd]

    def _subagents_transcript(self, event: PastEvent) -> str:
        file = event.scene.file
        path = f"{self._transcript.path.removesuffix('.jsonl')}/subagents/{file.name}"
        self._workspace.write({path: ""})
        with closing(GrowingTranscript(file, self._workspace, path, self._relocation)) as own:
            own.grow_to(event.offset + 1)
        return path

    def _reply(self, one: firing.Ran, event: PastEvent, fields: Object) -> Reply:
        number, run, verdict = self._numbers[id(one.handler)], one.run, one.verdict
        failure = mishaps.present_failure(run, verdict)
        hindrance = mishaps.hindrance(run, failure is not None, self._variables)
        if failure and not hindrance and self._misses_its_file(event, fields, run.stderr):
            hindrance = _FILE_IS_GONE
        if failure == mishaps.TIMED_OUT and self._step.timeout == PATIENCE < one.handler.timeout:
            hindrance = _MAY_BE_SLOW
        said = (verdict.model_sees or verdict.user_sees) if verdict.decision != "none" else ""
        return Reply(
            number, run.seconds, verdict.decision, clip(said.strip(), _LONGEST_REASON), failure, hindrance
        )

    def _misses_its_file(self, event: PastEvent, fields: Object, stderr: str) -> bool:
        key = tool_named(event.tool or "").path_field
        path = fields["tool_input"].get(key) if key else None
        if not isinstance(path, str) or os.path.basename(path) not in stderr:
            return False
        was_there = event.name == "PostToolUse" or (event.name == "PreToolUse" and event.tool != "Write")
        return was_there and not self._workspace.executor.call(tree.exists, path)

    def _not_run(self, number: int) -> Reply:
        kind = self._driver.config.handlers[number].type
        return Reply(number, hindrance=f"only Claude Code itself runs {kind} handlers")

    def _rewrites_otherwise(self, event: PastEvent, fired: firing.Firing) -> bool:
        if event.name != "PreToolUse" or fired.verdict.decision == "block":
            return False
        now = fired.verdict.specific.get("updatedInput")  # which is scrubbed
        if event.new_input is None or now is None:
            return event.new_input != now
        return bool(self._relocation.of(event.new_input) != self._workspace.fill(now))

    def _log_name(self, path: str) -> str:
        """The same in every lane."""
        return os.path.basename(path).replace(session_files.session_id(self._workspace), "<session>")
