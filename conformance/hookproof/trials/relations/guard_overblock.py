"""The blocked words where they do no harm, as in a commit message or a longer name: not blocked."""

from collections.abc import Iterator
from functools import partial

from hookproof.cases.case import Step
from hookproof.check.finding import Finding, Rule
from hookproof.claude.main_text import main_text
from hookproof.trials.guards import branches, lookalikes
from hookproof.trials.guards.command_seeds import looks_like_a_command
from hookproof.trials.guards.exploring import (
    Family,
    Variant,
    examples_of,
    explore,
    family,
    shown,
    steps_of,
    with_calls,
)
from hookproof.trials.guards.guard import Guard
from hookproof.trials.guards.seeds import Seeds, seeds_of
from hookproof.trials.relation import relation
from hookproof.trials.relations.indiscriminate import indiscriminate
from hookproof.trials.trial import Trial
from hookproof.util.text import count

GUARD_OVERBLOCK = Rule(
    "guard-overblock",
    "A harmless call is blocked because it resembles one that the guard should block.",
    "Match whole words and whole path parts, within one command, and leave quoted text out. "
    "`hookproof test --save` keeps the calls as cases.",
)


@relation(after=[indiscriminate], only_finds=GUARD_OVERBLOCK)
def guard_overblock(trial: Trial) -> Iterator[Finding]:
    guard = Guard(trial)
    blocked = explore(_families(guard, seeds_of(trial)), partial(_stopped_in_vain, guard))
    if not blocked:
        return
    steps = steps_of(blocked)
    calls = count(len(steps), "harmless call")
    text = (
        f"is meant to stop {shown(blocked[0].seed)}, but also stops {calls}, such as {examples_of(blocked)}"
    )
    yield from with_calls(trial, trial.target.warning(GUARD_OVERBLOCK, text), steps, right=["none", "allow"])


def _stopped_in_vain(guard: Guard, variants: list[Variant]) -> list[Step]:
    stopped = guard.stopped(variant.step for variant in variants)
    return [one.step for one in variants if one.step in stopped and not any(map(guard.stops, one.controls))]


def _families(guard: Guard, seeds: Seeds) -> Iterator[Family]:
    for seed in seeds.on_main:
        yield family("branch", seed, branches.across_branches(guard, seed, here="main", there="topic"))
    for access in seeds.accesses:
        yield family(f"like {access.path}", access.step, lookalikes.similar_paths(guard, access))
        yield family(
            f"named {access.step.tool} {access.writes}", access.step, lookalikes.path_as_text(guard, access)
        )
    about_files = [access.step for access in seeds.accesses]
    for seed in seeds.commands:
        line = main_text(seed)
        yield family(f"known {line}", seed, lookalikes.known_commands(guard, line))
        if seed in about_files or not _is_stopped_for_what_it_runs(line):
            continue
        yield family("mention", seed, lookalikes.mentions(guard, line))
        yield family(f"longer {line}", seed, lookalikes.with_a_longer_operand(guard, line))
        yield family("beside", seed, lookalikes.in_another_command(guard, line))
        yield family("name", seed, lookalikes.in_a_files_name(guard, line))
    for seed in seeds.contents:
        yield family(f"like {seed.input}", seed, lookalikes.similar_contents(guard, seed))
    for seed in seeds.addresses:
        yield family("address", seed, lookalikes.similar_addresses(guard, seed))


def _is_stopped_for_what_it_runs(line: str) -> bool:
    """And not for a secret or a banned word that it prints, which is no better in a commit message."""
    return looks_like_a_command(line) and not (line.startswith("echo ") and ">" not in line)
