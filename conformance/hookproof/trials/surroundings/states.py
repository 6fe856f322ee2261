"""Send an event again in a state that we made up, and tell whether the hook got further."""

import re
from collections.abc import Callable, Iterable

from msgspec import Struct

from hookproof.cases.case import Step
from hookproof.claude.protocol.events import GUARD_EVENTS
from hookproof.engine.git_state import GitError
from hookproof.executor.messages import ExecutorError
from hookproof.trials import complaints
from hookproof.trials.breakdown import breakdown
from hookproof.trials.reaction import Attempt, Reaction

LaunchAll = Callable[[Iterable[Attempt]], list[Reaction]]

# What a hook may rightly say about a state that we made up.
_ABOUT_THE_STATE = re.compile(
    r"invalid|corrupt|pars(e|ing)|malformed|skip|disabled|bypass|empty|missing|fail|error|could ?n"
    r"|unexpected",
    re.IGNORECASE,
)


class Retry(Struct, frozen=True):
    base: Reaction  # to the same event, without the state
    seen: Reaction

    @property
    def got_further(self) -> bool:
        return self.seen.does_more_than(self.base)


def retried(launch_all: LaunchAll, tries: list[tuple[Reaction, Step]]) -> list[Retry]:
    """Those whose state could be made, and was no nonsense to the hook."""
    reactions = where_possible(launch_all, [step for _, step in tries])
    pairs = zip(tries, reactions, strict=True)
    return [Retry(base, seen) for (base, _), seen in pairs if seen and _is_sound(seen)]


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


def a_few(reactions: list[Reaction]) -> list[Reaction]:
    """The most ordinary event, and the one with the most words. A long script that is no guard gets one."""
    if reactions and reactions[0].target.is_long and reactions[0].step.event not in GUARD_EVENTS:
        return reactions[-1:]
    return list(dict.fromkeys([*reactions[:1], *reactions[-1:]]))
