"""Apply the mechanical fixes, and leave every other byte as it was."""

import stat
from collections.abc import Iterable
from pathlib import Path

from hookproof.check.findings import Finding
from hookproof.util.files import read_bytes, write_atomically


def apply_fixes(findings: Iterable[Finding], root: Path) -> list[Finding]:
    """Those that were applied. Of two that overlap, one is left for the next round."""
    applied, limits = [], dict[Path, int]()
    edits = [(finding.edit, finding) for finding in findings if finding.edit]
    for edit, finding in sorted(edits, key=lambda pair: -pair[0].start):
        path = (root / finding.file).resolve()
        if not path.is_relative_to(root.resolve()) or edit.end > limits.get(path, edit.end):
            continue
        old = read_bytes(path)
        if edit.action == "chmod":
            mode = stat.S_IMODE(path.stat().st_mode)
            path.chmod(mode | (mode & 0o444) >> 2)
        elif edit.action == "unix":
            write_atomically(path, old.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n"))
        elif (text := old.decode(errors="replace")).encode() == old:
            new = text[: edit.start] + edit.text + text[edit.end :]
            write_atomically(path, new.encode(errors="backslashreplace"))
            limits[path] = edit.start
        else:
            continue
        applied.append(finding)
    return applied
