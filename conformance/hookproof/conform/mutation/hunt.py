"""Judge mutants: each runs until a case notices it, the likeliest cases first."""

import threading
from collections import defaultdict
from collections.abc import Generator
from typing import Literal

from msgspec import Struct

from hookproof.conform.mutation.laying import run_changed
from hookproof.conform.mutation.mutants import HookCode, Mutant
from hookproof.conform.mutation.unbroken import Witness
from hookproof.engine.cell import OpenCell
from hookproof.engine.results import Result
from hookproof.engine.subject import Subject
from hookproof.engine.workers import Workers

Ending = Literal["caught", "hung", "survived", "unreached", "unjudged"]

# A mutant has hung after this many times what its case took unbroken, and some seconds more.
_SLOWER = 10
_GRACE = 2.0


class Fate(Struct, frozen=True):
    mutant: Mutant
    ending: Ending
    refused: str = ""  # what the sandbox kept from this mutant, and not from the unbroken hook

    @property
    def is_caught(self) -> bool:
        return self.ending in ("caught", "hung")


class Hunt:
    def __init__(self, subject: Subject, cells: list[OpenCell]) -> None:
        self._subject, self._cells = subject, cells
        self._catches: dict[tuple[HookCode, Witness], list[int]] = defaultdict(list)  # where the breaks were
        self._noting = threading.Lock()
        self._is_over = False

    def fates(self, mutants: list[Mutant]) -> Generator[Fate, None, None]:
        with Workers(self._cells) as workers:
            try:
                for future in [workers.submit(self._fate, mutant) for mutant in mutants]:
                    yield future.result()
            finally:
                self._is_over = True

    def _fate(self, mutant: Mutant) -> Fate:
        content = mutant.content
        fate = Fate(mutant, "survived" if mutant.script.witnesses else "unreached")
        for witness in self._likeliest_first(mutant):
            if self._is_over:
                break
            result = self._run(mutant.script, content, witness)
            if result.refused and result.refused != witness.result.refused:
                # A failure may be the sandbox's doing, so it proves nothing about the case.
                fate = Fate(mutant, "unjudged" if result.mismatches else fate.ending, result.refused)
            elif result.mismatches:
                with self._noting:
                    self._catches[mutant.script, witness].append(mutant.broken.at)
                return Fate(mutant, "hung" if _was_stopped(result, witness) else "caught")
        return fate

    def _run(self, script: HookCode, content: bytes, witness: Witness) -> Result:
        seconds = _GRACE + _SLOWER * witness.seconds
        result = run_changed(self._subject, script, content, witness, seconds)
        if _was_stopped(result, witness) and self._is_busy(script, witness, seconds):
            return run_changed(self._subject, script, content, witness)
        return result

    def _is_busy(self, script: HookCode, witness: Witness, seconds: float) -> bool:
        """If the unbroken hook is slow now too, the machine is to blame."""
        result = run_changed(self._subject, script, script.content, witness, seconds / 4)
        return _was_stopped(result, witness)

    def _likeliest_first(self, mutant: Mutant) -> list[Witness]:
        """Those that caught a break nearby. Then one of each clause in turn, the quick ones first."""
        script, turns, ranks = mutant.script, defaultdict[object, int](int), {}
        with self._noting:
            for witness in sorted(script.witnesses, key=lambda one: one.seconds):
                distances = [abs(at - mutant.broken.at) for at in self._catches[script, witness]]
                clauses = tuple(witness.planned.case.clauses)
                turns[clauses] += 1
                ranks[witness] = min(distances, default=len(script.code)), turns[clauses]
        return sorted(ranks, key=lambda witness: ranks[witness])


def _was_stopped(result: Result, witness: Witness) -> bool:
    return None in result.exits and None not in witness.result.exits
