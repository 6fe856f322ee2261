"""Keep recorded calls as cases."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from hookproof.cases.case import Step
from hookproof.cases.expect import Decision
from hookproof.cases.loader import load_cases
from hookproof.cases.world import Git
from hookproof.claude.transcripts.past import PastEvent
from hookproof.claude.transcripts.rebuilding import EventReader
from hookproof.engine.cell import OpenCell
from hookproof.engine.git_state import GitError
from hookproof.engine.observation import Observation
from hookproof.project.delivery import fire_patiently
from hookproof.project.project import Project
from hookproof.project.saving import save_cases, without_secrets
from hookproof.replay.lane import Response
from hookproof.replay.relocation import Relocation
from hookproof.replay.summing_up import ReplayOutcome
from hookproof.util.files import read_bytes

MOST_OF_A_KIND = 20  # calls that one handler decides alike, unless they are picked
_LARGEST_CALL = 100_000  # characters
_USUAL_FIELDS = {"permission_mode": "default"}


class Kept(Struct):
    saved: list[str] = []
    left_out: Counter[str] = msgspec.field(default_factory=Counter)  # by reason


def keep_calls(
    file: Path, cell: OpenCell, project: Project, outcome: ReplayOutcome, picks: tuple[str, ...]
) -> Kept:
    """Each is sent again on its own and masked, and is saved only if that decides the same."""
    kept, seen = Kept(), _calls_in(file)
    cases: list[tuple[Step, Observation | None]] = []
    of_each_kind: Counter[object] = Counter()
    for recorded, event, response in _chosen(project, outcome, picks):
        step, now = without_secrets(recorded), response.decision
        deciders = tuple(reply.handler for reply in response.replies if reply.decision != "none")
        kind = (event.then, now, deciders)
        if (key := _key(step)) in seen:
            continue
        seen.add(key)
        of_each_kind[kind] += 1
        if not picks and of_each_kind[kind] > MOST_OF_A_KIND:
            kept.left_out[f"{MOST_OF_A_KIND} of their kind are enough; --pick takes any"] += 1
        elif len(key) > _LARGEST_CALL:
            kept.left_out["too large for a case file"] += 1
        else:
            step, alone = _sent_alone(cell, project, step, now, event.scene.branch)
            if objection := _objection(alone, now):
                kept.left_out[objection] += 1
            else:
                cases.append((step, alone))
    kept.saved = save_cases(file, cases) if cases else []
    return kept


def _sent_alone(
    cell: OpenCell, project: Project, step: Step, now: Decision, branch: str | None
) -> tuple[Step, Observation]:
    """The case names the branch only if the decision depends on it."""
    alone = fire_patiently(cell, project, step).seen
    if alone.decision != now and branch:
        step = replace(step, git=Git(branch=branch))
        with suppress(GitError):
            alone = fire_patiently(cell, project, step).seen
    return step, alone


def _objection(alone: Observation, now: Decision) -> str | None:
    if alone.refusals:
        return "the outcome may be the sandbox's doing"
    if alone.decision != now:
        return "the decision is another without the session before it, or with a secret masked"
    return None


def _chosen(
    project: Project, outcome: ReplayOutcome, picks: tuple[str, ...]
) -> Iterator[tuple[Step, PastEvent, Response]]:
    excused = {id(one.event) for one in outcome.differences if not one.counts}
    with EventReader() as reader:
        for one in outcome.replayed:
            portable = Relocation(project, one.session, "<root>", "<home>")
            for event, response in one.answered():
                if event.name != "PreToolUse" or not event.reached_hooks or id(event) in excused:
                    continue
                if not (picks or event.then != "none" or response.decision != "none"):
                    continue
                fields = reader.fields(event)
                spelled = json.dumps([event.tool, fields["tool_input"]], ensure_ascii=False)
                if picks and not any(json.dumps(pick, ensure_ascii=False)[1:-1] in spelled for pick in picks):
                    continue
                yield _step(portable.of(fields)), event, response


def _step(fields: dict[str, object]) -> Step:
    unusual = {
        name: fields[name]
        for name in ("permission_mode", "agent_id", "agent_type")
        if fields.get(name) != _USUAL_FIELDS.get(name)
    }
    cwd = fields["cwd"] if str(fields["cwd"]).startswith("<root>") else "<root>"
    keys = {"tool": fields["tool_name"], "input": fields["tool_input"], "cwd": cwd, "fields": unusual}
    return msgspec.convert(keys, Step)


def _key(step: Step) -> str:
    """A call's description is the model's remark, and makes no other case."""
    given = {name: value for name, value in step.input.items() if name != "description" and value is not None}
    return json.dumps([step.tool, step.cwd, given], sort_keys=True, default=str)


def _calls_in(file: Path) -> set[str]:
    cases = load_cases(read_bytes(file), str(file), file.stem) if file.exists() else []
    return {_key(step) for case in cases for step in case.steps}
