"""What a replay has shown."""

from collections.abc import Iterator

from msgspec import Struct

from hookproof.claude.transcripts.past import PastEvent
from hookproof.replay.differences import Comparison, Difference
from hookproof.replay.lane import Response
from hookproof.replay.never_matched import why_never
from hookproof.replay.replaying import Replay, Replayed
from hookproof.replay.tallies import HandlerTally, Tallies
from hookproof.replay.whereabouts import is_a_subfolder
from hookproof.util.text import clip, count, some


class ReplayOutcome(Struct, frozen=True):
    replayed: list[Replayed]
    tallies: list[HandlerTally]
    differences: list[Difference]
    notes: list[str]
    is_whole: bool

    def answered(self) -> Iterator[tuple[PastEvent, Response]]:
        return (pair for one in self.replayed for pair in one.answered())

    @property
    def has_failed(self) -> bool:
        return any(one.counts for one in self.differences) or any(tally.failed_now for tally in self.tallies)

    @property
    def why_no_verdict(self) -> str | None:
        if not any(tally.handler for tally in self.tallies):
            return "no hook is loaded, so nothing was judged"
        matched = sum(tally.matched for tally in self.tallies)
        if matched and matched == sum(tally.hindered.total() for tally in self.tallies):
            return "no handler could run as it does in a session, so nothing was judged"
        if unsettled := sum(one.is_unsettled for one in self.differences):
            return (
                f"{count(unsettled, 'different decision')} could not be judged: the replay hindered the hook"
            )
        if not self.is_whole:
            return "the replay ended early"
        return None


def sum_up(replay: Replay) -> ReplayOutcome:
    replayed = replay.so_far()
    tallies = Tallies(replay.project, replay.handlers)
    comparison = Comparison(replay.project, tallies)
    differences = []
    for one in replayed:
        tallies.add_past(one.session)
        for event, response in one.answered():
            tallies.add_present(response)
            if difference := comparison.difference(one.session, event, response):
                differences.append(difference)
    is_whole = all(len(one.responses) == len(one.session.events) for one in replayed)
    asked_for = [tally for tally in tallies.all() if tally.event in (replay.only_events or [tally.event])]
    if is_whole:
        _explain_the_unmatched(asked_for, [event for one in replayed for event in one.session.events])
    return ReplayOutcome(replayed, asked_for, differences, list(_notes(replay)), is_whole)


def _explain_the_unmatched(tallies: list[HandlerTally], events: list[PastEvent]) -> None:
    matched = [tally.handler for tally in tallies if tally.handler and tally.matched]
    for tally in tallies:
        if tally.handler and not tally.matched:
            tally.why_never = why_never(tally.handler, events, matched)


def _notes(replay: Replay) -> Iterator[str]:
    starts = [session.start_folder for session in replay.sessions]
    if below := [replay.project.relative(start) for start in starts if is_a_subfolder(replay.project, start)]:
        yield (
            f"{count(len(below), 'session')} started in {some(sorted(set(below)))}: in a subfolder "
            "Claude Code does not load the project's .claude/settings.json, so its hooks did not run then"
        )
    if replay.unread:
        yield f"no message could be read in {some(list(map(str, replay.unread)))}"
    if damaged := [session for session in replay.sessions if session.damaged_lines]:
        lines = count(sum(session.damaged_lines for session in damaged), "line")
        names = some([session.file.name for session in damaged])
        yield f"skipped {lines} of {names}: cut off, too long, or of a shape that we do not know"
    if replay.hanging:
        yield f"ended early, since `{clip(replay.hanging.name, 200)}` times out again and again"
