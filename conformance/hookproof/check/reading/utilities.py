"""What the common command-line tools do with the event, and print."""

import os
import re
from collections.abc import Callable
from itertools import pairwise

from hookproof.check.reading import jq, launch, machine, values
from hookproof.check.reading.flow import HOST_STDIN, Flow
from hookproof.check.reading.values import UNKNOWN, UNSURE, Encoded, Field, Unknown, Value, concat, made_from
from hookproof.check.reading.words import unescape

_BSD_ONLY = {"date": "-[vj].*", "stat": "-f ?%.*", "sed": "-i ''", "base64": "-D", "find": "-E", "tail": "-r"}
_JQ_VALUED = {"--arg": 2, "--argjson": 2, "--slurpfile": 2, "--rawfile": 2, "--indent": 1}


def _is_flag(word: Value) -> bool:
    return isinstance(word, str) and word.startswith("-") and word != "-"


def _letters(words: list[Value]) -> str:
    return "".join(str(word)[1:] for word in words if _is_flag(word) and str(word)[1] != "-")


def _operands(words: list[Value]) -> list[Value]:
    return [word for word in words if not _is_flag(word)]


def check_flags(flow: Flow, name: str, words: list[Value]) -> None:
    if name not in _BSD_ONLY:
        return
    known = [(word or "''") if isinstance(word, str) else "?" for word in words]
    spelt = [*known, *map(" ".join, pairwise(known))]
    found = [word for word in spelt if re.fullmatch(_BSD_ONLY[name], word)]
    if flow.lenient or (flow.streams.stderr is None and not found):
        flow.probed.add(name)  # what follows may be the fallback
    elif found and not values.has(flow.guard, "failure"):
        is_chosen = {"uname", name} & flow.probed and values.has(flow.guard, "unsure")
        if not is_chosen:
            flow.fault("unportable-flag", f"`{name} {found[0]}` works only on macOS and BSD")


def read_input(flow: Flow, files: list[Value]) -> Value:
    """The content of these files, or of stdin."""
    contents: list[Value] = []
    for file in files or ["-"]:
        if file == "-" or machine.descriptor(flow, file) == 0:
            contents.append(flow.read())
        else:
            machine.use_data(flow, file)
            contents.append(Unknown(values.fields(file), lines=True))
    return contents[0] if len(contents) == 1 else made_from(*contents)


def printf(flow: Flow, words: list[Value]) -> None:
    template, *arguments = words[words[:1] == ["--"] :] or [""]
    if template == "-v" and arguments:
        return flow.store(arguments[0], made_from(*arguments))
    pieces: list[Value] = []
    for part in values.parts(unescape(template)):
        for index, piece in enumerate(
            re.split(r"(%[-\d.]*[a-z%])", part) if isinstance(part, str) else [part]
        ):
            if index % 2 == 0 or piece == "%%":
                pieces.append("%" if index % 2 else piece)
            else:
                argument = arguments.pop(0) if arguments else ""
                pieces.append(argument if piece == "%s" else made_from(argument))
    return flow.write(concat(*pieces))


def cat(flow: Flow, words: list[Value]) -> None:
    flow.write(read_input(flow, _operands(words)))


def tee(flow: Flow, words: list[Value]) -> None:
    content = flow.read()
    for file in _operands(words):
        if machine.descriptor(flow, file) == 2:
            flow.write(content, "stderr")
        machine.use_data(flow, file, writes=True)
    flow.write(content)


