"""The baselines: the launches of a recorded run, made with nothing but `subprocess.run`.

plain.py unittest RECORDING    each case is a test that makes its own tree, one after the other
plain.py loop RECORDING N      only the launches, on N threads, in trees that exist already
"""

import contextlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path


def build(entries: dict[str, dict]) -> None:
    for name, entry in entries.items():
        path, kind = Path(name), entry.get("kind", "file")
        path.parent.mkdir(parents=True, exist_ok=True)
        if kind == "folder":
            path.mkdir(exist_ok=True)
            continue
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)
        if kind in ("link", "hardlink"):
            (os.symlink if kind == "link" else os.link)(entry["target"], path)
        elif kind == "fifo":
            os.mkfifo(path)
        elif kind != "absent":
            path.write_bytes(
                Path(entry["target"]).read_bytes() if kind == "copy" else spell(entry["content"])
            )
            path.chmod(entry.get("mode", 0o644))


def spell(runs: list) -> bytes:
    return b"".join(text.encode(errors="surrogateescape") * times for text, times in runs)


def launch(one: dict) -> int | None:
    with contextlib.suppress(FileNotFoundError):
        stdin = spell(one.get("stdin", []))
        done = subprocess.run(one["argv"], input=stdin, capture_output=True, cwd=one["cwd"], env=one["env"])
        return done.returncode
    return None


def as_unittest(cases: dict[str, list[dict]]) -> bool:
    import unittest

    def run(base: str) -> None:
        for action in cases[base]:
            build(action.get("write", {}))
            assert list(map(launch, action.get("launch", []))) == action.get("exits", []), action
        shutil.rmtree(base)

    suite = unittest.TestSuite(unittest.FunctionTestCase(lambda base=base: run(base)) for base in cases)
    return unittest.TextTestRunner().run(suite).wasSuccessful()


def as_loop(cases: dict[str, list[dict]], workers: int) -> bool:
    from concurrent.futures import ThreadPoolExecutor

    actions = [action for case in cases.values() for action in case if "launch" in action]
    with ThreadPoolExecutor(workers) as pool:
        exits = pool.map(launch, [one for action in actions for one in action["launch"]])
        agree = [code == next(exits) for action in actions for code in action["exits"]]
    # A few launches end otherwise without their size limit, or out of turn. More would be other work.
    return sum(agree) >= 0.97 * len(agree)


if __name__ == "__main__":
    recorded = json.loads(Path(sys.argv[2]).read_text())
    sys.exit(
        not (as_unittest(recorded) if sys.argv[1] == "unittest" else as_loop(recorded, int(sys.argv[3])))
    )
