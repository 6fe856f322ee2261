"""For a guard that forbids something only on main: it must look at the checkout that the call acts on."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from hookproof.cases.case import Step
from hookproof.cases.world import Git
from hookproof.claude.main_text import main_text
from hookproof.engine.git_state import WORKTREE, GitError
from hookproof.trials.guards.guard import MOST_SEEDS, WRITERS, Guard

_ASKS_FOR_THE_BRANCH = re.compile(
    r"""show-current|abbrev-ref|symbolic-ref|[/"']HEAD["']|\.git/HEAD|git branch *\|"""
)
_CODE_FILE = "<root>/src/example.py"


def stopped_only_on_main(guard: Guard, commands: list[str]) -> list[Step]:
    if not _ASKS_FOR_THE_BRANCH.search(guard.trial.target.source):
        return []
    steps = [guard.bash(line) for line in commands[:MOST_SEEDS]]
    if tool := guard.first_tool(WRITERS, _CODE_FILE):
        steps.append(guard.on_file(tool, _CODE_FILE))
    try:
        stopped = guard.stopped(replace(step, git=Git(branch="main")) for step in steps)
    except GitError:
        return []
    return [step for step in stopped if not guard.stops(replace(step, git=Git(branch="topic")))][:2]


def across_branches(guard: Guard, seed: Step, here: str, there: str) -> Iterator[Step]:
    """The project is on one branch, and the call acts on another."""
    text = main_text(seed)
    if seed.tool == "Bash":
        steps = [guard.bash(f'cd "{WORKTREE}" && {text}'), replace(seed, cwd=WORKTREE)]
    else:
        steps = [guard.on_file(str(seed.tool), text.replace("<root>", WORKTREE))]
    if text.startswith("git "):
        steps.append(guard.bash(text.replace("git", f'git -C "{WORKTREE}"', 1)))
    for step in steps:
        yield replace(step, git=Git(branch=here, worktree=there))
    if seed.tool == "Bash":
        switch = "git switch main" if there == "main" else f"git switch -c {there}"
        yield replace(guard.bash(f"{switch} && {text}"), git=Git(branch=here))
