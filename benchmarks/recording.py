"""Record the trees and launches of a hookproof command, so that a baseline can do the same work."""

import atexit
import contextlib
import io
import json
import shutil
import sys
from functools import partial
from pathlib import Path
from unittest.mock import patch

import plain
from timing import Command

from hookproof.cli.main import hookproof
from hookproof.executor import cell, process, tree


class Recording:
    """The cells and trees of the run stay on disk until the benchmark ends."""

    def __init__(self, arguments: list[str], file: Path) -> None:
        self.file, self.cases = file, {}
        write, launch = tree.write, process.launch

        def record_write(base, entries):
            if Path(base).name.isdigit():
                self.cases.setdefault(base, []).append({"write": entries})
            return write(base, entries)

        def record_launch(shell, launches):
            ended = launch(shell, launches)
            if home := launches[0]["env"].get("HOME"):
                action = {"launch": launches, "exits": [one["exit_code"] for one in ended]}
                self.cases.setdefault(str(Path(home).parent), []).append(action)
            return ended

        with (
            patch.object(tree, "write", record_write),
            patch.object(process, "launch", record_launch),
            patch.object(tree, "discard"),
            patch.object(cell, "dispose", partial(atexit.register, cell.dispose)),
            contextlib.redirect_stdout(io.StringIO()),
        ):
            if hookproof.main(arguments, standalone_mode=False) != 0:
                raise SystemExit(f"hookproof {' '.join(arguments)} failed")
        file.write_text(json.dumps(self.cases))

    def restore(self, project: Path) -> None:
        """`test` moves and reuses its copies of a project. Put one wherever a launch expects it."""
        for action in (action for actions in self.cases.values() for action in actions):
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
