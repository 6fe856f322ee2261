"""The agent asks for a worktree: a WorktreeCreate hook makes one, and prints its path last."""

import os
from collections.abc import Iterator

from hookproof.check.finding import Finding, Rule
from hookproof.trials.breakdown import breakdown
from hookproof.trials.reaction import Reaction
from hookproof.trials.relation import relation
from hookproof.trials.relations.harmless import harmless
from hookproof.trials.target import softened
from hookproof.trials.trial import Trial
from hookproof.util.text import clip

WORKTREE_PATH = Rule(
    "trial-worktree",
    "A WorktreeCreate handler takes the place of Claude Code's own `git worktree add`, but names no folder.",
    "Make the worktree, and print its path as the last line of stdout. Send all else to stderr.",
)


@relation(after=[harmless])
def worktree_path(trial: Trial) -> Iterator[Finding]:
    seen = trial.first
    if trial.event != "WorktreeCreate" or seen.code != 0 or breakdown(seen) or trial.handler.is_async:
        return
    if cause := seen.note("no-worktree"):
        if not any(map(_may_name_one, trial.siblings)):
            found = trial.target.error(WORKTREE_PATH, f"prints no path, but {cause}")
            yield softened(found, _lacks_a_program(seen))
        return
    path = seen.verdict.specific["worktreePath"]
    if not _may_be_a_folder(seen, path):
        text = f"ends its stdout with `{clip(path, 100)}`, which is taken for the path, and is no folder"
        yield softened(trial.target.error(WORKTREE_PATH, text), _lacks_a_program(seen))


def _may_name_one(other: Trial) -> bool:
    return other.event == "WorktreeCreate" and other.first.note("no-worktree") is None


def _lacks_a_program(seen: Reaction) -> bool:
    """For a hook that leaves the work to a tool that is not installed here."""
    return bool(seen.missing)


def _may_be_a_folder(seen: Reaction, path: str) -> bool:
    if path.startswith(("<root>/..", "../", "/", "<home>", "<tmp>", "<base>")):
        return True  # not every change outside the project is seen
    name = os.path.normpath(path.removeprefix("<root>").lstrip("/"))
    was_made = any(f"{changed}/".startswith(f"{name}/") for changed in seen.changed)
    return was_made or os.path.isdir(seen.target.project.folder / name)
