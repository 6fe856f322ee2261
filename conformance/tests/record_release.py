"""Record the shipped suites and hooks as those of this version, so that every later hookproof knows them."""

import msgspec

from hookproof import __version__
from hookproof.evidence.fingerprints import fingerprint
from hookproof.evidence.origin import RELEASED
from hookproof.install.released_scripts import RECORD, record_line
from hookproof.suites.suite import shipped_suite, suite_names
from hookproof.util.paths import REFERENCE

if __name__ == "__main__":
    suites = {name: fingerprint(shipped_suite(name)) for name in suite_names()}
    with (RELEASED / f"{__version__}.json").open("xb") as file:  # a release never changes
        file.write(msgspec.json.format(msgspec.json.encode(suites), indent=1) + b"\n")
    with RECORD.open("a") as record:
        for script in sorted(REFERENCE.glob("*.py")):
            print(record_line(__version__, script.name, script.read_bytes()), file=record)
