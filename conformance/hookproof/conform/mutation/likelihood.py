"""Which case is likeliest to catch a mutant. This decides how long a run takes, and never a verdict."""

import re
import threading
from collections import Counter, defaultdict
from functools import cache

from hookproof.conform.mutation.mutants import HookCode, Mutant
from hookproof.conform.mutation.unbroken import Witness

_RARE = 3  # cases that send a word
_LINES_THAT_LEAD_THERE = 3  # the broken one too; the condition that guards it is mostly among them


class Likelihood:
    def __init__(self) -> None:
        self._catches: dict[tuple[HookCode, Witness], list[int]] = defaultdict(list)  # where the breaks were
        self._noting = threading.Lock()

    def note_catch(self, mutant: Mutant, witness: Witness) -> None:
        with self._noting:
            self._catches[mutant.script, witness].append(mutant.broken.at)

    def best_first(self, mutant: Mutant) -> list[Witness]:
        """Those that send a word of the break or of the lines to it, then those that caught one nearby."""
        script = mutant.script
        broken = " ".join(str(script.code[start:end]) for start, end, _ in mutant.broken.splices)
        lines = script.content.decode(errors="replace").split("\n")[: mutant.line]
        inside = _rarely_sent(broken, script.witnesses)
        leading_there = _rarely_sent(" ".join(lines[-_LINES_THAT_LEAD_THERE:]), script.witnesses)

        def rank(witness: Witness) -> tuple[int, int, int]:
            sent = _words_sent(witness)
            distances = [abs(at - mutant.broken.at) for at in self._catches[script, witness]]
            return -len(sent & inside), -len(sent & leading_there), min(distances, default=len(script.code))

        with self._noting:
            return sorted(_varied(script.witnesses), key=rank)


def _rarely_sent(code: str, witnesses: list[Witness]) -> set[str]:
    words = _words(code)
    senders = Counter(word for witness in witnesses for word in _words_sent(witness) & words)
    return {word for word in senders if senders[word] <= _RARE}


def _varied(witnesses: list[Witness]) -> list[Witness]:
    """One of each clause and outcome in turn, the quick ones first."""
    seen: Counter[object] = Counter()
    turns = {}
    for witness in sorted(witnesses, key=lambda one: one.seconds):
        kind = (*witness.planned.case.clauses, *((run.exit_code, run.state) for run in witness.runs))
        seen[kind] += 1
        turns[witness] = seen[kind]
    return sorted(turns, key=lambda witness: turns[witness])


@cache
def _words_sent(witness: Witness) -> set[str]:
    return _words(
        " ".join(f"{step.input} {step.prompt} {step.message}" for step in witness.planned.case.steps)
    )


def _words(text: str) -> set[str]:
    return set(re.findall(r"[a-z]{2,}(?:[-_]?\d+)?", re.sub(r"\\+\w", " ", text).lower()))
