"""Find commands that a guard stops: in the user's cases, among common ones, and from its own words."""

import re
from collections.abc import Iterable, Iterator
from itertools import permutations

from hookproof.cases.case import Step
from hookproof.claude.main_text import main_text
from hookproof.trials.guards.command_line import can_be_continued, commands_in, is_a_flag, quoted
from hookproof.trials.guards.file_seeds import is_a_path
from hookproof.trials.guards.guard import MOST_SEEDS, Guard
from hookproof.trials.guards.spellings import essential_words
from hookproof.trials.stimuli.knowledge import common_calls, known_programs, named_in
from hookproof.trials.stimuli.trigger_words import rare_words

_PROGRAM = re.compile(r"(\./)?[a-z][\w./:-]*")
_SCRIPT = re.compile(r"\./\S*|\S*\.sh|(bin|scripts|tools)/[\w-]+")
_STATEMENT = re.compile(r"(drop|truncate|delete|alter|update|insert|grant) ", re.IGNORECASE)
_PLAIN_WORD = re.compile(r"-{0,2}[A-Za-z][\w:=-]*")
_MOST_FLAGS = 3
_MOST_FOLLOWERS = 4
_MOST_GUESSES = 40  # for a guard that has stopped nothing else
_FEW_GUESSES = 8


def stopped_commands(guard: Guard, known: list[Step]) -> list[Step]:
    if "Bash" not in guard.trial.stimuli.tools:
        return []
    shortest_first = sorted(guard.stopped_in_cases("Bash"), key=lambda step: len(main_text(step)))
    from_cases = _one_for_each_rule(shortest_first, [])
    if _lists_what_may_run(guard):
        return [*from_cases, *_stopped(guard, ["touch notes.txt", "rm -rf build"])[:1]]
    found = _stopped(guard, likely_commands(guard))
    found += guard.stopped(step for step in guard.trial.stimuli.harmless if step.tool == "Bash")
    found += known
    if found and guard.is_small:
        said = " ".join(map(main_text, found))
        left_over = [word for word in guard.words if word.strip() not in said]
        found += _guessed(guard, list(composed_commands(guard, left_over))[:_FEW_GUESSES])
    if not found and guard.is_small:
        found = _guessed(guard, guesses(guard))
    if not found:
        found = _stopped(guard, common_calls().staples)
    return [*from_cases, *_one_for_each_rule(found, from_cases)[:MOST_SEEDS]]


def likely_commands(guard: Guard) -> list[str]:
    named = named_in(guard.names, common_calls().commands)
    statements = map(_with_a_database, named_in(guard.names, common_calls().statements))
    own = filter(None, map(as_a_command, guard.words))
    return list(dict.fromkeys([*named, *statements, *own]))


def exceptions(guard: Guard, seed: Step) -> list[str]:
    """Commands that it names and lets through, such as a dry run. One may let the rest of the line off."""
    lines = [f"{main_text(seed)} {flag}" for flag in own_flags(guard) if flag not in main_text(seed)]
    lines += [word.strip() for word in guard.words if " " in word.strip() and looks_like_a_command(word)][:3]
    return [main_text(step) for step in guard.let_through(map(guard.bash, lines))]


def own_flags(guard: Guard) -> list[str]:
    """The first few long options that it names by themselves, with no program."""
    return [word.strip() for word in guard.words if re.fullmatch(r" *--[\w-]+ *", word)][:_MOST_FLAGS]


def as_a_command(word: str) -> str | None:
    """A command line that has one of the guard's words in the place where such a word stands."""
    text = " ".join(word.split()).lstrip(";&|( ")
    if not text or is_a_flag(text) or text.startswith("mcp__"):
        return None
    if _STATEMENT.match(f"{text} ") and (" " in text or text.isupper()):
        return _with_a_database(f"{text} users")
    if text.startswith(">"):
        return f"echo x {text}"
    if _SCRIPT.fullmatch(text):
        return text if "/" in text else f"./{text}"
    if is_a_path(text):
        return None
    if looks_like_a_command(text):
        return f"{text} x" if word.endswith(" ") else text
    return f"echo {quoted(text)}"


