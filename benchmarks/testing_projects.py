"""`test`: its trials, a project's own cases, and a large tree."""

from collections.abc import Iterator
from pathlib import Path

from inputs import ON_THREADS, ONE_BY_ONE, add_files, guard_cases, guarded_project, hookproof, write
from recording import Recording
from timing import Command, Row

from hookproof.cli.choices import default_workers


def rows(folder: Path) -> Iterator[Row]:
    two, twenty = guarded_project(folder / "two", 2), guarded_project(folder / "twenty", 20)
    loop = _loop(["test", str(two)], two, default_workers())
    yield Row("`test` on 2 guards", hookproof("test", two), ON_THREADS, loop, 1.25)
    yield Row("`test` on 20 guards", hookproof("test", twenty), "2 guards", hookproof("test", two), 10)

    usual, tenfold = _with_cases(folder, 100), _with_cases(folder, 1000)
    loop = _loop(usual, Path(usual[1]), 1)
    yield Row("100 cases of your own", hookproof(*usual), ONE_BY_ONE, loop, 0.5)
    yield Row("1,000 cases of your own", hookproof(*tenfold), "100 cases", hookproof(*usual), 10)

    large = add_files(guarded_project(folder / "large", 2), 100_000)
    for name in ("check", "test"):
        yield Row(f"`{name}` among 100,000 files", hookproof(name, large), "3 files", hookproof(name, two), 2)


def _with_cases(folder: Path, how_many: int) -> list[str]:
    root = guarded_project(folder / f"cases-{how_many}", 1)
    write(root / "hook-tests/own.toml", guard_cases(how_many))
    return ["test", str(root), "-k", "own/"]


def _loop(arguments: list[str], project: Path, workers: int) -> Command:
    recording = Recording(arguments, project.with_suffix(".json"))
    recording.restore(project)
    return recording.as_loop(workers)
