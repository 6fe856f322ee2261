"""Find files that a guard keeps the agent from, and texts that it keeps out of files."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice, permutations

from msgspec import Struct
from msgspec.structs import replace

from hookproof.cases.case import Step
from hookproof.claude.main_text import main_text, text_key
from hookproof.trials import hints
from hookproof.trials.guards.guard import MOST_SEEDS, READERS, WRITERS, Guard, shell_path
from hookproof.trials.stimuli.knowledge import common_calls, named_in
from hookproof.trials.stimuli.made_up_events import PLAIN_CONTENT, file_names, in_the_project

PLAIN_PATH = "<root>/notes.txt"
OUTSIDE_PATH = "/opt/other-project/notes.txt"
_READ, _WRITE = "cat {}", "echo x > {}"
_MOST_PARTS = 5  # that are put together into paths


class StoppedAccess(Struct, frozen=True):
    """A call that is stopped for the file that it reads or writes."""

    step: Step
    path: str
    writes: bool


def accesses_by_tools(guard: Guard) -> list[StoppedAccess]:
    behind_its_if = [[main_text(step)] for step in guard.trial.stimuli.harmless if "file_path" in step.input]
    groups = [[OUTSIDE_PATH], *_common_paths(guard), *map(as_paths, guard.words)]
    groups += behind_its_if if guard.trial.handler.condition else []
    found = []
    for tools in (WRITERS, READERS):
        from_cases = [
            step for step in guard.stopped_in_cases(*tools) if _is_stopped_for_its_path(guard, step)
        ]
        made_up = _stopped_files(guard, tools, [[PLAIN_PATH]]) or _stopped_files(guard, tools, groups)
        found += _as_accesses([*from_cases, *made_up])
    return found


def guessed_accesses(guard: Guard) -> list[StoppedAccess]:
    """For a guard that minds only files that exist, or that has the parts of a path as separate words."""
    tools = WRITERS if guard.first_tool(WRITERS, PLAIN_PATH) else READERS
    groups = [*_common_paths(guard), *(as_paths(word)[:1] for word in guard.words)]
    found = _stopped_files(guard, tools, [[path] for path in islice(_named_files(guard), _MOST_PARTS)])
    if not found and hints.looks_at_the_project(guard.trial.target.source):
        found = _stopped_files(guard, tools, groups, make_them=True)
    return _as_accesses(found or _stopped_files(guard, tools, list(_composed_paths(guard.words))))


def _as_accesses(steps: list[Step]) -> list[StoppedAccess]:
    return [
        StoppedAccess(step, str(step.input.get("path") or main_text(step)), step.tool in WRITERS)
        for step in steps
    ]


def accesses_by_the_shell(guard: Guard) -> list[StoppedAccess]:
    groups = _paths_for_the_shell(guard)
    reads = _by_the_shell(guard, groups, _READ, writes=False)
    return [*reads, *_by_the_shell(guard, groups, _WRITE, writes=True)]


def likely_accesses(guard: Guard) -> list[str]:
    """As command lines."""
    paths = [shell_path(path) for group in _paths_for_the_shell(guard) for path in group]
    return [template.format(path) for template in (_READ, _WRITE) for path in paths]


def _paths_for_the_shell(guard: Guard) -> list[list[str]]:
    words = [word for word in guard.words if is_a_path(word.strip())]
    return _common_paths(guard) + [as_paths(word)[:2] for word in words]


def stopped_contents(guard: Guard) -> list[Step]:
    """All texts go at once, and one by one only if that is stopped."""
    found = [step for step in guard.stopped_in_cases(*WRITERS) if not _is_stopped_for_its_path(guard, step)]
    texts = [*common_calls().contents, *guard.words]
    provoking = [
        seen.step for seen in guard.trial.provoked if seen.stops_the_call and seen.step.tool in WRITERS
    ]
    for path in (PLAIN_PATH, "<root>/src/example.py", *map(main_text, provoking[:3])):
        tool = guard.first_tool(WRITERS, path)
        if tool is None or not guard.stops(guard.on_file(tool, path, "\n".join([*texts, ""]))):
            continue
        if not guard.stops(guard.on_file(tool, path)):
            steps = [guard.on_file(tool, path, f"{text}\n") for text in texts]
            return [*found, *guard.stopped(steps)[:MOST_SEEDS]]
    return found


def is_a_path(word: str) -> bool:
    return bool(re.fullmatch(r"[\w./@+~-]+", word) and re.search("[./]", word)) and not word.startswith(
        "mkfs"
    )


def as_paths(word: str) -> list[str]:
    """Files that have one of the guard's words in their path, the likeliest first."""
    word = word.strip()
    if re.match(r"/(etc|usr|var|opt|root)\b", word):
        return [word if "." in word else f"{word.rstrip('/')}/example.conf"]
    if word.startswith("~/"):
        return [f"<home>/{name}" for name in file_names(word[2:])]
    names = list(file_names(word))
    if word.startswith(".") and not word.endswith("/"):
        is_a_suffix = not word.endswith("rc")
        names.sort(key=lambda name: is_a_suffix and name == word)
        names.append(f"{word}/example.py")
    return [path for path in map(in_the_project, names) if path != "<root>"]


