"""Mechanical fixes: make them, and apply them with every other byte left as it was."""

import codecs
import json
import stat
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from hookproof.check.finding import Edit, Finding
from hookproof.claude.protocol.handlers import Handler
from hookproof.claude.protocol.sources import COMPONENT_LAYERS, Source
from hookproof.util.files import read_bytes, write_atomically
from hookproof.util.json_spans import JsonPath


def set_value(source: Source, path: JsonPath, value: object) -> Edit | None:
    """Replace one value of a JSON file. Front matter is left to its author."""
    if source.layer in COMPONENT_LAYERS or path not in source.spans:
        return None
    span = source.spans[path]
    return Edit("replace", span.start, span.end, json.dumps(value, ensure_ascii=False))


def swap_word(handler: Handler, old: str, new: str) -> Edit | None:
    """Replace one word of a handler's command, where it is plain which one is meant."""
    if handler.args is not None:
        if handler.command == old:
            return set_value(handler.source, (*handler.path, "command"), new)
        if old in handler.args:
            return set_value(handler.source, (*handler.path, "args", handler.args.index(old)), new)
        return None
    words = handler.command.split(" ")
    if words.count(old) != 1:
        return None
    position = words.index(old)
    before = " ".join(words[:position])
    if '"' in before or "'" in before:  # the word may stand inside those quotes
        return None
    words[position] = new if '"' in new else f'"{new}"'
    return set_value(handler.source, (*handler.path, "command"), " ".join(words))


class Repair(Struct):
    """What one round of fixes does to one file."""

    path: Path
    old: bytes
    new: bytes
    findings: list[Finding] = []
    makes_executable: bool = False

    def write(self) -> None:
        if self.new != self.old:
            write_atomically(self.path, self.new)
        if self.makes_executable:
            mode = stat.S_IMODE(self.path.stat().st_mode)
            whoever_reads = (mode & 0o444) >> 2
            self.path.chmod(mode | whoever_reads)


def plan_repairs(findings: Iterable[Finding], root: Path) -> list[Repair]:
    """Of two edits that overlap, one is left for the next round."""
    edits: dict[Path, list[tuple[Edit, Finding]]] = defaultdict(list)
    for finding in findings:
        if finding.edit:
            edits[(root / finding.file).resolve()].append((finding.edit, finding))
    repairs = [_repair(path, edits[path]) for path in edits]
    return [repair for repair in repairs if repair.findings]


def _repair(path: Path, edits: list[tuple[Edit, Finding]]) -> Repair:
    old = read_bytes(path)
    repair = Repair(path, old, old)
    is_utf8 = old.decode(errors="replace").encode() == old  # or else the offsets do not fit
    untouched_until = len(old)
    # From the end of the file, so that no edit moves the text of the next.
    for edit, finding in sorted(edits, key=lambda pair: -pair[0].start):
        if edit.action == "chmod":
            repair.makes_executable = True
        elif edit.action == "unix":
            repair.new = repair.new.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
        elif is_utf8 and edit.end <= untouched_until:
            text = repair.new.decode()
            repair.new = (text[: edit.start] + edit.text + text[edit.end :]).encode(errors="backslashreplace")
            untouched_until = edit.start
        else:
            continue
        repair.findings.insert(0, finding)
    return repair
