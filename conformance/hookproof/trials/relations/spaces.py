"""A space in the path of the project: the same outcome."""

from collections.abc import Iterator

from hookproof.check.finding import Finding, Rule
from hookproof.trials.reaction import Attempt
from hookproof.trials.relation import relation
from hookproof.trials.relations.wrong_input import wrong_input
from hookproof.trials.same_outcome import Variation, same_outcome
from hookproof.trials.trial import Trial

SPACES = Rule(
    "trial-spaces",
    "The handler stops working when the path of the project or plugin has a space.",
    'Put double quotes around every path, as in "$CLAUDE_PROJECT_DIR"/script.sh.',
)


@relation(after=[wrong_input])
def spaces(trial: Trial) -> Iterator[Finding]:
    variations = []
    for base in trial.examples:
        attempt = Attempt(base.step, spaces=True, watched=bool(base.changed))
        variations.append(Variation("when the path has a space", base, attempt))
    return same_outcome(trial, SPACES, variations)
