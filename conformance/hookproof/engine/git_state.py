"""Bring a workspace into the state of git that a step asks for. Git runs in the sandbox, as a hook does."""

from hookproof.cases.world import Git
from hookproof.engine.workspace import Workspace
from hookproof.executor import process
from hookproof.executor.messages import Launch
from hookproof.executor.places import is_within
from hookproof.util.errors import HookproofError
from hookproof.util.text import clip, printable

WORKTREE = "<worktree>"
_PATIENCE = 120  # seconds, since a large tree may have to be committed
# None of the project's own git hooks or helpers may run.
_SETTINGS = {
    "user.name": "hookproof",
    "user.email": "hookproof@example.invalid",
    "core.hooksPath": "/dev/null",
    "core.fsmonitor": "false",
    "core.compression": "0",
    "commit.gpgSign": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
}
_COMMIT = """\
branch=$1 second_branch=$2 second_tree=$3
if [ ! -e .git ]; then
    git init --quiet --template= --initial-branch=main
    mkdir .git/info .git/hooks
    printf '%s\\n' node_modules .venv __pycache__ >.git/info/exclude
fi
git add --all
if ! git diff --quiet --cached HEAD -- 2>/dev/null; then
    git commit --quiet --allow-empty --message 'Add the files'
fi
if [ -n "$branch" ]; then
    git update-ref "refs/heads/$branch" HEAD
    git symbolic-ref HEAD "refs/heads/$branch"
fi
if [ -n "$second_branch" ] && [ ! -e "$second_tree/.git" ]; then
    git update-ref "refs/heads/$second_branch" HEAD
    git worktree add --quiet --force "$second_tree" "$second_branch"
fi
"""
_RENAME = """\
[ -e .git ] || exit 0
[ "$(git symbolic-ref --quiet HEAD)" != "refs/heads/$1" ] || exit 0
git update-ref "refs/heads/$1" HEAD
git symbolic-ref HEAD "refs/heads/$1"
"""
_STASH = "git stash push --quiet --include-untracked"
_BRANCH_OFF = """\
git add --all
commit=$(git commit-tree -p HEAD -m "Work on $1" "$(git write-tree)")
git update-ref "refs/heads/$1" "$commit"
git reset --quiet --hard
"""
# A fixture's time is fixed, and git would overlook a change that keeps the size.
_STAGE = """\
staged=$1
shift
touch "$@"
for file in "$@"; do
    [ "$staged" -gt 0 ] || break
    git -C "${file%/*}" add --force -- "$file"
    staged=$((staged - 1))
done
"""


class GitError(HookproofError):
    """Git is missing, or could not make the state."""


def set_up(workspace: Workspace, git: Git) -> None:
    # Or a hook's `git status` would rewrite the index, which is as new as the files.
    workspace.setup = {**workspace.setup, "env": workspace.setup["env"] | {"GIT_OPTIONAL_LOCKS": "0"}}
    # To count as modified, a file must have been committed.
    new = [name for name in map(_in_the_first_tree, git.modified) if workspace.read(name) is None]
    workspace.write(dict.fromkeys(new, ""))
    _run(workspace, _COMMIT, git.branch or "", git.worktree or "", workspace.locate(WORKTREE))
    for branch, committed in git.unmerged.items():
        _change(workspace, committed)
        _run(workspace, _BRANCH_OFF, branch)
    if git.stashed:
        _change(workspace, git.stashed)
        _run(workspace, _STASH)
    if files := git.staged | git.modified | git.untracked:
        _change(workspace, files, staged=len(git.staged))


def switch_to(workspace: Workspace, branch: str) -> None:
    """Only the name changes: the commit, the index and the files stay. With no repository, nothing does."""
    _run(workspace, _RENAME, branch)


def _change(workspace: Workspace, files: dict[str, str], staged: int = 0) -> None:
    """Write the files, and stage so many of the first."""
    workspace.write(files)
    _run(workspace, _STAGE, str(staged), *map(workspace.locate, files))


def _in_the_first_tree(name: str) -> str:
    return name.removeprefix(f"{WORKTREE}/")


def _run(workspace: Workspace, script: str, *arguments: str) -> None:
    repository = workspace.names.get("<repository>", workspace.root)
    top = repository if is_within(workspace.root, repository) else workspace.root
    env = {**workspace.setup["env"], "HOME": workspace.home, "GIT_CONFIG_COUNT": str(len(_SETTINGS))}
    for number, (key, value) in enumerate(_SETTINGS.items()):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    argv = ["/bin/sh", "-ec", script, "sh", *arguments]
    launch = Launch(argv=argv, cwd=top, env=env, timeout=_PATIENCE)
    (ended,) = workspace.executor.call(process.launch, workspace.base, workspace.setup["shell"], [launch])
    if ended["exit_code"] != 0:
        cause = workspace.scrub(ended["stderr"]).strip() or ended["error"] or ended["ending"]
        raise GitError(f"cannot set up `git`: {printable(clip(cause, 300))}")
