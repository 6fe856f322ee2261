"""What the standard libraries of Python and Node do with the event, files and output."""

import ast
import os
import re
from collections.abc import Sequence
from pathlib import Path

from hookproof.check.reading import machine, values
from hookproof.check.reading.evaluator import Closure, Name, Scope, rest
from hookproof.check.reading.flow import join
from hookproof.check.reading.importer import Importer
from hookproof.check.reading.values import UNKNOWN, Encoded, Field, How, Value, concat, lift, made_from

_STDOUT = ("console.log", "console.info", "console.debug", "print")
# Functions and methods whose result is as good as what they are given.
_SAME = (
    *("pathlib.Path", "os.path.abspath", "os.path.realpath", "os.path.normpath"),
    *("os.fspath", "url.fileURLToPath", "list", "tuple", "set", "frozenset", "sorted", "Set"),
    *("asyncio.run", "Object.freeze", "io.TextIOWrapper", "readline.createInterface"),
)
_KEEPING = (
    *("strip", "rstrip", "trim", "toString", "decode"),
    *("resolve", "absolute", "as_posix", "copy", "finally"),
)
_TESTS: dict[str, How] = {"startswith": "prefix", "endswith": "suffix", "includes": "contains"}
_SEARCHES = ("search", "match", "fullmatch", "findall", "finditer", "test", "exec")
_PROGRAMS = ("subprocess", "child_process", "os.system", "shutil", "urllib", "fs.write", "fs.append")
_SPEAKS_OR_ENDS = re.compile(
    r"(sys|process)\.(stdout|stderr|exit)|print$|pprint|atexit|warnings\.warn$|traceback\.print"
    r"|contextlib\.redirect|os\.(dup|exec|fdopen|kill)"
)
_MAIN_FIELDS = ("tool_input", "tool_name", "prompt", "stop_hook_active")
_ARGUMENT_PARSERS = ("argparse", "getopt", "optparse", "util.parseArgs", "minimist", "yargs")
_TYPE_NAMES: dict[type, Value] = {dict: "object", str: "string"}
_INERT = (".flush", ".isatty", ".reconfigure", ".fileno", "hasattr")


