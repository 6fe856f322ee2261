"""Record the trees and launches of a hookproof command, so that a baseline can do the same work."""

import atexit
import contextlib
import io
import json
import shutil
import sys
from functools import partialmethod
from pathlib import Path
from unittest.mock import patch

import plain
from timing import Command, FailedError

from hookproof.backends.local.keeper import Keeper, LocalExecutor
from hookproof.cli.main import hookproof
from hookproof.executor import process, tree, workspaces


def _at_exit(keeper, close):
    atexit.register(close, keeper)


def _action(function, arguments, answer) -> dict | None:
    """What the baseline has to do for this call. Setting up and proving a cell is no part of it."""
    if function is workspaces.make_folders:
        return {"write": {folder: {"kind": "folder"} for folder in arguments[1]}}
    if function is tree.write and not arguments[0].endswith("implementation"):
        return {"write": arguments[1]}
    if function is process.launch and "HOME" in arguments[2][0]["env"]:
        return {"launch": arguments[2], "exits": [one["exit_code"] for one in answer]}
    return None


class Recording:
    """The run has no sandbox, so that its cells stay on disk until the benchmark ends."""

    def __init__(self, arguments: list[str], file: Path) -> None:
        self.file, self.cases = file, {}
        call = LocalExecutor.call

        def record(executor, function, *arguments):
            answer = call(executor, function, *arguments)
            if action := _action(function, arguments, answer):
                self.cases.setdefault(arguments[0], []).append(action)
            return answer

        with (
            patch.object(LocalExecutor, "call", record),
            patch.object(Keeper, "close", partialmethod(_at_exit, Keeper.close)),
            contextlib.redirect_stdout(io.StringIO()),
        ):
            if hookproof.main([*arguments, "--no-sandbox"], standalone_mode=False) != 0:
                raise FailedError(f"hookproof {' '.join(arguments)} failed")
        file.write_text(json.dumps(self.cases))

    def restore(self, project: Path) -> None:
        """`test` moves and reuses its copies of a project. Put one wherever a launch expects it."""
        for action in (action for actions in self.cases.values() for action in actions):
            plain.build(action.get("write", {}))
            for one in action.get("launch", []):
                shutil.copytree(project, one["env"]["CLAUDE_PROJECT_DIR"], dirs_exist_ok=True)
                Path(one["cwd"]).mkdir(parents=True, exist_ok=True)
        self.cases = {}

    def as_unittest(self) -> Command:
        return Command([sys.executable, plain.__file__, "unittest", self.file], before=self._clear)

    def as_loop(self, workers: int) -> Command:
        return Command(
            [sys.executable, plain.__file__, "loop", self.file, str(workers)], before=self._rebuild
        )

    def _clear(self) -> None:
        for base in self.cases:
            shutil.rmtree(base, ignore_errors=True)

    def _rebuild(self) -> None:
        self._clear()
        for actions in self.cases.values():
            for action in actions:
                plain.build(action.get("write", {}))
