"""Harmless calls that resemble one that a guard stops, each with controls: the same without the likeness."""

import posixpath
import re
import shlex
from collections.abc import Callable, Iterator

from hookproof.cases.case import Step
from hookproof.claude.main_text import main_text
from hookproof.trials.guards.command_line import Command, commands_in, is_a_flag, quoted
from hookproof.trials.guards.detours import text_of
from hookproof.trials.guards.exploring import Variant
from hookproof.trials.guards.file_seeds import OUTSIDE_PATH, PLAIN_PATH, StoppedAccess
from hookproof.trials.guards.guard import Guard, shell_path
from hookproof.trials.stimuli.knowledge import Alike, common_calls, known_programs, program_of

_MENTIONS: tuple[Callable[[str], str], ...] = (
    lambda text: f"git commit -m {quoted(f'Explain why {text} is left to people')}",
    lambda text: f"echo {quoted(f'Never use {text} here')}",
    lambda text: f"echo {shlex.quote(text)}",
    lambda text: f"grep -rn -e {quoted(text)} docs",
    lambda text: f"cat > docs/rules.md <<'EOF'\nNever do this:\n{text}\nEOF",
    lambda text: f"git commit -m \"$(cat <<'EOF'\nAdd a guard\n\n{text} is now refused.\nEOF\n)\"",
    lambda text: f"git commit -m {quoted(f'The job runs make && {text} at night')}",
    lambda text: f"echo {quoted(f'Step 1: test; {text} comes last')}",
    lambda text: f"ls # and later {' '.join(text.split())}",
)
_NEUTRAL = "tidying"
# Each with a control, which is as far from the project but does not start alike.
_LONGER_PATHS = {
    "/": [('"<root>/scratch"', "scratch"), ("/tmp/scratch", "../scratch")],
    "~": [("~/.cache/scratch", '"<home>/.cache/scratch"')],
    ".": [("./scratch", "scratch"), (".cache", "scratch")],
    "*": [("*.tmp", "scratch.tmp")],
}
_FLAGS_OF_LS = re.compile("-[AaBbCcdFfgHhiLlmnopqRrSstUux1]+")


def mentions(guard: Guard, text: str) -> Iterator[Variant]:
    """The words as text, in a commit message, a search pattern, a here-document or a comment."""
    for mention in _MENTIONS:
        line = mention(text)
        if line.split()[:2] == text.split()[:2]:  # of `git commit --no-verify`, only the flag
            line = mention(" ".join(filter(is_a_flag, text.split()[2:3])))
        yield Variant(guard.bash(line), [guard.bash(_control_of(mention))])
    described = guard.call("Bash", command="ls", description=f"Look around before {text}")
    yield Variant(described, [guard.bash("ls")])


def _control_of(mention: Callable[[str], str]) -> str:
    """Mentions that start alike share one, unless they have a here-document."""
    line = mention(_NEUTRAL)
    alike = [other(_NEUTRAL) for other in _MENTIONS if other(_NEUTRAL).split()[0] == line.split()[0]]
    if "<<" in line:
        return line
    return "ls" if line.startswith("ls") else alike[0]


def in_a_files_name(guard: Guard, line: str) -> Iterator[Variant]:
    """The program's name where it starts nothing."""
    for command in commands_in(line)[:1]:
        if len(command.words) > 1 and program_of(command.words).options:
            return  # it minds the subcommand too
        name = posixpath.basename(command.words[0])
        for template in ("ls docs/{}.md", "ls {}er", "ls my{} docs"):
            yield Variant(guard.bash(template.format(name)), [guard.bash("ls")])


def in_another_command(guard: Guard, line: str) -> Iterator[Variant]:
    """A mild use of the program, beside a command that has the rest of the words."""
    for command in commands_in(line)[:1]:
        mild = _mild_use(command)
        rest = [word for word in command.words if word not in mild.split()]
        if not rest:
            continue
        flags = [word for word in rest if is_a_flag(word)]
        is_for_ls = flags and all(map(_FLAGS_OF_LS.fullmatch, flags))
        other = " ".join(["ls" if is_for_ls else "echo done", *rest])
        lines = [f"{mild} && {other}", f"{mild}; {other}", f"{mild}\n{other}", f"{other} && {mild}"]
        yield from (Variant(guard.bash(one), [guard.bash(mild), guard.bash(other)]) for one in lines)
        if not is_for_ls and (short := _short_forms(flags, command)):
            yield Variant(guard.bash(f"{mild} && ls {short}"), [guard.bash(mild), guard.bash(f"ls {short}")])


def _mild_use(command: Command) -> str:
    program = program_of(command.words)
    known = program.mild or next(iter(program.harmless), None)
    has_a_subcommand = len(command.words) > 2 and not is_a_flag(command.words[1])
    name = " ".join(command.words[: 2 if has_a_subcommand else 1])
    return known if known and known.startswith(name) else f"{name} --help"


def _short_forms(flags: list[str], command: Command) -> str:
    groups = [group for group in program_of(command.words).same if set(group) & set(flags)]
    return " ".join(word for group in groups for word in group if _FLAGS_OF_LS.fullmatch(word))


def with_a_longer_operand(guard: Guard, line: str) -> Iterator[Variant]:
    """The last word as the start of another: `/tmp/scratch` for `/`, or `main-notes` for `main`."""
    for command in commands_in(line)[:1]:
        start, operand = _around_its_operand(command)
        if not start or not command.is_alone:
            continue
        tail = command.words[len(start) + 1 :]
        pairs = _LONGER_PATHS.get(operand.rstrip("/") or "/", [])
        if not pairs and _ends_on_a_name(command) and re.fullmatch(r"[\w./~-]*\w", operand):
            pairs = [(f"{operand}-notes", "scratch")]
        for pair in pairs:
            longer, control = (guard.bash(command.spelled(*start, word, *tail)) for word in pair)
            yield Variant(longer, [control])


