"""What kind of program a call is to. stubbed.toml explains its keys."""

import posixpath
from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct

from hookproof.engine.observation import StubCall


class StubbedPrograms(Struct, frozen=True, forbid_unknown_fields=True):
    outward: frozenset[str]
    formatters: frozenset[str]
    only_checks: frozenset[str]
    checkers: frozenset[str]
    rewrites: frozenset[str]
    other_checkers: frozenset[str]
    package_runners: frozenset[str]
    task_runners: frozenset[str]
    compilers: frozenset[str]
    tasks: frozenset[str]
    installs: frozenset[str]

    @property
    def tools(self) -> frozenset[str]:
        return self.formatters | self.checkers | self.other_checkers

    @property
    def runners(self) -> frozenset[str]:
        return self.package_runners | self.task_runners

    def run_by(self, runner: str) -> frozenset[str]:
        tasks = self.tasks if runner in self.task_runners else frozenset()
        return self.tools | tasks | self.installs


@cache
def stubbed() -> StubbedPrograms:
    return msgspec.toml.decode(Path(__file__).with_name("stubbed.toml").read_bytes(), type=StubbedPrograms)


def tool_of(call: StubCall) -> str | None:
    """The formatter, checker or task that it runs, perhaps through a runner."""
    program = posixpath.basename(call.program)
    if program in stubbed().tools:
        return program
    if program not in stubbed().runners and not program.startswith("python"):
        return None
    words = [word.partition("@")[0] for word in call.args]
    named = [word for word in words if word in stubbed().tools]
    return next(iter(named or [word for word in words if word in stubbed().tasks]), None)


def rewrites_files(call: StubCall) -> bool:
    tool = tool_of(call)
    if tool is None or stubbed().only_checks.intersection(call.args):
        return False
    return tool in stubbed().formatters or bool(stubbed().rewrites.intersection(call.args))


def judges_files(call: StubCall) -> bool:
    asks_about_itself = {"--version", "--help"}.intersection(call.args)
    return tool_of(call) is not None and not (rewrites_files(call) or asks_about_itself)
