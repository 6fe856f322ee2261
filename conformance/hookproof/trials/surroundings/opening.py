"""Many hooks leave at their first question. Make what a launch asked for, and try again."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from hookproof.cases.case import Step
from hookproof.cases.content import File, Fixture
from hookproof.cases.world import Git
from hookproof.claude.main_text import main_text
from hookproof.engine.git_state import WORKTREE, GitError
from hookproof.executor import tree
from hookproof.executor.messages import ExecutorError
from hookproof.trials import complaints
from hookproof.trials.breakdown import breakdown
from hookproof.trials.reaction import Attempt, Reaction, in_any_session
from hookproof.trials.stimuli.made_up_events import Stimuli, file_names, in_the_project
from hookproof.trials.surroundings import made_up_transcripts
from hookproof.trials.target import Target

LaunchAll = Callable[[Iterable[Attempt]], list[Reaction]]

_ROUNDS = 2  # one state may lead to the question for another
_MOST_PATHS = 4
_MOST_WORDS = 40
_MOST_FILES = 24
_LARGEST_MODULE = 200_000  # bytes that are read
_CODE = re.compile(r"\.(py[co]?|[cm]?[jt]s|so|node|pm|pl|rb|php|sh|bash)$")
_INSTALLED = re.compile(r"/(node_modules|\.git|bin|\.?venv)(/|$)")
# Locks, globs that found nothing, Claude Code's own files, and those of other programs.
_NO_STATE = re.compile(r"\.(lock|pid)$|[*?]|/\.claude/projects/|^(?!<root>/|<tmp>/|<home>/\.claude/)")
_RUNTIMES_OWN = ("package.json", "tsconfig.json", "pyvenv.cfg")
# What a hook may rightly say about a state that we made up.
_ABOUT_THE_STATE = re.compile(
    r"invalid|corrupt|pars(e|ing)|malformed|skip|disabled|bypass|empty|missing|fail|error|could ?n"
    r"|unexpected",
    re.IGNORECASE,
)


def opened(target: Target, stimuli: Stimuli, usual: list[Reaction], launch_all: LaunchAll) -> list[Reaction]:
    """The launches that got further than the usual ones, of which the first is the most ordinary."""
    found: list[Reaction] = []
    latest = [seen for seen in usual if not seen.stops_the_call and not breakdown(seen)]
    for _ in range(_ROUNDS):
        tries = [*_with_files(latest), *_with_git(target, stimuli, latest)]
        tries += _with_earlier_work(stimuli, latest)
        reactions = where_possible(launch_all, [step for _, step in tries])
        pairs = [(base, seen) for (base, _), seen in zip(tries, reactions, strict=True) if seen]
        pairs = [(base, seen) for base, seen in pairs if _is_sound(seen)]
        found += [seen for base, seen in pairs if _does_more(seen, base)]
        latest = [seen for base, seen in pairs if _questions(seen) - _questions(base)]
        latest = [seen for seen in latest if not seen.effect]
    return list(dict.fromkeys(found))


def where_possible(launch_all: LaunchAll, steps: list[Step]) -> list[Reaction | None]:
    """None for a step whose state cannot be made in this project, as without git or below a link."""
    try:
        return list(launch_all(Attempt(step, watched=True) for step in steps))
    except (GitError, ExecutorError):
        if len(steps) == 1:
            return [None]
        return [where_possible(launch_all, [step])[0] for step in steps]


def _is_sound(seen: Reaction) -> bool:
    """Our state may be nonsense to it, so a failure counts only if no state could cause it."""
    if breakdown(seen):
        return complaints.shows_a_bug(seen.run.stderr) and not seen.run.refusals
    return seen.effect is not None or not _ABOUT_THE_STATE.search(seen.unheard)


def _does_more(seen: Reaction, base: Reaction) -> bool:
    def signs(one: Reaction) -> set[object]:
        shown = (one.effect, one.code and "exit", one.run.stdout and "stdout", one.run.stderr and "stderr")
        return {*filter(None, shown), *one.verdict.answer, *(call.program for call in one.called)}

    return bool(signs(seen) - signs(base))


def _questions(seen: Reaction) -> set[str]:
    others = {"git": asks_git(seen), "transcript": made_up_transcripts.was_read(seen)}
    return {*_sought(seen), *(name for name in others if others[name])}


def _a_few(reactions: list[Reaction]) -> list[Reaction]:
    """The most ordinary event, and the one with the most words."""
    return list(dict.fromkeys([*reactions[:1], *reactions[-1:]]))


def _with_files(reactions: list[Reaction]) -> Iterator[tuple[Reaction, Step]]:
    seekers: dict[str, list[Reaction]] = {}
    for seen in reactions:
        for path in _sought(seen):
            seekers.setdefault(path, []).append(seen)
    for path in list(seekers)[:_MOST_PATHS]:
        for seen in _a_few(seekers[path]):
            for fixture in _likely_contents(path):
                yield seen, replace(seen.step, files=seen.step.files | {path: fixture})


def _sought(seen: Reaction) -> Iterator[str]:
    """The paths that it missed and its code names, less those that it went on to make."""
    present = [*seen.paths("wrote"), main_text(seen.step)]
    for path in seen.paths("missed"):
        if any(kind.search(path) for kind in (_CODE, _INSTALLED, _NO_STATE)):
            continue
        if any(f"{other}/".startswith(f"{path}/") for other in present):
            continue
        name = posixpath.basename(in_any_session(path).replace("<session>", ""))
        name = name.removesuffix(".json").strip("-_.") or posixpath.basename(posixpath.dirname(path))
        if posixpath.basename(path) not in _RUNTIMES_OWN and any(name in text for text in _code_of(seen)):
            yield in_any_session(path)


def _code_of(seen: Reaction) -> Iterator[str]:
    """Also of the project's modules that it loaded, and of a script behind a launcher."""
    yield seen.target.source
    for path in seen.paths("read"):
        if _CODE.search(path) and not _INSTALLED.search(path) and (file := seen.target.real_path(path)):
            yield _text_of(file)


