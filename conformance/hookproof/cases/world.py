"""What a hook finds around it: programs that stand in for real ones, and the state of git."""

from typing import Annotated

from msgspec import Meta

from hookproof.cases.content import Table

# A name on the PATH, or a path such as node_modules/.bin/eslint.
Program = Annotated[str, Meta(pattern=r"^(?!(.*/)?\.{0,2}$)[^\x00\n]+$")]
Branch = Annotated[str, Meta(pattern=r"^[^-\s\x00][^\s\x00]*$")]


class Stub(Table, frozen=True):
    """How a program answers."""

    exit: Annotated[int, Meta(ge=0, le=255)] = 0
    stdout: str = ""
    stderr: str = ""
    run: str = ""  # shell code that comes first, with the call's arguments
    # Globs. The real program gets each call with no argument that fits `only`, or one that fits `unless`.
    only: list[str] = []
    unless: list[str] = []


class Git(Table, frozen=True):
    """A repository in which all is committed, but for the files named here, each with its text."""

    branch: Branch | None = None  # left out: the project's own, or main
    modified: dict[str, str] = {}
    staged: dict[str, str] = {}
    untracked: dict[str, str] = {}
    stashed: dict[str, str] = {}  # the files of one stash
    unmerged: dict[Branch, dict[str, str]] = {}  # other branches, each with the files of its one commit
    worktree: Branch | None = None  # the branch of a second worktree, which is <worktree>