class Program(Importer):
    is_listening = False  # to stdin, which Node reads only after the main script has ended

    @property
    def has_arguments(self) -> bool:
        return len(self.flow.argv) > (1 if self.is_python else 2)

    def attribute(self, value: Value, name: str) -> Value:
        match value:
            case Name("sys" | "process") if name == "argv":
                return self.flow.argv
            case Name("os.environ" | "process.env"):
                return self.flow.environment(name)
            case Name("require") if name == "main":
                return self.flow.load((self.holder("__name__"), "__name__"))
            case Name(dotted):
                return value if name in ("buffer", "fd", "promises", "default") else Name(f"{dotted}.{name}")
            case Scope():
                member = self.flow.load((value, name))
                is_method = isinstance(member, Closure) and [a.arg for a in member.node.args.args[:1]] in (
                    ["self"],
                    ["cls"],
                )
                return (
                    Closure(member.node, member.scope, (value,))
                    if isinstance(member, Closure) and is_method
                    else member
                )
            case str() if name in ("parent", "parents") and os.path.isabs(value):
                return os.path.dirname(value) if name == "parent" else tuple(map(str, Path(value).parents))
            case Encoded(Field(())) if name in _MAIN_FIELDS:
                self.flow.fault("input-not-parsed", f"This is still text, which has no `.{name}`")
            case Field(()) if self.is_python and name in _MAIN_FIELDS:
                advice = f'Write `["{name}"]`.'
                self.flow.fault("input-not-parsed", f"A dict has no attribute `{name}`", advice=advice)
            case str() | int() if name == "value":  # of an enum's member
                return value
            case _ if name in ("length", "size"):
                return _length(value)
        return made_from(value) if self.is_python else self.flow.member(value, name)

    def call(self, node: ast.Call) -> Value:
        method = node.func.attr if isinstance(node.func, ast.Attribute) else None
        callee = node.func.value if isinstance(node.func, ast.Attribute) else node.func
        rescuers = node.args[method == "then" :] if method in ("catch", "then") else []
        owner = self._promise(callee, rescuers[0]) if rescuers else self.value(callee)
        arguments = [self.value(argument) for argument in node.args]
        named = {keyword.arg or "...": self.value(keyword.value) for keyword in node.keywords}
        self.flow.place = self.scope.source.at(node.lineno)
        if method and isinstance(node.func, ast.Attribute):
            if not isinstance(owner, Name | Scope) and not (isinstance(owner, dict) and method in owner):
                return self._method(node.func.value, owner, method, arguments)
            owner = Name(f"{owner.dotted}.{method}") if isinstance(owner, Name) else self.index(owner, method)
        if isinstance(owner, Name):
            return self._function(owner.dotted, arguments, named)
        if isinstance(owner, Scope):
            if isinstance(initialiser := self.attribute(owner, "__init__"), Closure):
                self.invoke(initialiser, arguments, named)
                return owner
            return UNKNOWN
        if not isinstance(owner, Closure):
            self.flow.facts.partial = True
            return made_from(*arguments)
        result, scope = self.invoke(owner, arguments, named)
        for given, old, parameter in zip(
            node.args, arguments, owner.node.args.args[len(owner.bound) :], strict=False
        ):
            if isinstance(given, ast.Name) and isinstance(old, tuple):  # the function may have changed it
                self.assign(given, self.flow.load((scope, parameter.arg)))
        if not any(isinstance(leaf, Closure) for leaf in values.leaves(result)):
            variables = self.flow.state.variables
            for key in [key for key in variables if type(key) is tuple and key[0] is scope]:
                del variables[key]
        return result

    def _promise(self, node: ast.expr, rescuer: ast.expr) -> Value:
        """What is thrown on the way to this value goes to the function that is given for it."""
        flow = self.flow
        with flow.catching("raise", resume=False) as thrown:
            result = self.value(node)
        fulfilled, flow.state = flow.state, join(thrown)
        if flow.alive:
            function, error = self.value(rescuer), flow.load("raised")
            if isinstance(function, Name):
                self._function(function.dotted, [error], {})
            else:
                self._apply(function, UNKNOWN)
        flow.state = join([fulfilled, flow.state])
        return result

    def _apply(self, function: Value, *arguments: Value) -> Value:
        return self.invoke(function, arguments, {})[0] if isinstance(function, Closure) else UNKNOWN

    def _on_failure(self, arguments: Sequence[Value]) -> None:
        for function in (argument for argument in arguments if isinstance(argument, Closure)):
            self.flow.branch(self.flow.split(values.SUCCEEDS), tuple, lambda f=function: self._apply(f))  # type: ignore[misc]

    def _print(self, arguments: Sequence[Value], stream: Value, end: Value = "\n") -> None:
        name = stream.dotted.rpartition(".")[2] if isinstance(stream, Name) else ""
        if name in ("stdout", "stderr"):
            self.flow.write(
                lift(lambda line: concat(line, end), values.join(" ", map(self.spelt, arguments))), name
            )

    def _open(self, path: Value, *, writes: bool = False) -> Value:
        number = path if type(path) is int else machine.descriptor(self.flow, path)
        if number in (0, 1, 2) or isinstance(path, Name):
            return (
                path
                if isinstance(path, Name)
                else Name(("sys.stdin", "sys.stdout", "sys.stderr")[number or 0])
            )
        machine.use_data(self.flow, path, writes=writes)
        return made_from(path)

    def _content(self, file: Value) -> Value:
        return (
            self.flow.read() if isinstance(file, Name) and file.dotted.endswith("stdin") else made_from(file)
        )

    def _function(self, name: str, arguments: list[Value], named: dict[str, Value]) -> Value:  # noqa: C901
        flow, (first, second, *_) = self.flow, [*arguments, None, None]
        owner, _dot, last = name.rpartition(".")
        match name:
            case "sys.exit" | "exit" | "quit" | "os._exit" | "process.exit":
                if self.is_listening and not flow.calling and flow.expected:
                    flow.fault("input-not-on-stdin", "The process exits before its listener gets the event")
                if isinstance(first, str | values.Text):
                    self._print([first], Name("stderr"))
                    first = 1
                default = flow.load((Name("process"), "exitCode"))
                flow.exit(lift(lambda code: default if code is None else code, first))
            case _ if name in _STDOUT and "..." not in named:
                self._print(arguments, named.get("file", Name("stdout")), named.get("end", "\n"))
            case _ if owner in ("console", "logging") and last != "getLogger":
                self._print(arguments, Name("stderr"))
            case "logging.getLogger":
                return Name("logging")
            case _ if last == "write" and owner.endswith(("stdout", "stderr")):
                self._print([first], Name(owner), "")
                self._apply(second)
            case "json.dump":
                self._print([Encoded(first)], second, "")
            case "fs.writeSync" | "fs.writeFileSync" | "fs.appendFileSync" | "os.write":
                self._print([second], self._open(first, writes=True), "")
            case "json.dumps" | "JSON.stringify":
                return Encoded(first)
            case "json.loads" | "JSON.parse" | "json.load" if _is_mistaken(name, first):
                flow.fault("input-not-parsed", f"`{name}` cannot take this, so it always raises an error")
                return UNKNOWN
            case "json.loads" | "json.load" if named.keys() & {"object_hook", "object_pairs_hook", "cls"}:
                return made_from(self._content(first))
            case "json.loads" | "JSON.parse":
                return flow.parse(first)
            case "json.load" | "stream/consumers.json":
                return flow.parse(self._content(first))
            case "sys.stdin.read" | "sys.stdin.readline" | "input" | "process.stdin.read":
                return flow.read(drain=self.is_python and not (last == "read" and arguments))
            case "sys.stdin.isatty":
                return False
            case "fs.readFileSync" | "stream/consumers.text":
                return self._content(self._open(first))
            case "open":
                return self._open(first, writes=bool(set(str(named.get("mode", second or ""))) & set("wax")))
            case "process.stdin.on" | "process.stdin.once" if first in ("data", "line", "end", "close"):
                self._apply(second, flow.read(drain=False))
                self.is_listening = True
                return Name(owner)
            case "Promise":
                self._apply(first, resolve := Name(f"resolve.{next(values.serials)}"))
                return flow.load(resolve)
            case _ if owner == "resolve":
                if not values.has(flow.guard, "failure"):
                    flow.store(Name(name), first)
            case "os.getenv" | "os.environ.get" if isinstance(first, str):
                return flow.environment(first)
            case "require" if isinstance(first, str):
                return self.require(first)
            case "sys.path.insert" | "sys.path.append" if arguments:
                self.folders += map(Path, known := values.strings(arguments[-1]))
                self.knows_folders &= bool(known)
            case "os.chdir" | "process.chdir":
                flow.store("PWD", machine.resolve(flow, first))
            case "os.path.join" | "path.join" | "path.resolve" if all(
                isinstance(one, str) for one in arguments
            ):
                return os.path.normpath(os.path.join("", *map(str, arguments)))
            case "os.path.dirname" | "path.dirname" if isinstance(first, str):
                return os.path.dirname(first)
            case "os.path.exists" | "os.path.isfile" | "fs.existsSync":
                return machine.probe(flow, first)
            case "re.compile" | "RegExp":
                return {"<regex>": first}
            case _ if owner == "re" and last in _SEARCHES:
                return flow.compare(second, "regex", first)
            case "fnmatch.fnmatch":
                return flow.compare(first, "glob", second)
            case "any" | "all":
                return values.truth(self.element(first))
            case "next":
                return lift(lambda items: second if items == () else self.element(items), first)
            case "str" | "String" if len(arguments) == 1 and not isinstance(first, dict):
                return self.spelt(first)
            case "len":
                return _length(first)
            case "bool" | "Boolean":
                return values.truth(first)
            case "typeof":
                return lift(lambda one: _TYPE_NAMES.get(type(one), UNKNOWN), first)
            case "isinstance" if type(first) in (dict, str) and second in (Name("dict"), Name("str")):
                return second == Name(type(first).__name__)
            case "isinstance":
                return values.SUCCEEDS if isinstance(first, Field) else UNKNOWN
            case "dict" if not arguments:
                return named
            case "Object.assign":
                flow.change(first, made_from)
                return made_from(*arguments)
            case "Buffer.concat":
                return self.element(first)
            case "time.sleep" if isinstance(first, int | float) and flow.expected:
                flow.facts.sleeps = max(flow.facts.sleeps, first)
            case _ if name in _SAME and len(arguments) == 1 and not isinstance(first, dict):
                return first
            case _:
                chooses_a_mode = self.has_arguments and name.startswith(_ARGUMENT_PARSERS)
                if chooses_a_mode or _diverts(name, [*arguments, *named.values()]):
                    flow.divert()
                flow.facts.partial |= any(isinstance(one, Closure) for one in named.values())
                flow.facts.acts |= name.startswith(_PROGRAMS)
                flow.facts.relied_on |= (
                    values.fields(tuple(arguments)) if name.startswith(_PROGRAMS[:3]) else set()
                )
                self._on_failure(arguments)
                return Name(owner) if owner == "process.stdin" else made_from(*arguments, *named.values())
        return None

    def _method(self, node: ast.expr, owner: Value, name: str, arguments: list[Value]) -> Value:  # noqa: C901
        flow, (first, second, *_) = self.flow, [*arguments, None, None]
        is_list = any(isinstance(option, tuple) for option, _ in values.options(owner))
        match name:
            case "get" if isinstance(first, str):
                return flow.member(owner, first, second)
            case _ if name in _KEEPING and not (self.is_python and arguments):
                return self.spelt(owner)
            case "has" | "includes" if is_list:
                return self.compare(first, ast.In(), owner)
            case _ if name.lower() in _TESTS:
                return flow.compare(
                    owner, _TESTS[name.lower()], self.element(first) if type(first) is tuple else first
                )
            case _ if name in _SEARCHES and arguments:
                pattern, subject = (
                    (first, owner) if name == "match" and not self.is_python else (owner, first)
                )
                return flow.compare(subject, "regex", flow.member(pattern, "<regex>"))
            case "append" | "push" | "add" | "extend" | "insert" | "unshift" if is_list:
                if name == "extend":
                    self.assign(node, first if owner == () else made_from(owner, first))
                else:
                    self.assign(
                        node, lift(lambda old: (*old, first) if isinstance(old, tuple) else old, owner)
                    )
            case "update" | "setdefault" | "pop" | "remove" | "set" if not isinstance(owner, Field):
                flow.change(owner, made_from)
                self.assign(node, made_from(owner))
            case "some" | "find" | "filter" | "map" | "forEach" if isinstance(first, Closure):
                item = self.element(owner)
                result = self._apply(first, item)
                kept = {"some": (True, False), "find": (item, None), "filter": ((item,), ())}.get(name)
                return values.choose(result, *kept) if kept else (result,)
            case "slice" if isinstance(first, int) and second is None:
                return rest(owner, first)
            case "items" if isinstance(owner, dict):
                return tuple(owner.items())
            case "join" if isinstance(first if self.is_python else owner, tuple | values.Either):
                items, separator = (first, owner) if self.is_python else (owner, first)
                return lift(lambda one: values.join(separator, one) if type(one) is tuple else UNKNOWN, items)
            case "then" if first == Name("process.exit"):
                flow.exit(owner)
            case "then":
                return self._apply(first, owner)
            case "catch":
                self._on_failure(arguments)
                return owner
            case "read_text" | "write_text":
                return self._content(self._open(owner, writes=name == "write_text"))
            case "exists" | "is_file":
                return machine.probe(flow, owner)
            case _:
                if self.has_arguments and isinstance(owner, tuple) and owner[-1:] == flow.argv[-1:]:
                    flow.divert()  # they may choose a mode
                flow.facts.partial |= owner is UNKNOWN or name in ("error", "exit")  # as argparse has them
                return made_from(owner, *arguments)
        return UNKNOWN


def _is_mistaken(parser: str, given: Value) -> bool:
    if parser == "json.load":
        return given == values.EVENT_TEXT
    return given in (Name("sys.stdin"), Name("process.stdin"))


def _diverts(function: str, arguments: list[Value]) -> bool:
    """Whether a function that is not followed may write to the host, or decide how the process ends."""
    if function in ("process.on", "process.once"):
        return not values.wording(tuple(arguments[:1])).startswith("SIG")
    names = [function, *(one.dotted for one in arguments if isinstance(one, Name))]
    return not function.endswith(_INERT) and any(map(_SPEAKS_OR_ENDS.match, names))


def _length(value: Value) -> Value:
    return lift(lambda option: len(option) if isinstance(option, tuple) else made_from(option), value)
