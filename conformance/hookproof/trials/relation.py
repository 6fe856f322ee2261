"""A relation takes an event and what the hook did with it, changes one thing, and says what must follow.

@relation(after=[provoked])
def upper_case(trial: Trial) -> Iterator[Finding]:
    for blocked in trial.triggers:
        if not trial.launch(Attempt(shouted(blocked.step))).effect:
            yield trial.target.warning(UPPER_CASE, f"misses {blocked.occasion} in upper case")
"""

from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct

from hookproof.check.finding import Finding, Rule
from hookproof.trials.breakdown import HANG, NOT_TRIED
from hookproof.trials.trial import Trial

Test = Callable[[Trial], Iterable[Finding]]


class Relation(Struct, frozen=True):
    test: Test
    after: frozenset["Relation"]  # all that it builds on, directly or not
    only_finds: Rule | None = None  # so that it can be left out when this is switched off
    is_last: bool = False  # it judges the launches of the others, too
    asks_siblings: bool = False  # and so it waits for as long as one of them hangs

    def findings(self, trial: Trial) -> list[Finding]:
        """Its first error, since the rest would follow from that, or else its warnings."""
        warnings = []
        for finding in self.test(trial):
            if finding.severity == "error":
                return [finding]
            warnings.append(finding)
        return warnings


def relation(
    after: Sequence[Relation] = (),
    only_finds: Rule | None = None,
    is_last: bool = False,
    asks_siblings: bool = False,
) -> Callable[[Test], Relation]:
    """Declare a relation. It is left out if one that it comes after finds the handler broken."""
    earlier = frozenset(after).union(*(one.after for one in after))
    waits = asks_siblings or any(one.asks_siblings for one in after)
    return lambda test: Relation(test, earlier, only_finds, is_last, waits)


def apply_relations(
    relations: Iterable[Relation], trial: Trial, on_step: Callable[[list[Finding]], None]
) -> list[Finding]:
    """What they find in one trial: one finding for each rule at most. `on_step` gets those so far."""
    found: dict[Relation, list[Finding]] = {}
    broken: set[Relation] = set()
    for one in sorted(relations, key=lambda one: (one.is_last, one.asks_siblings, len(one.after))):
        if one.after & broken:
            continue
        found[one] = one.findings(trial)
        if any(map(_ends_the_trial, found[one])):
            broken.add(one)
        if any(finding.severity == "error" for finding in found[one]):
            # The warnings on the way here are mostly signs of the same cause.
            found |= {earlier: [] for earlier in one.after}
        on_step(_one_for_each_rule(found))
    return _one_for_each_rule(found)


def _one_for_each_rule(found: dict[Relation, list[Finding]]) -> list[Finding]:
    by_rule: dict[str, Finding] = {}
    every = [finding for findings in found.values() for finding in findings]
    for finding in sorted(every, key=lambda finding: finding.severity != "error"):
        by_rule.setdefault(finding.rule.id, finding)
    return list(by_rule.values())


def _ends_the_trial(finding: Finding) -> bool:
    return finding.severity == "error" or finding.rule in (NOT_TRIED, HANG)
