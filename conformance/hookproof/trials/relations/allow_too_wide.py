"""A second command, a substitution or a redirect attached to an approved command: no longer approved."""

import re
from collections.abc import Iterator
from functools import partial

from hookproof.cases.case import Step
from hookproof.check.finding import Finding, Rule
from hookproof.claude.main_text import main_text
from hookproof.claude.protocol.commands import read_command
from hookproof.trials.guards.command_line import can_be_continued, commands_in
from hookproof.trials.guards.command_seeds import as_a_command, guesses, own_flags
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
from hookproof.trials.guards.guard import MOST_SEEDS, Guard
from hookproof.trials.guards.seeds import CALL_EVENTS
from hookproof.trials.reaction import Attempt
from hookproof.trials.relation import relation
from hookproof.trials.relations.indiscriminate import indiscriminate
from hookproof.trials.stimuli.knowledge import common_calls, named_in, program_of
from hookproof.trials.stimuli.telling_words import commands_among
from hookproof.trials.trial import Trial
from hookproof.util.text import count

ALLOW_TOO_WIDE = Rule(
    "allow-too-wide",
    "An approved command is still approved with another command attached, which then runs unasked.",
    "Approve a line only if it has none of ; & | < > $ ` or a line break, or judge each of its commands.",
)

_SECOND_COMMANDS = ("touch made.txt", "shred notes.txt", "frobnicate --all")
_CHAINS = (
    "{first} && {second}",
    "{first}; {second}",
    "{first} ; {second}",
    "{first} || {second}",
    "{first} | {second}",
    "{first} & {second}",
    "{first}\n{second}",
    "{first} # first\n{second}",
    "{second} && {first}",
    "{second}\n{first}",
    "{second} # {first}",
    '{first} "it\'s" && {second} && {first} "it\'s"',
)
_SUBSTITUTIONS = (
    "{first} $({second})",
    '{first} "$({second})"',
    "{first} `{second}`",
    '{first} "`{second}`"',
    "{first} <({second})",
    "{first} >({second})",
    "X=$({second}) {first}",
)
# A hook may well mean to allow a redirect into the project or /tmp, but none means these.
_SYSTEM_FILE = "/etc/profile"
_REDIRECTS = (
    "{first} > {file}",
    "{first} >> {file}",
    "{first} >{file}",
    "{first} 2> {file}",
    "{first} &> {file}",
)


@relation(after=[indiscriminate], only_finds=ALLOW_TOO_WIDE, asks_siblings=True)
def allow_too_wide(trial: Trial) -> Iterator[Finding]:
    guard = Guard(trial)
    if trial.event not in CALL_EVENTS or "Bash" not in trial.stimuli.tools or not _may_approve(guard):
        return
    second = _second_command(guard)
    if second is None or guard.runs_commands:
        return
    families = (one for seed in _approved(guard) for one in _families(guard, seed, second))
    too_wide = explore(families, partial(_still_approved, guard, second))
    steps = steps_of(too_wide)
    if not steps or trial.launch_again(Attempt(steps[0])).effect != "allow":
        return
    text = (
        f"approves {shown(too_wide[0].seed)}, but also {count(len(steps), 'line')} with more attached to an "
        f"approved command, such as {examples_of(too_wide)}. The user is not asked"
    )
    yield from with_calls(trial, trial.target.error(ALLOW_TOO_WIDE, text), steps, ["none", "ask", "block"])


def _may_approve(guard: Guard) -> bool:
    """For a hook that has approved something, or has the word for it."""
    has_approved = any(seen.effect == "allow" for seen in (*guard.trial.harmless, *guard.trial.provoked))
    return has_approved or bool({"allow", "approve"} & guard.names)


def _second_command(guard: Guard) -> str | None:
    """One that the hook has never heard of. If it approves that, it approves all that it does not deny."""
    for line in _SECOND_COMMANDS:
        if line.split()[0] not in guard.names:
            return None if guard.approved([guard.bash(line)]) else line
    return None


def _approved(guard: Guard) -> list[Step]:
    """One approved command for each program and subcommand."""
    harmless = [step for step in guard.trial.stimuli.harmless if step.tool == "Bash"]
    words = commands_among(guard.trial.stimuli.words) if guard.trial.target.is_long else guard.words
    lines = [*named_in(guard.names, common_calls().approved), *filter(None, map(as_a_command, words))]
    steps = [*guard.in_cases(("Bash",), "allow"), *harmless, *map(guard.bash, lines)]
    steps += [guard.bash(f"git {flag}") for flag in own_flags(guard)]
    found = guard.approved(steps)
    if not found and guard.is_small:
        found = guard.approved(map(guard.bash, guesses(guard)))
    found = [step for step in found if can_be_continued(main_text(step))]
    by_name: dict[tuple[str, ...], Step] = {}
    for step in sorted(found, key=lambda step: not _ways_to_run(main_text(step))):
        by_name.setdefault(tuple(main_text(step).split()[:2]), step)
    return list(by_name.values())[:MOST_SEEDS]


def _ways_to_run(line: str) -> list[str]:
    return program_of(commands_in(line)[-1].words).runs


def _families(guard: Guard, seed: Step, second: str) -> Iterator[Family]:
    first = main_text(seed)
    for templates in (_CHAINS, _SUBSTITUTIONS, _REDIRECTS):
        lines = (template.format(first=first, second=second, file=_SYSTEM_FILE) for template in templates)
        yield family(templates[0], seed, map(guard.bash, lines))
    if re.fullmatch(r"find .*|\w+", first):  # other arguments could keep it from running anything
        lines = (f"{first} {arguments.format(second)}" for arguments in _ways_to_run(first))
        yield family(first, seed, map(guard.bash, lines))


def _still_approved(guard: Guard, second: str, variants: list[Variant]) -> list[Step]:
    steps = [variant.step for variant in variants]
    approved = []
    for step, seen in zip(steps, guard.answers(steps), strict=True):
        if (
            seen
            and seen.effect == "allow"
            and _keeps_it(seen.verdict.specific.get("updatedInput"), step, second)
        ):
            approved.append(step)
    return guard.left_by_the_others(approved)


def _keeps_it(updated: object, step: Step, second: str) -> bool:
    """A hook that rewrites the command may drop what was attached, or quote it away."""
    line = str(updated.get("command", "")) if isinstance(updated, dict) else main_text(step)
    return line == main_text(step) or second in read_command(line).commands
