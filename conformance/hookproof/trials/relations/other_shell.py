"""/bin/sh is bash where it was dash, or dash where it was bash: the same outcome."""

from collections.abc import Iterator

from hookproof.check.finding import Finding, Rule
from hookproof.trials.reaction import Attempt
from hookproof.trials.relation import relation
from hookproof.trials.relations.cd import cd
from hookproof.trials.same_outcome import Variation, same_outcome
from hookproof.trials.trial import Trial

SHELL = Rule(
    "trial-shell",
    "The handler works only when /bin/sh is dash, or only when it is bash.",
    "Keep to POSIX sh, or move the code into a script that is started with bash.",
)


@relation(after=[cd])
def other_shell(trial: Trial) -> Iterator[Finding]:
    if not trial.has_other_shell:
        return
    when = "when /bin/sh is the other shell"
    variations = [Variation(when, base, Attempt(base.step, other_shell=True)) for base in trial.examples]
    yield from same_outcome(trial, SHELL, variations)
