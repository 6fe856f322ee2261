"""The agent has changed folder: the same outcome."""

from collections.abc import Iterator

from msgspec.structs import replace

from hookproof.cases.case import Step
from hookproof.cases.content import File
from hookproof.cases.world import Git
from hookproof.check.finding import Finding, Rule
from hookproof.check.vocabulary import BEFORE_ANY_CD
from hookproof.trials.momentary import without_numbers
from hookproof.trials.reaction import Attempt, Reaction
from hookproof.trials.relation import relation
from hookproof.trials.relations.spaces import spaces
from hookproof.trials.same_outcome import SUBFOLDER, Variation, same_outcome
from hookproof.trials.surroundings.git_states import misses_a_repository
from hookproof.trials.surroundings.states import where_possible
from hookproof.trials.trial import Trial

CD = Rule(
    "trial-cd",
    "The handler stops working once the agent has changed folder.",
    'Start every path from "$CLAUDE_PROJECT_DIR" or "$CLAUDE_PLUGIN_ROOT".',
)


@relation(after=[spaces])
def cd(trial: Trial) -> Iterator[Finding]:
    if trial.event in BEFORE_ANY_CD:
        return
    # One that was sent from another worktree has changed folder already.
    for example in (seen for seen in trial.examples if seen.step.cwd == "<root>"):
        base = _in_an_ordinary_project(trial, example)
        moved = Attempt(replace(base.step, cwd=f"<root>/{SUBFOLDER}"), watched=bool(base.changed))
        may_differ = not _decides_about_a_file(base) and _goes_by_the_events_folder(trial, base, moved)
        yield from same_outcome(trial, CD, [Variation("after a `cd`", base, moved, may_differ)])


def _in_an_ordinary_project(trial: Trial, seen: Reaction) -> Reaction:
    if not misses_a_repository(seen):
        return seen
    (in_a_repository,) = where_possible(trial.launch_all, [replace(seen.step, git=Git())])
    return in_a_repository or seen


def _decides_about_a_file(base: Reaction) -> bool:
    """For a guard of paths: they are absolute, and mean the same in every folder."""
    return "file_path" in base.step.input and base.effect is not None


def _goes_by_the_events_folder(trial: Trial, base: Reaction, moved: Attempt) -> bool:
    """For a hook that knows that a command means something else in another folder.

    Its outcome follows the event's `cwd`, wherever its process is.
    """

    def outcome(step: Step) -> object:
        return _outcome(trial.launch(replace(moved, step=step)))

    step = moved.step
    if outcome(step) == _outcome(base):
        return False
    not_told = replace(step, fields=step.fields | {"cwd": "<root>"})
    files = {step.cwd: File(kind="folder")} | step.files
    only_told = replace(step, cwd="<root>", fields=step.fields | {"cwd": step.cwd}, files=files)
    return outcome(not_told) == _outcome(base) or outcome(only_told) == outcome(step)


def _outcome(seen: Reaction) -> tuple[str | None, set[str]]:
    """Only the folders of the files, whose names may be random."""
    return seen.effect, {without_numbers(path.rpartition("/")[0]) for path in seen.changed}
