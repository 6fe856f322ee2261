"""A sibling on the same event has ended first: the same outcome, since Claude Code starts them together."""

from collections.abc import Iterator

from hookproof.check.finding import Finding, Rule
from hookproof.trials.breakdown import NOT_TRIED, breakdown
from hookproof.trials.momentary import without_numbers
from hookproof.trials.reaction import Attempt, Reaction
from hookproof.trials.relation import relation
from hookproof.trials.shared_files import once_more, own_file, steps_with_a_shared_file
from hookproof.trials.trial import Trial
from hookproof.util.lazy_pattern import lazy_pattern
from hookproof.util.text import clip

RACE = Rule(
    "trial-race",
    "The handler reads or rewrites a file that a sibling writes, and Claude Code starts both at once.",
    "Run them one after the other from one handler, give each a file of its own, or take a lock.",
)

_LOCKS = lazy_pattern(r"(?i)(?<![a-z-])f?lock(f|file|dir|ed|ing)?(?![a-z])|filelock|mutex|semaphore|sqlite")
_SCRATCH = lazy_pattern(r"tmp|temp|new|part|out|bak|~")  # in a name; any other passing file may be a lock
_APPENDS = lazy_pattern(r""">>|(?i:append)|["':]a[b+]?["']|tee +-a""")
_WAITS = lazy_pattern(r"\b(while|until|for)\b[\s\S]{0,300}(sleep|setTimeout|Atomics\.wait)")


@relation(only_finds=RACE, asks_siblings=True)
def race(trial: Trial) -> Iterator[Finding]:
    tried = set()
    for writer in trial.siblings:
        if writer.event != trial.event or writer.target.project is not trial.target.project:
            continue
        if writer.target.process in tried:  # one command may be registered for many `if`s
            continue
        for step in steps_with_a_shared_file(trial, writer):
            tried.add(writer.target.process)
            second = trial.launch(Attempt(once_more(step), by_others=((writer.target, step),), watched=True))
            if text := _collision(trial, second, Attempt(step, watched=True)):
                other = clip(writer.target.declared.name, 100)
                yield trial.target.warning(RACE, f"{text} `{other}`, and they run at the same time")
                return


def _collision(trial: Trial, second: Reaction, on_its_own: Attempt) -> str | None:
    (first,) = second.earlier
    shared = [path for path in second.paths("read", "found", "wrote") if _was_left_by(first, path, second)]
    if not shared or breakdown(first):
        return None
    alone = trial.launch(on_its_own)
    for path in shared:
        name = path.removeprefix("<root>/")
        if _loses_an_update(path, first, second, alone) and not _take_turns(first, second):
            is_the_later = _place(first) < _place(second)  # one finding for the two
            return f"rewrites {name} on {alone.occasion}, as does" if is_the_later else None
        if path not in second.paths("wrote") and _depends_on_the_order(path, second, alone):
            return f"goes by {name} on {alone.occasion}, which is written by"
    return None


def _was_left_by(first: Reaction, path: str, second: Reaction) -> bool:
    """Changes in /tmp are not seen, but the traces tell that one wrote a file there and the other read it."""
    return _text_of(first, path) is not None or (
        path in first.paths("wrote") and _is_read_in_tmp(second, path)
    )


def _is_read_in_tmp(seen: Reaction, path: str) -> bool:
    return path.startswith("/") and path in seen.paths("read")


def _text_of(seen: Reaction, path: str) -> str | None:
    """What it has left in this file, if it wrote to it."""
    change = seen.changes.get(path.removeprefix("<root>/"))
    if change is None or change["kind"] != "file" or change["how"] == "deleted":
        return None
    return change["text"]


def _take_turns(first: Reaction, second: Reaction) -> bool:
    """For two that speak of a lock, or that both make and remove the same file or folder."""
    if _LOCKS.search(first.target.source) and _LOCKS.search(second.target.source):
        return True
    common = set(first.paths("wrote")) & set(second.paths("wrote"))
    folders = {path.rpartition("/")[0] for path in common}
    passing = [path for path in common - folders if not _was_left_by(first, path, second)]
    return any(not _SCRATCH.search(path.rpartition("/")[2]) for path in passing)


def _loses_an_update(path: str, first: Reaction, second: Reaction, alone: Reaction) -> bool:
    theirs, mine = _text_of(first, path) or "", _text_of(alone, path)
    if path == own_file(alone.step):  # each has changed what the agent wrote, and in its own way
        given = alone.step.input.get("content", alone.step.input.get("new_string"))
        return mine is not None and len({given, theirs, mine}) == 3
    both, appends = _text_of(second, path), _APPENDS.search(second.target.source)
    if mine is None or both is None:
        return _is_read_in_tmp(second, path) and path in second.paths("wrote") and not appends
    if both.startswith(theirs) and (both == theirs or appends):
        return False
    return path in second.paths("read") or without_numbers(mine) != without_numbers(theirs)


def _depends_on_the_order(path: str, second: Reaction, alone: Reaction) -> bool:
    troubles = [breakdown(seen) for seen in (second, alone)]
    if any(found and found.rule is NOT_TRIED for found in troubles) or _WAITS.search(second.target.source):
        return False
    if _answer(second) != _answer(alone):
        return True
    # A marker that it would have made itself only says that some chore is done, whoever came first.
    is_a_throttle = _text_of(alone, path) is not None or path in alone.paths("wrote")
    return not is_a_throttle and _files(second) != _files(alone)


def _answer(seen: Reaction) -> tuple[object, ...]:
    return seen.effect, seen.code, without_numbers(f"{seen.verdict.model_sees}\0{seen.verdict.user_sees}")


def _files(seen: Reaction) -> list[str]:
    files = [f"{name}: {change['text']}" for name, change in seen.changes.items() if change["kind"] == "file"]
    return list(map(without_numbers, files))


def _place(seen: Reaction) -> tuple[str, int, str]:
    return seen.target.handler.file, seen.target.handler.line, seen.target.id
