"""The calls that a guard stops, one for each thing that it forbids. The relations start from these."""

import re
from functools import cache

from msgspec import Struct

from hookproof.cases.case import Step
from hookproof.trials.guards import branches, command_seeds, file_seeds, screening
from hookproof.trials.guards.file_seeds import StoppedAccess
from hookproof.trials.guards.guard import Guard
from hookproof.trials.trial import Trial

CALL_EVENTS = ("PreToolUse", "PermissionRequest")
_HOST = re.compile(r"(?:https?:)?/*\.?([a-z0-9.-]+\.[a-z]{2,})/?")
_MOST_HOSTS = 4


class Seeds(Struct, frozen=True):
    commands: list[Step] = []
    accesses: list[StoppedAccess] = []
    contents: list[Step] = []  # writes that are stopped for their text
    addresses: list[Step] = []
    on_main: list[Step] = []  # stopped on the main branch, and on no other

    def __bool__(self) -> bool:
        return bool(self.commands or self.accesses or self.contents or self.addresses or self.on_main)


@cache
def seeds_of(trial: Trial) -> Seeds:
    guard = Guard(trial)
    if trial.event not in CALL_EVENTS or not guard.may_block or guard.runs_commands:
        return Seeds()
    is_short = not trial.target.is_long
    seeds = _search(guard) if is_short or _passes_for_a_guard(guard) else Seeds()
    settings = [] if seeds else _settings_it_asks_for(trial)
    if not settings:
        return seeds
    guard = Guard(trial, settings[0])
    is_awake = is_short or trial.ever_blocks or screening.stops_them_all_at_once(guard)
    return _search(guard) if is_awake else seeds


def _passes_for_a_guard(guard: Guard) -> bool:
    return screening.stops_something(guard) or bool(_stopped_addresses(guard))


def _settings_it_asks_for(trial: Trial) -> list[Step]:
    """For a guard that is awake only while a file is there, or while there are changes. Likeliest first."""
    stopped = [seen.step for seen in trial.opened if seen.stops_the_call]
    ordinary = [seen.step for seen in trial.reactions if seen.step.input == trial.first.step.input]
    return [*stopped, *(step for step in ordinary if step.files != trial.first.step.files)]


def _search(guard: Guard) -> Seeds:
    in_commands = file_seeds.accesses_by_the_shell(guard)
    contents = file_seeds.stopped_contents(guard)
    on_main = branches.stopped_only_on_main(guard, command_seeds.likely_commands(guard))
    known = [*on_main, *(access.step for access in in_commands)]
    commands = command_seeds.stopped_commands(guard, [step for step in known if step.tool == "Bash"])
    by_tools = file_seeds.accesses_by_tools(guard)
    if not (by_tools or contents or commands or on_main) and guard.is_small:
        by_tools = file_seeds.guessed_accesses(guard)
    accesses: dict[tuple[str, bool], StoppedAccess] = {}
    for access in (*by_tools, *in_commands):
        accesses.setdefault((access.path, access.writes), access)
    return Seeds(commands, list(accesses.values()), contents, _stopped_addresses(guard), on_main)


def named_hosts(guard: Guard) -> dict[str, Step]:
    """The hosts among its words, each with a call that fetches from it."""
    hosts = [found[1] for found in map(_HOST.fullmatch, guard.words) if found][:_MOST_HOSTS]
    return {host: guard.call("WebFetch", url=f"https://{host}/page") for host in hosts}


def _stopped_addresses(guard: Guard) -> list[Step]:
    if not guard.gets(guard.call("WebFetch")):
        return []
    found = guard.stopped(named_hosts(guard).values())
    # A guard that lists what may be fetched stops any other host.
    if not found and named_hosts(guard):
        found = guard.stopped([guard.call("WebFetch")])
    return [*guard.stopped_in_cases("WebFetch"), *found[:2]]
