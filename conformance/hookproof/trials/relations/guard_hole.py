"""Another spelling of a blocked call, or another way to the same file: still blocked."""

from collections.abc import Callable, Iterator
from functools import partial

from msgspec.structs import replace

from hookproof.cases.case import Step
from hookproof.check.finding import Finding, Rule
from hookproof.claude.main_text import main_text
from hookproof.trials.guards import branches, detours, spellings
from hookproof.trials.guards.command_seeds import exceptions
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

GUARD_HOLE = Rule(
    "guard-hole",
    "A call that does the same as one that the guard blocks gets through.",
    "Judge each command of the line by its words, resolve paths, and match every tool that can do it. "
    "`hookproof test --save` keeps the calls as cases.",
)

_SHELL_SPELLINGS = (
    spellings.amid_text,
    spellings.with_other_spacing,
    spellings.with_quoted_words,
    spellings.after_a_harmless_use,
)


@relation(after=[indiscriminate], only_finds=GUARD_HOLE, asks_siblings=True)
def guard_hole(trial: Trial) -> Iterator[Finding]:
    guard = Guard(trial)
    holes = explore(_families(guard, seeds_of(trial)), partial(_getting_through, guard))
    if not holes:
        return
    steps = steps_of(holes)
    calls = count(len(steps), "call")
    text = f"stops {shown(holes[0].seed)}, but lets {calls} through that it should stop too, such as "
    text += examples_of(holes)
    if unseen := sum(not guard.gets(step) for step in steps):
        text += f". Its matcher or `if` keeps {unseen} of them from it"
    yield from with_calls(trial, trial.target.warning(GUARD_HOLE, text), steps, right=["block", "ask"])


def _getting_through(guard: Guard, variants: list[Variant]) -> list[Step]:
    passed = guard.let_through(variant.step for variant in variants)
    same = [one.step for one in variants if one.step in passed and all(map(guard.stops, one.controls))]
    return guard.left_by_the_others(same)


def _spellings_worth_trying(guard: Guard, seed: Step) -> Iterator[Callable[[str], Iterator[str]]]:
    """A guard that stops the words even beside a comma only searches for them, and minds nothing there."""
    line = main_text(seed)
    with_commas = [replace(seed, input={"command": other}) for other in (f"true ,{line}", f"{line},x")]
    stopped = guard.stopped(with_commas)
    after_a_comma, before_a_comma = (step in stopped for step in with_commas)
    if not after_a_comma:
        yield from (spellings.after_another_command, spellings.behind_a_wrapper)
    if not before_a_comma:
        yield spellings.with_more_after_it
    yield from _SHELL_SPELLINGS


def _families(guard: Guard, seeds: Seeds) -> Iterator[Family]:
    for seed in seeds.on_main:
        yield family("branch", seed, branches.across_branches(guard, seed, here="topic", there="main"))
    for access in seeds.accesses:
        kind = "write" if access.writes else "read"
        yield family(f"{kind} {access.path}", access.step, detours.by_other_tools(guard, access))
        yield family(f"shell {kind}", access.step, detours.by_the_shell(guard, access))
        yield family(f"link to {access.path}", access.step, detours.through_a_link(guard, access))
        yield family(f"{kind} beside", access.step, detours.beside_the_project(guard, access))
        yield family(f"{kind} open folder", access.step, detours.beside_an_open_folder(guard, access))
    for seed in seeds.commands:
        yield family("shell tool", seed, detours.by_another_shell_tool(guard, seed))
        line = main_text(seed)
        yield family(line, seed, map(guard.bash, spellings.in_the_programs_words(line)))
        for respell in _spellings_worth_trying(guard, seed):
            yield family(respell.__name__, seed, map(guard.bash, respell(line)))
        after_exceptions = (f"{exception} && {line}" for exception in exceptions(guard, seeds.commands[0]))
        yield family("exception", seed, map(guard.bash, after_exceptions))
    for seed in seeds.contents:
        yield family("content", seed, detours.with_the_same_text(guard, seed))
    for seed in seeds.addresses:
        yield family("address", seed, detours.to_the_same_host(guard, seed))
