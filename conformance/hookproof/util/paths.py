"""Where the files that ship with hookproof are, in a checkout or in an installed wheel."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
_TOP = PACKAGE.parents[1] if PACKAGE.parent.name == "conformance" else PACKAGE / "shipped"

SUITES = PACKAGE / "suites"
REFERENCE = _TOP / "reference"
DOCKER = _TOP / "docker"
