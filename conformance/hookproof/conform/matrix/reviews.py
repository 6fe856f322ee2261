"""The nine tests of set 33, over the records of the launch matrix."""

import hashlib
import json
import shlex
from collections.abc import Callable, Iterator

from hookproof.claude.protocol.settings import HOOKS_FOLDER
from hookproof.conform.implementation import Hook
from hookproof.conform.matrix.rows import FORMATTED_SHA256, MENU, MENU_SHA256, PROBE
from hookproof.engine.matching import mismatch
from hookproof.engine.records import Echo, Record
from hookproof.engine.results import Mismatch


def review(name: str, hook: Hook, source: bytes, records: list[Record]) -> list[Mismatch]:
    return list(getattr(_Reviews(records, hook, source), f"_{name}")())


class _Reviews:
    """Each review is a method that yields what is wrong."""

    def __init__(self, records: list[Record], hook: Hook, source: bytes) -> None:
        self.records, self.hook, self.source = records, hook, source
        self.probes = [record for record in records if record.target == "probe" and record.reached]
        self.formatted = [record for record in records if record.target == "formatter" and record.reached]

    def _group(self, name: str) -> list[Record]:
        return [record for record in self.records if name in record.id.split("/")]

    def _sample(self) -> Iterator[Mismatch]:
        yield from _each(
            self.records, 88, "to start from the sample", lambda row: row.before.sha256 == MENU_SHA256
        )
        yield from _each(
            self.formatted,
            31,
            "the same data",
            lambda row: json.loads(row.before.text) == json.loads(row.after.text),
        )

    def _grid(self) -> Iterator[Mismatch]:
        distinct = {(row.root, row.cwd, row.handler): row for row in self._group("grid")}
        yield from _each(list(distinct.values()), 64, "the expected outcome", lambda row: row.as_expected)

    def _shell_commands(self) -> Iterator[Mismatch]:
        shell_form = [row for row in self.records if row.argv and "args" not in json.loads(row.handler)]
        yield from _each(
            shell_form,
            66,
            "the command as decoded",
            lambda row: _ran(row, json.loads(row.handler)["command"]),
        )

    def _probes(self) -> Iterator[Mismatch]:
        def is_exact(row: Record) -> bool:
            script = f"{HOOKS_FOLDER}/{PROBE.script}"
            argv = [
                script if row in self._group("relative-in-root") else f"<root>/{script}",
                f"<root>/{MENU}",
            ]
            return row.echo == Echo(row.cwd, argv, row.stdin or "") and not row.changed

        yield from _each(self.probes, 23, "an exact echo and no change", is_exact)

    def _formatter_runs(self) -> Iterator[Mismatch]:
        yield from _each(
            self.formatted,
            31,
            "the exact bytes, and no other change",
            lambda row: (
                (row.after.sha256, row.changed, row.echo) == (FORMATTED_SHA256, [MENU], "not observed")
            ),
        )

    def _failures(self) -> Iterator[Mismatch]:
        failed = [row for row in self.records if not row.reached]
        yield from _each(
            failed,
            34,
            "a quiet, expected end",
            lambda row: row.as_expected and not (row.changed or row.stdout),
        )

    def _relative_script(self) -> Iterator[Mismatch]:
        rows = self._group("relative-in-root") + self._group("relative-outside")
        yield from _each(
            rows,
            4,
            "to arrive only from the root, whatever the event's cwd",
            lambda row: (
                json.loads(row.stdin or "{}").get("cwd") == "<root>" and row.reached == (row.cwd == "<root>")
            ),
        )

    def _documented_command(self) -> Iterator[Mismatch]:
        script = f'"$CLAUDE_PROJECT_DIR/{HOOKS_FOLDER}/{self.hook.script}"'
        command = " ".join(
            [shlex.join(self.hook.interpreter or ["env"]), script, *map(shlex.quote, self.hook.arguments)]
        )
        yield from _each(
            self._group("documented"), 8, command, lambda row: row.reached and _ran(row, command)
        )

    def _submitted_bytes(self) -> Iterator[Mismatch]:
        submitted = hashlib.sha256(self.source).hexdigest()
        yield from _each(
            self.formatted, 31, "the submitted script", lambda row: row.script_sha256 == submitted
        )


def _ran(row: Record, command: str) -> bool:
    return row.argv == ["/bin/sh", "-c", command]


def _each(
    rows: list[Record], number: int, wanted: str, is_right: Callable[[Record], bool]
) -> Iterator[Mismatch]:
    if len(rows) != number:
        yield mismatch("launch records", f"{number} with {wanted}", f"{len(rows)} records")
    if wrong := [row.id for row in rows if not is_right(row)]:
        yield mismatch("launch records", wanted, f"not so in {len(wrong)}, first in {wrong[0]}")