def run_jq(flow: Flow, words: list[Value]) -> None:
    launch.require(flow, "jq", vital=True)
    variables, rest = {}, list[Value]()
    while words:
        taken = _JQ_VALUED.get(words[0], 0) if isinstance(words[0], str) else 0
        if taken == 2 and len(words) > 2:
            variables[str(words[1])] = words[2] if words[0] == "--arg" else flow.parse(words[2])
        rest += [] if taken else words[:1]
        words = words[1 + taken :]
    letters, (program, *files) = _letters(rest), _operands(rest) or ["."]
    given = None if "n" in letters or "--null-input" in rest else read_input(flow, files)
    if given is not None and values.MANGLED in values.parts(given):
        cause = "The `echo` of dash turns `\\n` in the event into a line break, which jq rejects"
        is_multiline = flow.scene.event.endswith(("ToolUse", "Submit"))
        flow.fault("mangled-input", cause, certain=is_multiline)
        given = values.EVENT_TEXT
    given = made_from(given) if set(letters) & set("Rsf") else flow.parse(given)
    is_readable = isinstance(program, str) and "f" not in letters
    result = jq.evaluate(flow, str(program), given, variables) if is_readable else made_from(given)
    is_raw = "r" in letters or "j" in letters or "--raw-output" in rest

    def shown(value: Value) -> Value:
        if value == jq.NOTHING:
            return ""
        if isinstance(value, values.Test):
            return values.choose(value, "true", "false")
        is_text = is_raw and not isinstance(value, dict) and value != Field()
        return value if is_text else Encoded(value)

    flow.write(values.lift(shown, result))
    flow.settle(values.truth(result) if "e" in letters else values.SUCCEEDS)
    if "e" in letters and isinstance(test := values.truth(result), values.Test) and test.usual is False:
        flow.searches[flow.place] = "jq -e"


def xargs(flow: Flow, words: list[Value]) -> None:
    given = values.chomp(flow.read())
    splits = not any(str(word).startswith(("-I", "-0", "-d", "-i", "--null")) for word in words[:3])
    if splits and _operands(words) and isinstance(given, Field) and set(given.path[-1:]) & values.PATHS:
        flow.fault("unquoted-path", "xargs splits the file's path when it has a space")
    flow.facts.relied_on |= values.fields(given)
    flow.facts.acts = True
    flow.write(made_from(given))
    flow.settle(UNSURE)


def transform(flow: Flow, words: list[Value]) -> None:
    """sed, tr, cut and the like. Only a pipe is known to be their input."""
    is_given_a_file = any(not isinstance(word, str) for word in words)
    flow.facts.reads_stdin |= flow.streams.stdin == HOST_STDIN and not is_given_a_file
    flow.facts.acts |= "i" in _letters(words)
    flow.write(made_from(UNKNOWN if flow.streams.stdin == HOST_STDIN else flow.read(), *words))


def git(flow: Flow, words: list[Value]) -> None:
    if words[-2:] == ["rev-parse", "--show-toplevel"]:
        return flow.write(flow.load("CLAUDE_PROJECT_DIR"))
    flow.facts.acts = True
    flow.write(Unknown(lines=words[:1] in (["status"], ["log"], ["diff"]) and "-1" not in words))
    return flow.settle(UNSURE)


def sleep(flow: Flow, words: list[Value]) -> None:
    if flow.expected and re.fullmatch(r"\d+(\.\d+)?", str(words[0] if words else "")) and not flow.lenient:
        flow.facts.sleeps = max(flow.facts.sleeps, float(str(words[0])))


def _of_path(function: Callable[[str], Value]) -> Callable[[Flow, list[Value]], None]:
    def run(flow: Flow, words: list[Value]) -> None:
        path = (_operands(words) or [UNKNOWN])[0]
        flow.write(function(path) if isinstance(path, str) else made_from(path))

    return run


def _creates(flow: Flow, words: list[Value]) -> None:
    for file in _operands(words)[-1:]:
        machine.use_data(flow, file, writes=True)


def _uname(flow: Flow, words: list[Value]) -> None:
    flow.probed.add("uname")
    flow.write(UNKNOWN)


UTILITIES: dict[str, Callable[[Flow, list[Value]], None]] = {
    "printf": printf,
    "cat": cat,
    "tee": tee,
    "jq": run_jq,
    "xargs": xargs,
    "git": git,
    **dict.fromkeys(("sed", "awk", "tr", "cut", "head", "tail", "sort", "uniq", "wc"), transform),
    **dict.fromkeys(("touch", "mkdir", "cp", "mv"), _creates),
    **dict.fromkeys(("realpath", "readlink"), _of_path(lambda p: p if os.path.isabs(p) else UNKNOWN)),
    "dirname": _of_path(lambda path: os.path.dirname(path) or "."),
    "basename": _of_path(lambda _: UNKNOWN),
    "sleep": sleep,
    "uname": _uname,
}
