"""Tell an unedited copy of a reference hook, from any release, by its hash."""

import hashlib
from pathlib import Path

from hookproof.util.files import read_text

# Each line is a version, a script's name and its SHA-256.
RECORD = Path(__file__).with_suffix(".txt")


def record_line(version: str, script: str, content: bytes) -> str:
    return f"{version} {script} {hashlib.sha256(content).hexdigest()}"


def is_released(script: str, content: bytes) -> bool:
    digest = hashlib.sha256(content).hexdigest()
    return any(line.split()[1:] == [script, digest] for line in read_text(RECORD).splitlines())
