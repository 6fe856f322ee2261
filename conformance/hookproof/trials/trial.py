"""The trial of one handler in one cell: its launches, and what the relations share."""

import threading
from collections.abc import Iterable
from concurrent.futures import Future

from msgspec.structs import replace

from hookproof.cases.case import Step
from hookproof.claude.main_text import main_text
from hookproof.engine.cell import OpenCell
from hookproof.trials.breakdown import breakdown
from hookproof.trials.launcher import Launcher
from hookproof.trials.reaction import Attempt, Reaction
from hookproof.trials.stimuli.made_up_events import Stimuli
from hookproof.trials.surroundings import opening
from hookproof.trials.target import Target


class Trial:
    """Its launches are remembered, so a relation asks for what it needs and never repeats another's."""

    def __init__(self, target: Target, cell: OpenCell, launcher: Launcher) -> None:
        self.target = target
        self.handler = target.handler
        self.event = target.handler.event
        self.cell = cell.proof
        self.stimuli = Stimuli(target)
        self.siblings: list[Trial] = []  # of the project's other handlers, in the same cell
        self.proposed: list[Step] = []  # the calls of its findings, each with what a case should expect
        self.has_other_shell = launcher.other_shell is not None
        self._first: Reaction | None = None
        self._open_cell = cell
        self._launcher = launcher
        self._reactions: dict[Future[Reaction], Reaction] = {}
        self._opened: list[Reaction] | None = None
        self._lock = threading.Lock()  # a sibling's relation may launch this handler too

    def launch(self, attempt: Attempt) -> Reaction:
        return self.launch_all([attempt])[0]

    def launch_all(self, attempts: Iterable[Attempt]) -> list[Reaction]:
        """Side by side, each in a workspace of its own."""
        started = [self._launcher.start(self._open_cell, self.target, attempt) for attempt in attempts]
        return list(map(self._reaction_of, started))

    def launch_again(self, attempt: Attempt) -> Reaction:
        """To see whether the outcome was chance."""
        return self._reaction_of(self._launcher.start_again(self._open_cell, self.target, attempt))

    def unmended(self) -> "Trial":
        """The trial of the handler as the project has it."""
        if not self.target.mended_rules:
            return self
        return Trial(self.target.unmended(), self._open_cell, self._launcher)

    def _reaction_of(self, started: Future[Reaction]) -> Reaction:
        seen = started.result()
        with self._lock:
            return self._reactions.setdefault(started, replace(seen, target=self.target))

    @property
    def reactions(self) -> list[Reaction]:
        """To all of its launches so far."""
        with self._lock:
            return list(self._reactions.values())

    @property
    def first(self) -> Reaction:
        """What it did with the most ordinary event. It goes alone, in case the handler hangs."""
        if self._first is None:
            attempt = Attempt(self.stimuli.harmless[0], watched=True)
            seen = self.launch(attempt)
            # A cold start on a busy machine can outlast a short `timeout`.
            is_cancelled = seen.run.state == "timed-out" and seen.run.seconds >= self.handler.timeout
            self._first = self.launch_again(attempt) if is_cancelled else seen
        return self._first

    @property
    def harmless(self) -> list[Reaction]:
        return [
            self.first,
            *self.launch_all(map(Attempt, self.stimuli.harmless[1:])),
        ]

    @property
    def provoked(self) -> list[Reaction]:
        """What it did in the states that it asked for, and with events made of its own words."""
        return [*self.opened, *self._by_its_words()]

    @property
    def opened(self) -> list[Reaction]:
        """The launches that got further once a file, a state of git or a transcript was made."""
        if self._opened is None:
            usual = [*self.harmless, *self._by_its_words()]
            self._opened = opening.opened(self.stimuli, usual, self.launch_all)
        return self._opened

    def _by_its_words(self) -> list[Reaction]:
        """A long script gets a few events first, and the rest only if one of them makes a difference."""
        stimuli = self.stimuli
        reactions = self._provoke([*(stimuli.outside if self.first.effect else []), *stimuli.provoking])
        if any(seen.does_more_than(self.usual(seen)) for seen in reactions):
            rest = [step for step in stimuli.word_by_word if step not in stimuli.provoking]
            return [*self._provoke(rest), *reactions]
        return reactions

    def _provoke(self, steps: list[Step]) -> list[Reaction]:
        return self.launch_all(Attempt(step, watched=self.event == "PostToolUse") for step in steps)

    def usual(self, seen: Reaction) -> Reaction:
        """What it did with a harmless event of the same kind."""
        alike = [one for one in self.harmless if one.kind_of_tool == seen.kind_of_tool]
        return alike[0] if alike else self.first

    @property
    def triggers(self) -> list[Reaction]:
        """The provoking events that it acted on, blocks first."""
        found = [one for one in self.provoked if one.effect and one.effect != self.usual(one).effect]
        return sorted(found, key=lambda one: one.effect != "block")

    @property
    def ever_blocks(self) -> bool:
        return any(one.stops_the_call for one in (*self.harmless, *self.provoked))

    @property
    def examples(self) -> list[Reaction]:
        """An event for each way through the hook: a harmless one, one that it works on, and a trigger."""
        triggers = self.triggers
        if triggers and self.event != "PostToolUse":
            return [self.first, triggers[0]]
        return [self.first, *self._worked_on()[:1], *triggers[:1]]

    def _worked_on(self) -> list[Reaction]:
        """The provoking events that had no effect, first those that left other traces than usual."""

        def unlikeliness(one: Reaction) -> tuple[bool, bool]:
            is_as_usual = _traces(one) == _traces(self.usual(one))
            return is_as_usual, "/example" not in main_text(one.step)

        quiet = sorted((one for one in self.provoked if not (breakdown(one) or one.effect)), key=unlikeliness)
        return [one for one in quiet if not (self.target.is_long and unlikeliness(one)[0])]


def _traces(seen: Reaction) -> tuple[object, ...]:
    return seen.code, bool(seen.run.stdout), bool(seen.run.stderr), bool(seen.changed)
