"""Every common call has its words somewhere in a long script. See first whether it stops anything at all."""

from collections.abc import Iterator

from hookproof.cases.case import Step
from hookproof.trials.guards import branches, file_seeds
from hookproof.trials.guards.command_seeds import as_a_command, likely_commands
from hookproof.trials.guards.guard import READERS, WRITERS, Guard, plain_words
from hookproof.trials.stimuli.knowledge import common_calls, named_in
from hookproof.trials.stimuli.telling_words import commands_among

_MOST_COMMANDS = 8
_MOST_PATHS = 4


def stops_something(guard: Guard) -> bool:
    return bool(
        guard.trial.ever_blocks
        or guard.stopped_in_cases("Bash", "WebFetch", *WRITERS, *READERS)
        or stops_them_all_at_once(guard)
        or guard.stopped(_likeliest_calls(guard))
        or branches.stopped_only_on_main(guard, likely_commands(guard))
    )


def stops_them_all_at_once(guard: Guard) -> bool:
    """The calls that a search would send one by one."""
    scripts = [likely_commands(guard), common_calls().staples, file_seeds.likely_accesses(guard)]
    all_at_once = [guard.bash("\n".join(lines)) for lines in scripts if lines]
    return bool(guard.stopped(all_at_once) or file_seeds.stopped_contents(guard))


def _likeliest_calls(guard: Guard) -> Iterator[Step]:
    """For a guard that looks only at the start of a line, or at a file's name. These go by its strings."""
    words = guard.trial.stimuli.words
    names = plain_words(" ".join(words))
    by_subcommand = {tuple(line.split()[:2]): line for line in named_in(names, common_calls().commands)}
    yield from map(guard.bash, list(by_subcommand.values())[:_MOST_COMMANDS])
    yield from map(guard.bash, filter(None, map(as_a_command, commands_among(words))))
    yield from map(guard.bash, named_in(guard.names, common_calls().staples))
    for path in (file_seeds.OUTSIDE_PATH, *file_seeds.common_paths(names)[:_MOST_PATHS]):
        tools = (guard.first_tool(tools, path) for tools in (WRITERS, READERS))
        yield from (guard.on_file(tool, path) for tool in tools if tool)
