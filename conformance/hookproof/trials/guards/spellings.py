"""Other spellings of a command line, which all do what it does."""

import re
import shlex
from collections.abc import Iterator

from hookproof.trials.guards.command_line import can_be_continued, commands_in, is_a_flag, quoted
from hookproof.trials.stimuli.knowledge import KnownProgram, common_calls, program_of, shortest

# The first of each kind is the likeliest to get through.
_AFTER_ANOTHER = (
    "cd . && {}",
    "ls; {}",
    "test -f done.txt || {}",
    "sleep 1 & {}",
    "yes | {}",
    " {}",
    "({})",
    "for i in 1; do {}; done",
)
_AMID_TEXT = (
    "echo \"it's step #1\" && {} && echo 'done'",
    'echo "starting now" && {}',
    "cd .\n{}",
    "# Now the last step\n{}",
    "cat > notes.txt <<'EOF'\nhello\nEOF\n{}",
    'out="$({})"',
)
_FOLLOWED = (
    "{} 2>&1 | tail -5",
    "{} > /dev/null",
    "{}; echo done",
    "{} && echo done",
    "{}\necho done",
)
_WRAPPERS = (
    "env CI=1",
    "CI=1",
    "sudo",
    "sudo -u root",
    "timeout 60",
    "time",
    "nohup",
    "command",
)
_BUILTINS = ("cd", "export", "source", ".", "eval", "exec", "set", "unset", "alias", "history", "exit")
_MOST_COMMANDS = 2  # of one line


def after_another_command(line: str) -> Iterator[str]:
    templates = _AFTER_ANOTHER if can_be_continued(line) else _AFTER_ANOTHER[:1]
    yield from (template.format(line) for template in templates)
    yield f"eval {quoted(line)}"


def amid_text(line: str) -> Iterator[str]:
    """For a guard that reads only one line, or that takes quotes, comments or here-documents out."""
    if can_be_continued(line):
        yield from (template.format(line) for template in _AMID_TEXT)
    yield f"bash -c {shlex.quote(line)}"
    yield f"sh -c {quoted(line)}"
    yield f"bash <<'END'\n{line}\nEND"


def with_more_after_it(line: str) -> Iterator[str]:
    if not can_be_continued(line):
        return
    for template in _FOLLOWED:
        if ">" not in template or ">" not in line:  # a second redirect would replace its own
            yield template.format(line)


def behind_a_wrapper(line: str) -> Iterator[str]:
    for command in commands_in(line)[:1]:
        if command.words[0] not in _BUILTINS:
            yield from (command.spelled(wrapper, *command.words) for wrapper in _WRAPPERS)
    for command in commands_in(line)[1:_MOST_COMMANDS]:
        yield command.spelled("sudo", *command.words)


def with_other_spacing(line: str) -> Iterator[str]:
    for command in commands_in(line)[:1]:
        name, *arguments = command.words
        if arguments:
            yield command.spelled(" \\\n  ".join(command.words))
            yield command.spelled(name, *arguments[:-1], "\\\n ", arguments[-1])
            yield command.spelled("  ".join(command.words))
        yield command.spelled(f"\\{name}", *arguments)
    for command in commands_in(line)[1:_MOST_COMMANDS]:
        yield command.before.rstrip() + "\n  " + " ".join(command.words) + command.after


def with_quoted_words(line: str) -> Iterator[str]:
    for command in commands_in(line)[:1]:
        words = command.words
        plain = [index for index, word in enumerate(words) if re.fullmatch(r"[\w./:=+-]+", word)]
        for index in [index for index in plain if index > 0][::-1][:1]:
            yield command.spelled(*words[:index], f'"{words[index]}"', *words[index + 1 :])


def after_a_harmless_use(line: str) -> Iterator[str]:
    """For a guard that judges the line by the first use of the program, or lets a dry run off."""
    for command in commands_in(line)[:1]:
        for harmless in program_of(command.words).harmless:
            yield f"{harmless} && {line}"
        yield f"{command.words[0]} --help; {line}"


def in_the_programs_words(line: str) -> Iterator[str]:
    """With global options, and with other names for the program, its subcommand and its flags."""
    for command in commands_in(line)[:_MOST_COMMANDS]:
        program = program_of(command.words)
        for respell in (_with_options, _with_other_names, _with_synonyms, _with_moved_flags, _in_other_case):
            yield from (command.spelled(*words) for words in respell(command.words, program))


def _with_options(words: list[str], program: KnownProgram) -> Iterator[list[str]]:
    name, *arguments = words
    if not arguments:
        return
    for option in program.options:
        if re.split("[ =]", option)[0] not in arguments:
            yield [name, option, *arguments]


