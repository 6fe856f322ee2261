"""The one judge: compare an observation with what a step expects."""

from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import Any

from msgspec.structs import asdict, replace

from hookproof.cases.content import listed, spell_out
from hookproof.cases.expect import Checks, Expect, FileMatch, Match
from hookproof.engine.judge_calls import call_mismatches
from hookproof.engine.matching import holds, mismatch, text_mismatches
from hookproof.engine.observation import HandlerRun, Observation
from hookproof.engine.results import Mismatch
from hookproof.executor.messages import Change
from hookproof.suites.suite import Check

_NO_WHITE_SPACE = str.maketrans("", "", " \t\r\n")


def version_key(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in version.split(".") if part.isdigit())


def applicable(expect: Expect, shell: str, claude: str | None) -> Expect:
    """The expectation with every `when` that applies laid over it."""
    for when in expect.when:
        older = when.claude_before is None or (
            claude and version_key(claude) < version_key(when.claude_before)
        )
        if older and when.shell in (None, shell):
            given = asdict(when)
            expect = replace(
                expect, **{key: given[key] for key in Checks.__struct_fields__ if given[key] is not None}
            )
    return expect


def judge(alternatives: list[Expect], seen: Observation, whole_tree: bool) -> list[Mismatch]:
    """Nothing if one alternative holds; otherwise how the nearest one does not."""
    return min((list(dict.fromkeys(_mismatches(one, seen, whole_tree))) for one in alternatives), key=len)


def _mismatches(expect: Expect, seen: Observation, whole_tree: bool) -> Iterator[Mismatch]:
    troubles = [run.trouble for run in seen.handlers if run.trouble]
    if troubles and expect.state is None:  # all else would only follow from this
        yield from _of("ending", [mismatch("the hook", "that it runs and ends by itself", troubles[0])])
        return
    if not seen.handlers and any(
        key is not None for key in (expect.exit, expect.stdout, expect.stderr, expect.state)
    ):
        yield mismatch("handlers", "at least one", "none matched")
    for run in seen.handlers:
        yield from _handler_mismatches(expect, run)
    yield from _host_mismatches(expect, seen)
    named = expect.files or {}
    covered = list(named)
    for path, wanted in named.items():
        match = wanted if isinstance(wanted, FileMatch) else FileMatch(text=wanted)
        if "*" in path and path not in seen.changes:
            found = {name: change for name, change in seen.changes.items() if fnmatchcase(name, path)}
            covered += found
            yield from _glob_mismatches(path, match, found)
        else:
            yield from _file_mismatches(path, match, seen.changes.get(path))
    if expect.other_files == "unchanged" or (whole_tree and expect.other_files is None):
        yield from _stray_changes(covered, seen.changes)
    elif expect.other_files == "project-unchanged":
        # Paths in the project are relative; all others start with a folder's name, or are absolute.
        inside = {path: change for path, change in seen.changes.items() if not path.startswith(("<", "/"))}
        yield from _stray_changes(covered, inside)


def _of(check: Check | None, mismatches: Iterable[Mismatch]) -> Iterator[Mismatch]:
    return (replace(one, check=check) for one in mismatches)


def _one_of(what: str, wanted: Any, observed: object) -> Iterator[Mismatch]:
    if wanted is not None and observed not in listed(wanted):
        yield mismatch(what, " or ".join(map(str, listed(wanted))), str(observed))


def _handler_mismatches(expect: Expect, run: HandlerRun) -> Iterator[Mismatch]:
    if expect.exit != "nonzero":
        yield from _of("exit", _one_of("exit code", expect.exit, run.exit_code))
    elif not run.exit_code:
        yield from _of("exit", [mismatch("exit code", "not 0", str(run.exit_code))])
    if run.state in ("crashed", "not-started") and expect.state is None and expect.exit is None:
        yield mismatch(
            run.name or "the hook", "that it works", f"{run.state}, with exit code {run.exit_code}"
        )
    yield from _one_of("state", expect.state, run.state)
    yield from _of("stdout", text_mismatches("stdout", expect.stdout, run.stdout))
    yield from _of("stderr", text_mismatches("stderr", expect.stderr, run.stderr))
    if expect.memory_mib is not None and (
        run.memory_kib is None or run.memory_kib > expect.memory_mib * 1024
    ):
        yield mismatch(
            "memory", f"at most {expect.memory_mib} MiB", "more" if run.memory_kib else "not measured"
        )


