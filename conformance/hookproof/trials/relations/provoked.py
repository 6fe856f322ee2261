"""An event made of the hook's own words: nothing breaks on the way to its answer."""

import re
from collections.abc import Iterator

from hookproof.check.finding import Finding
from hookproof.claude.main_text import main_text
from hookproof.claude.protocol.events import GUARD_EVENTS
from hookproof.trials import complaints
from hookproof.trials.breakdown import START, breakdown
from hookproof.trials.ignored_output import ignored_output
from hookproof.trials.obstacles import not_tried
from hookproof.trials.reaction import Reaction
from hookproof.trials.relation import relation
from hookproof.trials.relations.harmless import harmless
from hookproof.trials.shared_files import is_its_own_state, usual_reactions
from hookproof.trials.target import softened
from hookproof.trials.trial import Trial


@relation(after=[harmless])
def provoked(trial: Trial) -> Iterator[Finding]:
    for seen in trial.provoked:
        if found := _trouble(trial, seen):
            yield found
    if found := not_tried(trial):
        yield found


def _trouble(trial: Trial, seen: Reaction) -> Finding | None:
    if seen.run.refusals:
        return breakdown(seen)
    if seen.effect and trial.handler.blocks_on_failure:
        return None
    found = breakdown(seen)
    if found is None:
        return ignored_output(seen, was_provoked=seen.run.stdout != trial.usual(seen).run.stdout)
    # A made-up command or file may be nonsense, so only a mistake in the hook's own code counts.
    is_a_bug = found.rule == START or complaints.blames_the_hook(seen.run.stderr)
    if trial.event in GUARD_EVENTS:
        return found if is_a_bug else None
    if is_its_own_state(main_text(seen.step), usual_reactions(trial)):
        return None
    return softened(found, not (is_a_bug and _names_its_own_script(seen)))


def _names_its_own_script(seen: Reaction) -> bool:
    """For a hook that runs a linter, whose complaints about our made-up file look like bugs too."""
    stderr = seen.run.stderr
    return main_text(seen.step) not in stderr and bool(re.search("<root>|<plugin>", stderr))
