"""Record the shipped suites as those of this version, so that every later hookproof knows its bundles."""

import msgspec

from hookproof import __version__
from hookproof.evidence.fingerprints import fingerprint
from hookproof.evidence.origin import RELEASED
from hookproof.suites.suite import shipped_suite, suite_names

if __name__ == "__main__":
    suites = {name: fingerprint(shipped_suite(name)) for name in suite_names()}
    with (RELEASED / f"{__version__}.json").open("xb") as file:  # a release never changes
        file.write(msgspec.json.format(msgspec.json.encode(suites), indent=1) + b"\n")
