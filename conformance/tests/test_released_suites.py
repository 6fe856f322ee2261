"""The hashes by which `verify` knows the suites of each release."""

import re
import zipfile
from pathlib import Path

from hookproof.evidence.fingerprints import fingerprint
from hookproof.evidence.origin import releases
from hookproof.suites.suite import Suite


def test_each_release_has_its_suites_recorded(repository):
    released = re.findall(r"^## (\d[\d.]+)$", (repository / "CHANGELOG.md").read_text(), re.MULTILINE)
    assert released
    assert set(released) <= releases().keys(), (
        "Once the suites of a release are final, set __version__, run "
        "`python conformance/tests/record_release.py` and commit the file that it writes. "
        "Between releases there is nothing to do: the current suites count as shipped."
    )


def test_old_cases_still_hash_as_they_did():
    folder = zipfile.Path(Path(__file__).parent / "stored/1/conform.zip", "data/suites/formatter/")
    suite = Suite("formatter", {file.name: file.read_bytes() for file in folder.iterdir()})
    assert fingerprint(suite) == releases()["0.1.0.dev"]["formatter"], (
        "A field of a case has a new name or default. Make fingerprints.py hash it as before."
    )
