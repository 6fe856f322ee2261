"""How far a run of `test` has got."""

from msgspec import Struct

from hookproof.util.text import count


class Progress(Struct):
    """The run counts here, and another thread may read it at any time."""

    trials: int = 0
    trials_done: int = 0
    launches: int = 0
    has_findings: bool = False
    cases: int = 0
    cases_done: int = 0

    def __str__(self) -> str:
        if not (self.trials or self.cases):
            return "getting ready"
        if self.cases and self.trials_done == self.trials:
            return f"{self.cases_done} of {count(self.cases, 'case')} done"
        line = f"{self.trials_done} of {count(self.trials, 'trial')} done, {self.launches:,} events sent"
        return f"{line}, something found" if self.has_findings else line
