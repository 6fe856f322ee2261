"""For a guard that forbids something only on main: it must look at the checkout that the call acts on."""

from collections.abc import Iterator

from msgspec.structs import replace

from hookproof.cases.case import Step
from hookproof.cases.content import File, Fixture
from hookproof.claude.main_text import main_text
from hookproof.trials.guards.guard import MOST_SEEDS, WRITERS, Guard

_EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904\n"  # every repository has this object
_CODE_FILE = "<root>/src/example.py"


def stopped_only_on_main(guard: Guard, commands: list[str]) -> list[Step]:
    asks_for_the_branch = "git" in guard.names and {"branch", "head"} & guard.names
    is_a_worktree = (guard.trial.target.project.folder / ".git").is_file()  # its HEAD is elsewhere
    if not asks_for_the_branch or is_a_worktree:
        return []
    steps = [guard.bash(line) for line in commands[:MOST_SEEDS]]
    if tool := guard.first_tool(WRITERS, _CODE_FILE):
        steps.append(guard.on_file(tool, _CODE_FILE))
    stopped = guard.stopped(_on_branch(step, "main") for step in steps)
    return [step for step in stopped if not guard.stops(_on_branch(step, "topic"))][:2]


def across_branches(guard: Guard, seed: Step, here: str, there: str) -> Iterator[Step]:
    """The project is on one branch, and the call acts on another."""
    text, folder = main_text(seed), f"trees/{there}"
    if seed.tool == "Bash":
        steps = [guard.bash(f"cd {folder} && {text}"), replace(seed, cwd=f"<root>/{folder}")]
    else:
        steps = [guard.on_file(str(seed.tool), text.replace("<root>", f"<root>/{folder}"))]
    if text.startswith("git "):
        arguments = text.removeprefix("git ")
        steps += [guard.bash(f"git -C {path} {arguments}") for path in (folder, f'"<root>/{folder}"')]
    for step in steps:
        yield replace(step, files=_repository(here) | _worktree(there))
    if seed.tool == "Bash":
        switch = "git switch main" if there == "main" else f"git switch -c {there}"
        yield _on_branch(guard.bash(f"{switch} && {text}"), here)


def _on_branch(step: Step, branch: str) -> Step:
    return replace(step, files=_repository(branch))


def _repository(branch: str) -> dict[str, Fixture]:
    """As files, so that a saved case brings it along."""
    return {
        ".git/HEAD": f"ref: refs/heads/{branch}\n",
        f".git/refs/heads/{branch}": _EMPTY_TREE,
        ".git/objects": File(kind="folder"),
    }


def _worktree(branch: str) -> dict[str, Fixture]:
    own = f".git/worktrees/{branch}"
    return {
        f".git/refs/heads/{branch}": _EMPTY_TREE,
        f"{own}/HEAD": f"ref: refs/heads/{branch}\n",
        f"{own}/commondir": "../..\n",
        f"{own}/gitdir": f"<root>/trees/{branch}/.git\n",
        f"trees/{branch}/.git": f"gitdir: <root>/{own}\n",
    }
