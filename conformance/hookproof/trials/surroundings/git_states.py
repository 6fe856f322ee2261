"""Make the states of git that a hook may be waiting for."""

import posixpath
import re

from msgspec.structs import replace

from hookproof.cases.world import Git
from hookproof.engine.git_state import WORKTREE
from hookproof.trials.reaction import Reaction
from hookproof.trials.stimuli.made_up_events import Stimuli, file_names, in_the_project
from hookproof.trials.surroundings.states import LaunchAll, Retry, a_few, retried

_MOST_WORDS = 40
_MOST_FILES = 24
_ASKS_FOR_A_PLACE = re.compile(
    r"git( -[Cc] \S+)* rev-parse( --(show-toplevel|show-superproject-working-tree|git-dir|git-common-dir"
    r"|is-inside-work-tree|path-format=\w+))+"
)


def with_git(launch_all: LaunchAll, stimuli: Stimuli, askers: list[Reaction]) -> list[Retry]:
    bases = a_few([seen for seen in askers if seen.step.git is None])
    files = example_files(stimuli) if bases else {}
    modified = Git(branch="main", modified=files)
    staged = Git(branch="topic", staged=files, untracked={"new-notes.txt": ""})
    retries = retried(launch_all, [(base, replace(base.step, git=modified)) for base in bases])
    satisfied = [one.base for one in retries if _only_locates_the_repository(one.seen)]
    tries = [(base, replace(base.step, git=staged)) for base in bases if base not in satisfied]
    for base in filter(_may_mind_a_worktree, bases):
        tries.append((base, replace(base.step, git=Git(worktree="topic"), cwd=WORKTREE)))
    return [*retries, *retried(launch_all, tries)]


def _only_locates_the_repository(seen: Reaction) -> bool:
    """Then no other branch or index can matter to it."""
    reads_for_itself = any("/.git/" in path for path in seen.paths("read"))
    return not reads_for_itself and all(map(_ASKS_FOR_A_PLACE.fullmatch, _calls_of_git(seen)))


def _may_mind_a_worktree(seen: Reaction) -> bool:
    return "worktree" in seen.target.source and not seen.step.files and "file_path" not in seen.step.input


def _calls_of_git(seen: Reaction) -> list[str]:
    """Not those that git makes itself."""
    calls = [argv for argv in seen.started if posixpath.basename(argv[0]) == "git"]
    return [" ".join(["git", *args]) for program, *args in calls if "/git-core/" not in program]


def asks_git(seen: Reaction) -> bool:
    return bool(_calls_of_git(seen))


def misses_a_repository(seen: Reaction) -> bool:
    """For a plugin that finds the project's top by git: the project made up for it is an empty folder."""
    looks_for_one = asks_git(seen) or "<root>/.git" in seen.paths("missed")
    return seen.target.project.is_plugin and seen.step.git is None and looks_for_one


def example_files(stimuli: Stimuli) -> dict[str, str]:
    """New files of the kinds, and in the folders, that the hook's words name. Each holds all the words."""
    words = stimuli.words[:_MOST_WORDS]
    names = [name for word in words for name in file_names(word) if "example" in name]
    # What a pattern such as `lib/.*\.rb` matches names both a folder and a kind of file.
    whole = [word for word in words if re.fullmatch(r"\w[\w/-]*/a\.\w+", word)]
    suffixes = {posixpath.splitext(name)[1] for name in (*names, *whole)} - {""}
    folders = {posixpath.dirname(name) for name in names if name.endswith("/example.py")}
    named = sorted(folder for folder in folders if f"{folder}/" in words)
    places = ["", "src", *map(posixpath.dirname, whole), *named]
    paths = [
        in_the_project(f"{place}/example{end}") for place in places for end in sorted({*suffixes, ".py"})
    ]
    free = [path for path in dict.fromkeys(paths) if stimuli.is_free(path)]
    return dict.fromkeys(free[:_MOST_FILES], "\n".join([*words, ""]) or "pass\n")
