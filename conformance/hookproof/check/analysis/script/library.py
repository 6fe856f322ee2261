"""What the functions of Python's and Node's standard libraries do with the event, files and output."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from hookproof.check.analysis import disk
from hookproof.check.analysis.event_use import compare, parse
from hookproof.check.analysis.script.imports import require
from hookproof.check.analysis.script.members import length
from hookproof.check.analysis.script.program import EXIT_CODE, Program
from hookproof.check.analysis.script.scopes import Arguments, Closure, Standard, is_stdin
from hookproof.check.facts import logic, values
from hookproof.check.facts.routes import serials
from hookproof.check.facts.values import (
    OTHER_KEYS,
    UNKNOWN,
    Encoded,
    Field,
    Text,
    Value,
    concat,
    lift,
    made_from,
)
from hookproof.check.rules.inputs import INPUT_NOT_ON_STDIN, INPUT_NOT_PARSED
from hookproof.util.lazy_pattern import lazy_pattern

REGEX = "<regex>"  # a compiled regular expression is a dict with its pattern under this key
SEARCHES = ("search", "match", "fullmatch", "findall", "finditer", "test", "exec")
_STREAMS = (Standard("sys.stdin"), Standard("sys.stdout"), Standard("sys.stderr"))
_STDOUT, _STDERR = _STREAMS[1:]

# Each is given the name that it was called by.
Function = Callable[[Program, Standard, Arguments], Value]
_FUNCTIONS: dict[str, Function] = {}


def call_standard(program: Program, function: Standard, given: Arguments) -> Value:
    if function.dotted in _FUNCTIONS:
        return _FUNCTIONS[function.dotted](program, function, given)
    if function.owner in ("console", "logging"):
        return _log(program, function, given)
    if function.owner == "resolve":
        return _resolve(program, function, given)
    if function.last == "write" and function.owner.endswith(("stdout", "stderr")):
        _print(program, [given.first], Standard(function.owner), end="")
        program.call_back(given.second)
        return None
    return _unknown(program, function, given)


def _follows(*names: str) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        _FUNCTIONS.update(dict.fromkeys(names, function))
        return function

    return register


# Functions that we do not follow

_STARTS_A_PROGRAM = ("subprocess", "child_process", "os.system")
_ACTS = lazy_pattern(
    r"subprocess|child_process|shutil|urllib|http|fetch$|socket|net\.|sqlite3|smtplib"
    r"|(os|fs|fs/promises)\.(system|write|append|copy|cp|mk|make|re(name|move|place)|rm|unlink|createWrite)"
)
_ARGUMENT_PARSERS = ("argparse", "getopt", "optparse", "util.parseArgs", "minimist", "yargs")
_SPEAKS_OR_ENDS = lazy_pattern(
    r"(sys|process)\.(stdout|stderr|exit)|print$|pprint|atexit|warnings\.warn$|traceback\.print"
    r"|contextlib\.redirect|os\.(dup|exec|fdopen|kill)"
)
_INERT = (".flush", ".isatty", ".reconfigure", ".fileno", "hasattr")


def _unknown(program: Program, function: Standard, given: Arguments) -> Value:
    flow, name = program.flow, function.dotted
    everything = [*given.positional, *given.named.values()]
    chooses_a_mode = program.has_arguments and name.startswith(_ARGUMENT_PARSERS)
    if chooses_a_mode or _may_speak_or_end(name, everything):
        flow.divert()
    if any(isinstance(value, Closure) for value in given.named.values()):
        flow.facts.partial = True
    if _ACTS.match(name):
        flow.facts.acts = True
    if name.startswith(_STARTS_A_PROGRAM):
        flow.facts.relied_on |= values.fields(tuple(given.positional))
    program.call_back_on_failure(given.positional)
    if function.owner == "process.stdin":  # whose methods can be chained
        return Standard(function.owner)
    return made_from(*everything)


def _may_speak_or_end(name: str, arguments: list[Value]) -> bool:
    """As `atexit.register(...)` and `pprint(answer, sys.stdout)` do, and a handler of a signal does not."""
    if name in ("process.on", "process.once"):
        return not values.wording(tuple(arguments[:1])).startswith("SIG")
    names = [name, *(value.dotted for value in arguments if isinstance(value, Standard))]
    return not name.endswith(_INERT) and any(map(_SPEAKS_OR_ENDS.match, names))


# Output and exits


def _print(program: Program, pieces: Sequence[Value], stream: Value, end: Value = "\n") -> None:
    if isinstance(stream, Standard) and stream.last in ("stdout", "stderr"):
        line = values.join(" ", map(program.spelt, pieces))
        program.flow.write(lift(lambda option: concat(option, end), line), stream.last)


@_follows("print", "console.log", "console.info", "console.debug")
def _print_line(program: Program, function: Standard, given: Arguments) -> Value:
    if OTHER_KEYS in given.named:  # `**options` may name any file
        return _unknown(program, function, given)
    _print(program, given.positional, given.named.get("file", _STDOUT), given.named.get("end", "\n"))
    return None


def _log(program: Program, function: Standard, given: Arguments) -> Value:
    if function.last == "getLogger":
        return Standard("logging")
    _print(program, given.positional, _STDERR)
    return None


@_follows("json.dump")
def _dump(program: Program, function: Standard, given: Arguments) -> Value:
    _print(program, [Encoded(given.first)], given.second, end="")
    return None


@_follows("json.dumps", "JSON.stringify")
def _encode(program: Program, function: Standard, given: Arguments) -> Value:
    return Encoded(given.first)


@_follows("fs.writeSync", "fs.writeFileSync", "fs.appendFileSync", "os.write")
def _write_file(program: Program, function: Standard, given: Arguments) -> Value:
    _print(program, [given.second], open_file(program, given.first, writes=True), end="")
    return None


@_follows("sys.exit", "exit", "quit", "os._exit", "process.exit")
def _exit(program: Program, function: Standard, given: Arguments) -> Value:
    exit_with(program, given.first)
    return None


def exit_with(program: Program, code: Value) -> None:
    flow = program.flow
    if program.is_listening and not program.calling and flow.expected:
        flow.report(INPUT_NOT_ON_STDIN, "The process exits before its listener gets the event")
    if isinstance(code, str | Text):  # `sys.exit("message")`
        _print(program, [code], _STDERR)
        code = 1
    default = flow.load(EXIT_CODE)
    flow.exit(lift(lambda option: default if option is None else option, code))


@_follows("time.sleep")
def _sleep(program: Program, function: Standard, given: Arguments) -> Value:
    flow = program.flow
    if isinstance(given.first, int | float) and flow.expected:
        flow.facts.sleeps = max(flow.facts.sleeps, given.first)
    return None


# Input


def open_file(program: Program, path: Value, *, writes: bool = False) -> Value:
    """A standard stream, or else something unknown."""
    if isinstance(path, Standard):
        return path
    number = path if type(path) is int else disk.descriptor(program.flow, path)
    if number is not None and 0 <= number < len(_STREAMS):
        return _STREAMS[number]
    if writes:
        disk.write_data(program.flow, path)
    else:
        disk.read_data(program.flow, path)
    return made_from(path)


def content_of(program: Program, file: Value) -> Value:
    return program.flow.read() if is_stdin(file) else made_from(file)


@_follows("open")
def _open(program: Program, function: Standard, given: Arguments) -> Value:
    mode = str(given.named.get("mode", given.second or ""))
    return open_file(program, given.first, writes=any(letter in mode for letter in "wax"))


@_follows("fs.readFileSync", "stream/consumers.text")
def _read_file(program: Program, function: Standard, given: Arguments) -> Value:
    return content_of(program, open_file(program, given.first))


@_follows("sys.stdin.read", "sys.stdin.readline", "input", "process.stdin.read")
def _read_stdin(program: Program, function: Standard, given: Arguments) -> Value:
    takes_a_piece = not program.is_python or (function.last == "read" and bool(given.positional))
    return program.flow.read(drain=not takes_a_piece)


@_follows("sys.stdin.isatty")
def _is_a_terminal(program: Program, function: Standard, given: Arguments) -> Value:
    return False


@_follows("process.stdin.on", "process.stdin.once")
def _listen(program: Program, function: Standard, given: Arguments) -> Value:
    if given.first not in ("data", "line", "end", "close"):
        return _unknown(program, function, given)
    program.call_back(given.second, program.flow.read(drain=False))
    program.is_listening = True
    return Standard(function.owner)


@_follows("json.loads", "JSON.parse", "json.load", "stream/consumers.json")
def _decode(program: Program, function: Standard, given: Arguments) -> Value:
    takes_a_file = function.last in ("load", "json")
    if function.dotted == "json.load":
        is_mistaken = given.first == values.EVENT_TEXT
    else:
        is_mistaken = not takes_a_file and is_stdin(given.first)
    if is_mistaken:
        program.flow.report(
            INPUT_NOT_PARSED, f"`{function.dotted}` cannot take this, so it always raises an error"
        )
        return UNKNOWN
    text = content_of(program, given.first) if takes_a_file else given.first
    makes_other_objects = given.named.keys() & {"object_hook", "object_pairs_hook", "cls"}
    return made_from(text) if makes_other_objects else parse(text)


@_follows("os.getenv", "os.environ.get")
def _getenv(program: Program, function: Standard, given: Arguments) -> Value:
    if isinstance(given.first, str):
        return program.flow.environment(given.first)
    return _unknown(program, function, given)


@_follows("Promise")
def _promise(program: Program, function: Standard, given: Arguments) -> Value:
    """A promise stands for what it is resolved with, which is kept under the name of its `resolve`."""
    resolve = Standard(f"resolve.{next(serials)}")
    program.call_back(given.first, resolve)
    return program.flow.load(resolve)


def _resolve(program: Program, function: Standard, given: Arguments) -> Value:
    if not program.flow.after_a_failure:
        program.flow.store(function, given.first)
    return None


# Paths and modules


@_follows("require")
def _require(program: Program, function: Standard, given: Arguments) -> Value:
    return (
        require(program, given.first) if isinstance(given.first, str) else _unknown(program, function, given)
    )


@_follows("sys.path.insert", "sys.path.append")
def _extend_import_path(program: Program, function: Standard, given: Arguments) -> Value:
    folders = values.strings(given.positional[-1]) if given.positional else []
    program.import_path += map(Path, folders)
    if not folders:
        program.knows_import_path = False
    return None


@_follows("os.chdir", "process.chdir")
def _change_folder(program: Program, function: Standard, given: Arguments) -> Value:
    disk.change_folder(program.flow, given.first)
    return None


@_follows("os.path.join", "path.join", "path.resolve")
def _join_path(program: Program, function: Standard, given: Arguments) -> Value:
    if all(isinstance(part, str) for part in given.positional):
        return os.path.normpath(os.path.join("", *map(str, given.positional)))
    return _unknown(program, function, given)


@_follows("os.path.dirname", "path.dirname")
def _folder_of(program: Program, function: Standard, given: Arguments) -> Value:
    return (
        os.path.dirname(given.first) if isinstance(given.first, str) else _unknown(program, function, given)
    )


@_follows("os.path.exists", "os.path.isfile", "fs.existsSync")
def _exists(program: Program, function: Standard, given: Arguments) -> Value:
    return disk.probe(program.flow, given.first)


# Tests


@_follows("re.compile", "RegExp")
def _compile(program: Program, function: Standard, given: Arguments) -> Value:
    return {REGEX: given.first}


@_follows(*(f"re.{name}" for name in SEARCHES))
def _search(program: Program, function: Standard, given: Arguments) -> Value:
    return compare(program.flow, given.second, "regex", given.first)


@_follows("fnmatch.fnmatch")
def _match_glob(program: Program, function: Standard, given: Arguments) -> Value:
    return compare(program.flow, given.first, "glob", given.second)


@_follows("any", "all")
def _truth_of_items(program: Program, function: Standard, given: Arguments) -> Value:
    return logic.truth(program.element(given.first))


@_follows("bool", "Boolean")
def _truth(program: Program, function: Standard, given: Arguments) -> Value:
    return logic.truth(given.first)


@_follows("typeof")
def _type_of(program: Program, function: Standard, given: Arguments) -> Value:
    names: dict[type, Value] = {dict: "object", str: "string"}
    return lift(lambda option: names.get(type(option), UNKNOWN), given.first)


@_follows("isinstance")
def _is_instance(program: Program, function: Standard, given: Arguments) -> Value:
    if isinstance(given.first, dict | str) and given.second in (Standard("dict"), Standard("str")):
        return given.second == Standard(type(given.first).__name__)
    return values.SUCCEEDS if isinstance(given.first, Field) else UNKNOWN


# Conversions


@_follows("pathlib.Path", "os.path.abspath", "os.path.realpath", "os.path.normpath", "os.fspath")
@_follows("url.fileURLToPath", "list", "tuple", "set", "frozenset", "sorted", "Set", "Object.freeze")
@_follows("asyncio.run", "io.TextIOWrapper", "readline.createInterface")
def _same(program: Program, function: Standard, given: Arguments) -> Value:
    """The result is as good as the one argument."""
    if len(given.positional) == 1 and not isinstance(given.first, dict):
        return given.first
    return _unknown(program, function, given)


@_follows("str", "String")
def _as_text(program: Program, function: Standard, given: Arguments) -> Value:
    return program.spelt(_same(program, function, given))


@_follows("next")
def _next(program: Program, function: Standard, given: Arguments) -> Value:
    return lift(lambda items: given.second if items == () else program.element(items), given.first)


@_follows("len")
def _length(program: Program, function: Standard, given: Arguments) -> Value:
    return length(given.first)


@_follows("dict")
def _dict(program: Program, function: Standard, given: Arguments) -> Value:
    return _unknown(program, function, given) if given.positional else given.named


@_follows("Object.assign")
def _merge_objects(program: Program, function: Standard, given: Arguments) -> Value:
    program.flow.change(given.first, made_from)
    return made_from(*given.positional)


@_follows("Buffer.concat")
def _join_chunks(program: Program, function: Standard, given: Arguments) -> Value:
    return program.element(given.first)