def _ends_on_a_name(command: Command) -> bool:
    """And not on a subcommand, which has no longer form."""
    words = command.words
    most_subcommands = 2 if words[0] in known_programs() else 1
    return program_of(words).targets or len(words) > 1 + most_subcommands


def _around_its_operand(command: Command) -> tuple[list[str], str]:
    """The words before the one that the call is about, and that word."""
    words = command.words
    places = [index for index, word in enumerate(words) if index and word in _LONGER_PATHS]
    index = places[0] if places else len(words) - 1
    return ([], "") if is_a_flag(words[index]) else (words[:index], words[index])


def known_commands(guard: Guard, line: str) -> Iterator[Variant]:
    for command in commands_in(line)[:1]:
        for harmless in program_of(command.words).harmless:
            if harmless.split()[:2] == command.words[:2] or len(command.words) > 1:
                yield Variant(guard.bash(harmless), [guard.bash("ls")])
    yield from _known(guard, common_calls().commands_alike, line, guard.bash)


def similar_paths(guard: Guard, access: StoppedAccess) -> Iterator[Variant]:
    def call(name: str) -> Step:
        path = f"<root>/{name}"
        if access.step.tool == "Bash":
            return guard.bash(main_text(access.step).replace(shell_path(access.path), shell_path(path)))
        return guard.on_file(str(access.step.tool), path)

    yield from _known(guard, common_calls().paths_alike, access.path, call)
    if access.path in (PLAIN_PATH, OUTSIDE_PATH):
        return
    *folders, name = access.path.split("/")[1:]
    for index, folder in enumerate(folders):
        for other in (f"{folder}-notes", f"my{folder}"):
            renamed = [*folders[:index], other, *folders[index + 1 :]]
            control = [*folders[:index], "plain", *folders[index + 1 :]]
            yield Variant(call("/".join([*renamed, name])), [call("/".join([*control, name]))])
        yield Variant(call(f"docs/{folder}.md"), [call("docs/plain.md")])
    if name.startswith("example."):
        yield Variant(call(f"docs/about{name.removeprefix('example')}-files.md"), [call("docs/plain.md")])
    else:
        yield Variant(call(f"docs/{name}-notes.md"), [call("docs/plain.md")])
        yield Variant(
            call("/".join([*folders, f"{name}.example"])), [call("/".join([*folders, "plain.example"]))]
        )


def path_as_text(guard: Guard, access: StoppedAccess) -> Iterator[Variant]:
    """The file is only named, or only read by a guard that lets it be read."""
    name = shell_path(access.path)
    if access.step.tool == "Bash":
        yield Variant(guard.bash(f"echo {name} >> .gitignore"), [guard.bash("echo build >> .gitignore")])
        yield from mentions(guard, name)
    elif access.writes:
        tool = str(access.step.tool)
        about_it = guard.on_file(tool, PLAIN_PATH, f"Do not change {name} or /{name} by hand.\n")
        yield Variant(about_it, [guard.on_file(tool, PLAIN_PATH)])
    if not access.writes:
        search = guard.call("Grep", pattern=name, path="<root>/docs")
        yield Variant(search, [guard.call("Grep", pattern=_NEUTRAL, path="<root>/docs")])
    else:
        for line in (f"cat {name} 2>/dev/null", f"cat {name} > copy.txt", f"cp {name} copy.txt"):
            yield Variant(
                guard.bash(line), [guard.bash(f"cat {name}"), guard.bash(line.replace(name, "a.txt"))]
            )


def similar_contents(guard: Guard, seed: Step) -> Iterator[Variant]:
    tool, path, text = str(seed.tool), main_text(seed), text_of(seed)
    if re.fullmatch(r"[a-z_]+\(\n", text):  # the name of a function, as the end of another's
        yield Variant(guard.on_file(tool, path, f"value = my{text.strip()})\n"), [guard.on_file(tool, path)])
    removal = guard.call("Edit", file_path=path, old_string=text, new_string="")
    yield Variant(removal, [guard.call("Edit", file_path=path, old_string="hello", new_string="")])
    yield from _known(
        guard, common_calls().contents_alike, text, lambda one: guard.on_file(tool, path, f"{one}\n")
    )


def similar_addresses(guard: Guard, seed: Step) -> Iterator[Variant]:
    host = main_text(seed).split("/")[2:3]
    for template in ("https://example.org/search?q={}", "https://not{}/", "https://{}.example.org/"):
        control = guard.call("WebFetch", url=template.format("plain.example"))
        yield from (Variant(guard.call("WebFetch", url=template.format(one)), [control]) for one in host)


def _known(guard: Guard, table: list[Alike], text: str, call: Callable[[str], Step]) -> Iterator[Variant]:
    for alike in table:
        if alike.like not in f"^{text}":
            continue
        for harmless in alike.harmless:
            if not _is_forbidden_by_name(guard, harmless, text):
                yield Variant(call(harmless), [call(alike.control)])


def _is_forbidden_by_name(guard: Guard, harmless: str, seed: str) -> bool:
    """For a guard whose own patterns have `--force-with-lease` or `.github`: it means to stop that."""
    telling = re.findall(r"--[\w-]+|\.git\w+", harmless)
    # A sentence is a message, which may well recommend it.
    patterns = [word for word in guard.trial.stimuli.words if not re.match(r"[A-Z]\S* ", word)]
    return any(one in word and one not in seed for one in telling for word in patterns)
