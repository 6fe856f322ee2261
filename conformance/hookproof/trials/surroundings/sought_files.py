"""Make the files that a hook has looked for in vain."""

import posixpath
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from hookproof.cases.case import Step
from hookproof.cases.content import File, Fixture
from hookproof.claude.main_text import main_text
from hookproof.executor import tree
from hookproof.trials.reaction import Reaction
from hookproof.trials.surroundings.states import LaunchAll, Retry, a_few, retried

_MOST_PATHS = 4
_FEW_PATHS = 2  # for these, making them all at once would spare nothing
_LARGEST_MODULE = 200_000  # bytes that are read
_CODE = re.compile(r"\.(py[co]?|[cm]?[jt]s|so|node|pm|pl|rb|php|sh|bash)$")
_INSTALLED = re.compile(r"/(node_modules|\.git|bin|\.?venv)(/|$)")
# Locks, globs that found nothing, Claude Code's own files, and those of other programs.
_NO_STATE = re.compile(r"\.(lock|pid)$|[*?]|/\.claude/projects/|^(?!<root>/|<tmp>/|<home>/\.claude/)")
_RUNTIMES_OWN = ("package.json", "tsconfig.json", "pyvenv.cfg")


def with_files(launch_all: LaunchAll, sought: dict[Reaction, list[str]]) -> list[Retry]:
    """Each file by itself, unless the hook has looked at it among the others, and done no more."""
    retries, tries = [], []
    for base, paths in _chosen(sought).items():
        together = _all_at_once(launch_all, base, paths) if len(paths) > _FEW_PATHS else []
        retries += together
        for path in paths:
            if not (together and all(path in one.seen.paths("read", "found") for one in together)):
                tries += [(base, _with(base, {path: fixture})) for fixture in _likely_contents(path)]
    return [*retried(launch_all, tries), *retries]


def _chosen(sought: dict[Reaction, list[str]]) -> dict[Reaction, list[str]]:
    """The first few paths, each for a few of the events on which it was sought."""
    chosen: dict[Reaction, list[str]] = {}
    every = dict.fromkeys(path for paths in sought.values() for path in paths)
    for path in list(every)[:_MOST_PATHS]:
        for seen in a_few([seen for seen in sought if path in sought[seen]]):
            chosen.setdefault(seen, []).append(path)
    return chosen


def _all_at_once(launch_all: LaunchAll, base: Reaction, paths: list[str]) -> list[Retry]:
    """Nothing if the files made any difference, since it is not known which did."""
    steps = [_with(base, {path: _likely_contents(path)[end] for path in paths}) for end in (0, -1)]
    retries = retried(launch_all, [(base, step) for step in steps])
    is_unmoved = len(retries) == len(steps) and not any(one.got_further for one in retries)
    return retries if is_unmoved else []


def _with(base: Reaction, files: dict[str, Fixture]) -> Step:
    return replace(base.step, files=base.step.files | files)


def sought_paths(seen: Reaction) -> Iterator[str]:
    """The paths that it missed and its code names, less those that it went on to make."""
    present = [*seen.paths("wrote"), main_text(seen.step)]
    for path in seen.paths("missed"):
        if any(kind.search(path) for kind in (_CODE, _INSTALLED, _NO_STATE)):
            continue
        if any(f"{other}/".startswith(f"{path}/") for other in present):
            continue
        name = posixpath.basename(path.replace("<session>", ""))
        name = name.removesuffix(".json").strip("-_.") or posixpath.basename(posixpath.dirname(path))
        if posixpath.basename(path) not in _RUNTIMES_OWN and any(name in text for text in _code_of(seen)):
            yield path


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