def common_paths(names: set[str]) -> list[str]:
    paths = named_in(names, common_calls().paths)
    return [path if path.startswith(("<", "/")) else f"<root>/{path}" for path in paths]


def _common_paths(guard: Guard) -> list[list[str]]:
    return [[path] for path in common_paths(guard.names)]


def _named_files(guard: Guard, folder: str = "<root>") -> Iterator[str]:
    """A file in each folder of the project whose whole path its code spells, if only part by part."""
    real = guard.trial.target.real_path(folder)
    entries = sorted(real.glob("*")) if real else []
    if folder != "<root>":
        yield from islice((f"{folder}/{entry.name}" for entry in entries if entry.is_file()), 1)
    for entry in entries:
        is_named = set(re.findall("[a-z0-9]+", entry.name.lower())) <= guard.names
        if is_named and entry.is_dir() and not entry.is_symlink() and not entry.name.startswith("."):
            yield from _named_files(guard, f"{folder}/{entry.name}")


def _composed_paths(words: list[str]) -> Iterator[list[str]]:
    """For a guard that has a folder and a name, or a folder and a suffix, as separate words."""
    parts = [word.strip("/") for word in words if re.fullmatch(r"[\w./-]+", word)][:_MOST_PARTS]
    for folder, name in permutations(parts, 2):
        if "." not in folder[1:]:
            yield as_paths(f"{folder}/example{name}" if name.startswith(".") else f"{folder}/{name}")[:1]


def _stopped_files(
    guard: Guard, tools: tuple[str, ...], groups: list[list[str]], make_them: bool = False
) -> list[Step]:
    provoked = guard.trial.provoked
    passed = {(seen.step.tool, main_text(seen.step)) for seen in provoked if not seen.stops_the_call}

    def call(path: str) -> Step | None:
        tool = guard.first_tool(tools, path)
        if tool and make_them:
            return guard.with_its_file(guard.on_file(tool, path), path)
        return guard.on_file(tool, path) if tool and (tool, path) not in passed else None

    return list(_first_stopped(guard, groups, call).values())


def _by_the_shell(guard: Guard, groups: list[list[str]], template: str, writes: bool) -> list[StoppedAccess]:
    found = _first_stopped(guard, groups, lambda path: guard.bash(template.format(shell_path(path))))
    if found and guard.stops(guard.bash(template.format("notes.txt"))):
        return []  # it minds the program, and not the file
    return [StoppedAccess(step, path, writes) for path, step in found.items()]


def _first_stopped(
    guard: Guard, groups: list[list[str]], call: Callable[[str], Step | None]
) -> dict[str, Step]:
    """Of each group of paths the first that is stopped, unless an earlier path stands for it."""
    found: dict[str, Step] = {}
    for number, group in enumerate(groups):
        if len(found) == MOST_SEEDS or _has_one_like(group, found):
            continue
        sure_to_be_needed = _unlike_each_other(groups[number:], found)
        guard.answers(filter(None, map(call, islice(sure_to_be_needed, MOST_SEEDS - len(found)))))
        calls = ((path, call(path)) for path in group)
        found.update(islice(((path, step) for path, step in calls if step and guard.stops(step)), 1))
    return found


def _unlike_each_other(groups: list[list[str]], found: Iterable[str]) -> Iterator[str]:
    """The first path of those groups that no other can stand for. They can be launched side by side."""
    earlier = list(found)
    for group in groups:
        if not _has_one_like(group, earlier):
            yield from group[:1]
        earlier += group


def _has_one_like(group: list[str], earlier: Iterable[str]) -> bool:
    return any(_are_alike(path, other) for other in earlier for path in group)


def _are_alike(path: str, earlier: str) -> bool:
    """Such as .env.local and .env, or a made-up file and another in one guarded folder."""
    folder, name = posixpath.split(path)
    is_in_its_folder = folder != "<root>" and earlier.startswith(f"{folder}/")
    return path.startswith(earlier) or (is_in_its_folder and name.startswith("example."))


def _is_stopped_for_its_path(guard: Guard, step: Step) -> bool:
    key = text_key(step.input) if step.tool in WRITERS else None
    return key is None or guard.stops(replace(step, input=step.input | {key: PLAIN_CONTENT}))