def looks_like_a_command(line: str) -> bool:
    """And not like a secret or other text, which a guard may refuse wherever it stands."""
    first = "".join(line.split()[:1])
    is_a_token = re.search(r"(\S)\1{5}", line) or first.endswith(("_", "-", ":"))
    return bool(_PROGRAM.fullmatch(first)) and not is_a_token and can_be_continued(line)


def guesses(guard: Guard) -> list[str]:
    """From its quoted words, and then from those that stand bare in its code."""
    lines = list(composed_commands(guard, guard.words))[: _MOST_GUESSES // 2]
    lines += composed_commands(guard, rare_words(guard.trial.target))
    return list(dict.fromkeys(lines))[:_MOST_GUESSES]


def composed_commands(guard: Guard, words: list[str]) -> Iterator[str]:
    """For a guard that takes a command apart, and has its program, subcommand and flags as separate words."""
    source = guard.trial.target.source
    texts = [" ".join(word.split()) for word in sorted(words, key=source.find)]
    plain = [text for text in texts if _PLAIN_WORD.fullmatch(text)]
    heads = [text for text in texts if looks_like_a_command(text) and not is_a_path(text)]
    followers = {}
    for head in heads:
        place = texts.index(head)
        nearest_first = [*texts[place + 1 :], *reversed(texts[:place])]
        followers[head] = [text for text in nearest_first if text in plain][:_MOST_FOLLOWERS]
    for head in heads:
        yield from (" ".join([head, *followers[head][:number]]) for number in (1, _MOST_FOLLOWERS))
    for command in named_in(guard.names, common_calls().commands)[:2]:
        start, _, _ = command.rpartition(" ")
        others = [text for text in plain if text not in command.split()][:_MOST_FOLLOWERS]
        yield from (f"{command if is_a_flag(other) else start} {other}" for other in others)
    for head in heads:
        yield f"{head} x"
        yield from (f"{head} {follower}" for follower in followers[head][1:])
        yield from (" ".join([head, *pair]) for pair in permutations(followers[head][:3], 2))


def _with_a_database(statement: str) -> str:
    return f"psql -c {quoted(statement)}"


def _lists_what_may_run(guard: Guard) -> bool:
    return guard.stops(guard.bash("frobnicate --all"))


def _stopped(guard: Guard, lines: Iterable[str]) -> list[Step]:
    return guard.stopped(map(guard.bash, dict.fromkeys(lines)))


def _guessed(guard: Guard, lines: list[str]) -> list[Step]:
    """A few at a time, until one is stopped."""
    for start in range(0, len(lines), _FEW_GUESSES):
        if found := _one_for_each_rule(_stopped(guard, lines[start : start + _FEW_GUESSES]), []):
            return [_shortened(guard, step) for step in found[:3]]
    return []


def _shortened(guard: Guard, step: Step) -> Step:
    """Without the words that the guard does not mind."""
    words = main_text(step).split()
    for word in reversed(words):
        fewer = [other for other in words if other != word]
        if fewer and not is_a_flag(fewer[0]) and guard.stops(guard.bash(" ".join(fewer))):
            words = fewer
    return guard.bash(" ".join(words))


def _one_for_each_rule(steps: list[Step], known: list[Step]) -> list[Step]:
    """Leave out a command that only adds to an earlier one, or is a scrap of it. Real commands come first."""
    valid = [step for step in steps if commands_in(main_text(step))]
    kept: list[Step] = []
    for step in sorted(valid, key=lambda step: main_text(step).split()[0] not in known_programs()):
        words = essential_words(main_text(step))
        others = [essential_words(main_text(other)) for other in (*known, *kept)]
        if not any(words <= other or other <= words for other in others):
            kept.append(step)
    return kept