@cache
def _text_of(file: Path) -> str:
    return tree.read(str(file), _LARGEST_MODULE) or ""


def _likely_contents(path: str) -> list[Fixture]:
    suffix = posixpath.splitext(path)[1]
    if suffix in (".json", ".jsonl"):
        return ["{}\n"]
    if suffix in (".md", ".txt"):
        return ["- [ ] notes\n"]
    return [""] if suffix else ["", File(kind="folder")]


def asks_git(seen: Reaction) -> bool:
    return any(posixpath.basename(argv[0]) == "git" for argv in seen.started)


def misses_a_repository(seen: Reaction) -> bool:
    """For a plugin that finds the project's top by git: the project made up for it is an empty folder."""
    looks_for_one = asks_git(seen) or "<root>/.git" in seen.paths("missed")
    return seen.target.project.is_plugin and seen.step.git is None and looks_for_one


def _with_git(target: Target, stimuli: Stimuli, reactions: list[Reaction]) -> Iterator[tuple[Reaction, Step]]:
    for seen in _a_few([seen for seen in reactions if seen.step.git is None and asks_git(seen)]):
        files = example_files(stimuli)
        yield seen, replace(seen.step, git=Git(branch="main", modified=files))
        yield seen, replace(seen.step, git=Git(branch="topic", staged=files, untracked={"new-notes.txt": ""}))
        if "worktree" in target.source and not seen.step.files and "file_path" not in seen.step.input:
            yield seen, replace(seen.step, git=Git(worktree="topic"), cwd=WORKTREE)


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


def _with_earlier_work(stimuli: Stimuli, reactions: list[Reaction]) -> Iterator[tuple[Reaction, Step]]:
    readers = [seen for seen in reactions if not seen.step.before and made_up_transcripts.was_read(seen)]
    for seen in _a_few(readers):
        yield seen, made_up_transcripts.after_work(seen.step, [])
        yield seen, made_up_transcripts.after_work(seen.step, stimuli.words[:_MOST_WORDS])