def _host_mismatches(expect: Expect, seen: Observation) -> Iterator[Mismatch]:
    yield from _one_of("decision", expect.decision, seen.decision)
    yield from _one_of("handlers", expect.handlers, len(seen.handlers))
    yield from _one_of("the tool ran", expect.tool_ran, seen.tool_ran)
    yield from _one_of("a process outlived the hook", expect.strays, seen.strays)
    for what, wanted, observed in (
        ("what the model sees", expect.model_sees, seen.model_sees),
        ("what the user sees", expect.user_sees, seen.user_sees),
    ):
        yield from text_mismatches(
            what, Match(has=wanted) if wanted and isinstance(wanted, str) else wanted, observed
        )
    yield from call_mismatches(expect.called or {}, seen.called)
    yield from text_mismatches("CLAUDE_ENV_FILE", expect.env_file, seen.env_file)
    for name, fact in (expect.facts or {}).items():
        if name not in seen.facts or not holds(fact, seen.facts[name]):
            yield mismatch(name, repr(fact), repr(seen.facts[name]) if name in seen.facts else "not observed")


def _glob_mismatches(glob: str, match: FileMatch, found: dict[str, Change]) -> Iterator[Mismatch]:
    """One of the changed files has to meet the match, and none may hold what it `lacks`."""
    files = {path: change for path, change in found.items() if change["kind"] == "file"}
    attempts = [list(_file_mismatches(path, match, change)) for path, change in files.items()]
    yield from min(attempts, key=len) if attempts else _file_mismatches(glob, match, None)
    for path, change in files.items():
        yield from text_mismatches(path, Match(lacks=match.lacks), change["text"])


def _file_mismatches(path: str, match: FileMatch, change: Change | None) -> Iterator[Mismatch]:
    if change is None or change["how"] == "deleted":
        if not (match.absent or match.optional):
            yield mismatch(path, "a file", "there is none")
    elif match.absent:
        yield mismatch(path, "no such file", f"a {change['kind']} is there")
    elif change["kind"] != "file" and match != FileMatch(optional=match.optional):
        yield mismatch(path, "a regular file", change["kind"])
    else:
        if wrong := list(text_mismatches(path, match, change["text"])):
            yield from _of("white_space" if _is_laid_out_otherwise(match, change) else None, wrong)
        yield from _one_of(f"mode of {path}", match.mode and f"{int(match.mode, 8):o}", f"{change['mode']:o}")
        yield from _one_of(f"owner of {path} kept", match.owner_kept, change["owner_kept"])
        if match.replaced not in (None, change["how"] == "replaced"):
            wanted = "replaced by a new file" if match.replaced else "the same inode"
            if change["how"] == "modified":
                yield from _of("in_place", [mismatch(path, wanted, "written in place")])
            else:
                yield mismatch(path, wanted, change["how"])


def _is_laid_out_otherwise(match: FileMatch, change: Change) -> bool:
    """The hook wrote the text that was expected, but for blanks and line ends."""
    if match.text is None or change["how"] == "unchanged":
        return False
    return spell_out(match.text).translate(_NO_WHITE_SPACE) == change["text"].translate(_NO_WHITE_SPACE)


def _stray_changes(named: list[str], changes: dict[str, Change]) -> Iterator[Mismatch]:
    def is_a_named_files_folder(path: str) -> bool:
        return changes[path]["how"] == "created" and any(name.startswith(f"{path}/") for name in named)

    others = [
        path
        for path, change in changes.items()
        if change["how"] != "unchanged" and path not in named and not is_a_named_files_folder(path)
    ]
    for path in others[:10]:
        how = changes[path]["how"]
        if how == "created":
            yield from _of("new_files", [mismatch(path, "no such file", how)])
        else:
            yield from _of("changed_files", [mismatch(path, "untouched", how)])
