"""The stubs that every launch of a trial gets. Each succeeds in silence."""

import posixpath
import re
import shutil
import threading
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from hookproof.cases.case import Step
from hookproof.cases.world import Stub
from hookproof.check.vocabulary import DESKTOP_PROGRAMS
from hookproof.engine.cell import OpenCell
from hookproof.engine.workspace import Workspace
from hookproof.trials.reaction import Reaction
from hookproof.trials.surroundings.stubbed_programs import stubbed
from hookproof.trials.target import Target, files_named_by

_OWN_BIN = r"(?:node_modules/\.bin|\.?venv/bin|vendor/bin)"
_ALSO_INTERPRETERS = ("powershell", "powershell.exe", "osascript")
_NO_CODE = re.compile(r"\.(json|toml|ya?ml|cfg|ini|md|txt|log|wav|mp3|aiff)$|config\.\w+$")


def _is_own_code(file: Path) -> bool:
    return not _NO_CODE.search(file.name) and file.name not in stubbed().tools


class DefaultStubs:
    """A stub for each known program would slow every launch. So the source suggests, and traces add."""

    def __init__(self, target: Target, allow_network: bool) -> None:
        self._target = target
        files = [*target.scripts, *files_named_by(target.handler, target.project.folder)]
        self._own_scripts = sorted({f"*{file.name}" for file in files if _is_own_code(file)})
        outward = frozenset() if allow_network else stubbed().outward
        self._replaced = {*outward, *DESKTOP_PROGRAMS, *stubbed().tools}
        self._words = set(re.findall(r"\w[\w:.-]*\w", target.source))
        self._lock = threading.Lock()
        self.stubs = {"claude": Stub(), **dict(self._suggested())}

    def learn(self, seen: Reaction) -> set[str]:
        """From now on, also stub the known programs that this launch ran or looked for, and name them."""
        trace = seen.run.trace
        if trace is None:
            return set()
        names = {*trace["missing"], *(argv[0] for argv in trace["ran"])}
        found = {name: self._stub(name) for name in names & self._replaced}
        for program, *args in trace["ran"]:
            if program in stubbed().runners and stubbed().run_by(program).intersection(args):
                found[program] = self._runner(program)
        for path in seen.paths("read", "found", "missed"):
            match = re.fullmatch(rf"<root>/((?:(?!node_modules)[^/]+/)*{_OWN_BIN}/([^/]+))", path)
            if match and match[2] in stubbed().tools:
                found[match[1]] = Stub()
        with self._lock:
            self.stubs = found | self.stubs
        return set(found)

    def _suggested(self) -> Iterator[tuple[str, Stub]]:
        source = self._target.source
        for name in sorted(self._words & self._replaced):
            yield name, self._stub(name)
        for path, name in re.findall(rf"({_OWN_BIN}/([\w.-]+))", source):
            if name in stubbed().tools:
                yield path, Stub()
        for runner in sorted(self._words & stubbed().runners):
            if self._runs_a_tool(runner) and not self._is_its_own_and_missing(runner):
                yield runner, self._runner(runner)
        for python, module in re.findall(r"""\b(python3?)\W+-m\W+(\w+)""", source):
            if module in stubbed().tools:
                yield python, Stub(only=[module], unless=self._own_scripts)

    def _stub(self, name: str) -> Stub:
        return Stub(unless=self._own_scripts) if name in _ALSO_INTERPRETERS else Stub()

    def _runner(self, runner: str) -> Stub:
        versions = [f"{tool}@*" for tool in stubbed().tools & self._words]
        own = [*self._own_scripts, "run"] if runner in stubbed().compilers else self._own_scripts
        return Stub(only=sorted([*stubbed().run_by(runner), *versions]), unless=own)

    def _runs_a_tool(self, runner: str) -> bool:
        """By the lines that name it. An argument may also be a variable, set elsewhere."""
        for rest in re.findall(rf"(?<![\w.-]){runner}(?![\w.-])(.{{0,80}})", self._target.source):
            words = set(re.findall(r"\w[\w:-]*", rest))
            if words & stubbed().run_by(runner):
                return True
        return runner in ("npx", "bunx", "uvx") and bool(self._words & stubbed().tools)

    def _is_its_own_and_missing(self, runner: str) -> bool:
        """A stub would keep the hook from its fallback, and hide what it lacks."""
        starts = [self._target.handler.name, *re.findall("^#!.*", self._target.source, re.MULTILINE)]
        named = {posixpath.basename(word) for start in starts for word in start.split()}
        return bool(self._own_scripts) and runner in named and shutil.which(runner) is None


@cache
def default_stubs(target: Target, allow_network: bool) -> DefaultStubs:
    return DefaultStubs(target, allow_network)


def with_default_stubs(step: Step, target: Target, cell: OpenCell, workspace: Workspace) -> Step:
    """A stub of the step's own changes the answer, but not which calls are the real program's."""
    defaults = default_stubs(target, cell.options.allow_network).stubs
    stubs = {
        name: defaults[name]
        for name in defaults
        if "/" not in name or workspace.holds(workspace.locate(name))
    }
    for name, stub in step.stub.items():
        usual = defaults.get(name, stub)
        stubs[name] = replace(stub, only=usual.only, unless=usual.unless)
    return replace(step, stub=stubs)
