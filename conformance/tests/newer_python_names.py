"""Write the table of the standard library's names that came after the Python of macOS.

The facts are vermin's. Importing it would add a seventh to the time of `check`, so it is asked only here.
"""

import json

import vermin

from hookproof.check.analysis.script.versions import NEWER_NAMES
from hookproof.check.rules.portability import MACOS_PYTHON


def table():
    config = vermin.Config()
    names = vermin.MOD_REQS(config) | vermin.MOD_MEM_REQS(config)
    for (name, keyword), since in vermin.KWARGS_REQS(config).items():
        names[f"{name}({keyword}=)"] = since
    by_version = {}
    for name, (_in_python_2, since) in sorted(names.items()):
        if since and since > MACOS_PYTHON:
            by_version.setdefault("{}.{}".format(*since), []).append(name)
    return json.dumps(by_version, indent=0, sort_keys=True) + "\n"


if __name__ == "__main__":
    NEWER_NAMES.write_text(table())
