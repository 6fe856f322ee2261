"""Judge mutants: each runs until a case notices it, the likeliest cases first."""

from collections.abc import Generator
from typing import Literal

from msgspec import Struct

from hookproof.conform.mutation.laying import run_changed
from hookproof.conform.mutation.likelihood import Likelihood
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
        self._likelihood = Likelihood()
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
        for witness in self._likelihood.best_first(mutant):
            if self._is_over:
                break
            result = self._run(mutant.script, content, witness)
            if result.refused and result.refused != witness.result.refused:
                # A failure may be the sandbox's doing, so it proves nothing about the case.
                fate = Fate(mutant, "unjudged" if result.mismatches else fate.ending, result.refused)
            elif result.mismatches:
                self._likelihood.note_catch(mutant, witness)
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


def _was_stopped(result: Result, witness: Witness) -> bool:
    return None in result.exits and None not in witness.result.exits
