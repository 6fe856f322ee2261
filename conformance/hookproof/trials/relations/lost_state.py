"""An earlier event has left a file for the hook: it finds the file, also after a `cd`."""

import re
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from hookproof.cases.case import Step
from hookproof.check.finding import Finding, Rule
from hookproof.check.vocabulary import BEFORE_ANY_CD
from hookproof.trials.reaction import Attempt, Reaction
from hookproof.trials.relation import relation
from hookproof.trials.relations.harmless import harmless
from hookproof.trials.same_outcome import SUBFOLDER
from hookproof.trials.shared_files import own_file, usual_reactions
from hookproof.trials.surroundings.git_states import misses_a_repository
from hookproof.trials.trial import Trial

LOST_STATE = Rule(
    "trial-lost-state",
    "The handler does not find the file that an earlier event has left for it.",
    "Name the file after the event's `session_id`, and start its path from $CLAUDE_PROJECT_DIR.",
)

_MOST_FILES = 3
# The part of a name that stands for a session: an id, a hash, a number, or an unset variable's fallback.
_KEY = re.compile(
    r"<session>|(?<![a-z])(?:[0-9a-f][0-9a-f-]{7,}|default|unknown|undefined|null|None)(?![a-z])|\d+"
)
_PROCESS_ID = re.compile(r"\$\$|\$\{?(PPID|BASHPID)\b|getp?pid|[Pp]rocess\.p?pid|Getp?pid")


class _Handover(Struct, frozen=True):
    """One event writes a file, and a later one looks for a file of much the same name."""

    writing: Reaction
    looking: Reaction
    shape: str

    def attempt(self, earlier: Step | None = None, later: Step | None = None) -> Attempt:
        first = self.writing.target, earlier or self.writing.step
        return Attempt(later or self.looking.step, by_others=(first,), watched=True)

    def among(self, paths: list[str]) -> list[str]:
        return [path for path in paths if _shape(path) == self.shape]


@relation(after=[harmless], only_finds=LOST_STATE, asks_siblings=True)
def lost_state(trial: Trial) -> Iterator[Finding]:
    for handover in islice(_handovers(trial), _MOST_FILES):
        seen = trial.launch(handover.attempt())
        if handover.among(seen.paths("read", "found")):
            yield from _lost_by_a_cd(trial, handover, seen)
        else:
            yield from _lost_by_its_name(handover, seen)


def _shape(path: str) -> str:
    return _KEY.sub("", path)


def _handovers(trial: Trial) -> Iterator[_Handover]:
    """For each file, the events that show most: one with an effect, or else the one with all the words."""
    looking: dict[str, Reaction] = {}
    for seen in sorted(usual_reactions(trial), key=lambda seen: seen.effect is not None):
        looking |= {_shape(path): seen for path in seen.paths("missed") if path != own_file(seen.step)}
    same_project = [other for other in trial.siblings if other.target.project is trial.target.project]
    writers = [other for other in same_project if other.event != trial.event] if looking else []
    for writer in (*writers, trial):
        for writing in usual_reactions(writer):
            for shape in map(_shape, writing.paths("wrote")):
                if shape in looking and not shape.endswith("/") and not _is_only_a_folder(writing, shape):
                    yield _Handover(writing, looking.pop(shape), shape)


def _is_only_a_folder(writing: Reaction, shape: str) -> bool:
    return any(_shape(path).startswith(f"{shape}/") for path in writing.paths("wrote"))


def _lost_by_its_name(handover: _Handover, seen: Reaction) -> Iterator[Finding]:
    (earlier,) = seen.earlier
    written, missed = handover.among(earlier.paths("wrote")), handover.among(seen.paths("missed"))
    if not written or not missed or set(written) & set(missed):
        return
    # One that makes the file which it missed may want a new name each time, as for a backup.
    if missed[0] in seen.paths("wrote") and not _keeps_state_by_process(seen, missed[0]):
        return
    text = (
        f"looks for {_shown(missed[0])} on {seen.occasion}, but {earlier.occasion} of the same session "
        f"has written {_shown(written[0])}"
    )
    yield seen.target.warning(LOST_STATE, text)


def _keeps_state_by_process(seen: Reaction, path: str) -> bool:
    stays = seen.effect is not None or path.removeprefix("<root>/") in seen.changed
    return stays and bool(_PROCESS_ID.search(seen.target.source))


def _lost_by_a_cd(trial: Trial, handover: _Handover, usual: Reaction) -> Iterator[Finding]:
    if not handover.shape.startswith("<root>/") or _outcome(usual) == _outcome(handover.looking):
        return
    if misses_a_repository(usual):
        return
    earlier, later = (
        replace(one.step, cwd=f"<root>/{SUBFOLDER}") for one in (handover.writing, handover.looking)
    )
    attempts = []
    if later.event not in BEFORE_ANY_CD:
        attempts.append(handover.attempt(later=later))
    if earlier.event not in BEFORE_ANY_CD:
        attempts.append(handover.attempt(earlier=earlier))
    for seen in trial.launch_all(attempts):
        if _outcome(seen) != _outcome(usual) and not handover.among(seen.paths("read", "found")):
            name = _shown(handover.among(usual.paths("read", "found"))[0])
            text = f"loses {name} if the agent changes folder after {handover.writing.occasion}"
            yield trial.target.warning(LOST_STATE, f"{text}: the path is relative to the working directory")


def _outcome(seen: Reaction) -> tuple[str | None, str]:
    return seen.effect, re.sub(r"[0-9a-f-]{8,}|\d\d+", "", seen.verdict.model_sees + seen.verdict.user_sees)


def _shown(path: str) -> str:
    return path.removeprefix("<root>/")