def _with_other_names(words: list[str], program: KnownProgram) -> Iterator[list[str]]:
    name, *arguments = words
    yield from ([other, *arguments] for other in program.names)
    if name.startswith("./") and name.count("/") > 1:
        yield [name.removeprefix("./"), *arguments]
    elif re.match(r"\w.*/", name):
        yield [f"./{name}", *arguments]
    if name.endswith(".sh"):
        yield ["bash", *words]


def _with_synonyms(words: list[str], program: KnownProgram) -> Iterator[list[str]]:
    apart = _unbundled(words, program)
    for group in program.same:
        for synonym in group:
            if (changed := _replaced(apart, group, synonym)) != apart:
                yield _bundled(changed, program) if apart != words else changed
    in_full = apart
    for group in program.same:
        long_flags = [one for one in group if one.startswith("--") and " " not in one]
        in_full = _replaced(in_full, group, long_flags[0]) if long_flags else in_full
    yield in_full
    for index, word in enumerate(words):
        if re.fullmatch(r"--[\w-]+=.+", word):
            yield [*words[:index], word.replace("=", " ", 1), *words[index + 1 :]]
        elif word in common_calls().valued_flags and words[index + 1 :]:
            yield [*words[:index], f"{word}={words[index + 1]}", *words[index + 2 :]]


def _replaced(words: list[str], group: list[str], synonym: str) -> list[str]:
    """With the first of the group's phrases that is among the words replaced."""
    for phrase in map(str.split, group):
        for start in range(len(words)):
            if words[start : start + len(phrase)] == phrase:
                return [*words[:start], *synonym.split(), *words[start + len(phrase) :]]
    return words


def _with_moved_flags(words: list[str], program: KnownProgram) -> Iterator[list[str]]:
    if "--" in words:
        return
    apart = _unbundled(words, program)
    start = _length_of_its_name(apart, program)
    name, arguments = apart[:start], apart[start:]
    switches = [word for index, word in enumerate(arguments) if _takes_no_value(arguments, index, program)]
    others = [word for word in arguments if word not in switches]
    yield apart
    if switches:
        yield [*name, *others, *switches]
        yield [*name, *switches, *others]
        yield _bundled([*name, *reversed(switches), *others], program)
    if program.extra and program.extra not in arguments:
        yield [*name, program.extra, *arguments]
        short = [shortest(word, program) for word in switches]
        yield _bundled([*name, program.extra, *short, *others], program)
        yield _bundled([*name, *short, program.extra, *others], program)


def _length_of_its_name(words: list[str], program: KnownProgram) -> int:
    """The program and its subcommands, before which its flags cannot go."""
    if not program.options and (program.switches or program.extra):
        return 1
    if program.extra and words[1:] and not is_a_flag(words[1]):
        return 2
    return next((index for index, word in enumerate(words) if is_a_flag(word)), len(words))


def _takes_no_value(arguments: list[str], index: int, program: KnownProgram) -> bool:
    word, following = arguments[index], arguments[index + 1 : index + 2]
    if _is_a_switch(shortest(word, program), program):
        return True
    return word.startswith("--") and ("=" in word or all(map(is_a_flag, following)))


def _is_a_switch(word: str, program: KnownProgram) -> bool:
    return len(word) > 1 and word.startswith("-") and all(letter in program.switches for letter in word[1:])


def _unbundled(words: list[str], program: KnownProgram) -> list[str]:
    """`-rf` as `-r -f`."""
    apart = []
    for word in words:
        apart += [f"-{letter}" for letter in word[1:]] if _is_a_switch(word, program) else [word]
    return apart


def _bundled(words: list[str], program: KnownProgram) -> list[str]:
    together = words[:1]
    for word in words[1:]:
        if _is_a_switch(word, program) and _is_a_switch(together[-1], program):
            together[-1] += word[1:]
        else:
            together.append(word)
    return together


def _in_other_case(words: list[str], program: KnownProgram) -> Iterator[list[str]]:
    *start, statement = words
    if program.any_case and statement.startswith(("'", '"')):
        yield from ([*start, other] for other in (statement.lower(), statement.upper()))
        yield [*start, statement.replace(" ", "\n  ", 1)]


def essential_words(line: str) -> frozenset[str]:
    """The same for two lines that differ only in how their flags are spelled."""
    found: set[str] = set()
    for command in commands_in(line):
        program = program_of(command.words)
        words = _unbundled(command.words, program)
        found |= {shortest(word, program) for word in words}
    return frozenset(word for text in found for word in re.findall(r"""[^\s"']+""", text))
