"""What the sandbox costs, with user namespaces and where they are refused."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

from inputs import SET_38, add_files, hookproof, ordinary_formatter, own_suite, register
from recording import Recording
from timing import Command, Row

_WITHOUT_NAMESPACES = [
    *("unshare", "-Ur", "sh", "-c", 'echo 0 > /proc/sys/user/max_user_namespaces; exec "$@"', "-"),
    *("setpriv", "--bounding-set=-all", "--inh-caps=-all"),
]
_WAYS = {"with namespaces": ["hookproof"], "without namespaces": [*_WITHOUT_NAMESPACES, "hookproof"]}
_GIT_STEPS = ("init -q", "add .", "-c user.name=a -c user.email=a@example.invalid commit -qm first", "gc -q")


def rows(folder: Path) -> Iterator[Row]:
    plain = Recording([*SET_38, str(ordinary_formatter(folder))], folder / "plain.json").as_unittest()
    for way, start in _WAYS.items():
        ours = Command([*start, *SET_38])
        yield Row(f"The formatter's core tests (set 38), {way}", ours, "a plain `unittest` loop", plain, 0.47)

    for cases in (38, 380):
        arguments = own_suite(folder, cases)
        unconfined = hookproof(*arguments, "--no-sandbox")
        for way, start in _WAYS.items():
            ours = Command([*start, *arguments])
            yield Row(f"{cases} cases on a small guard, {way}", ours, "`--no-sandbox`", unconfined, 1.1)

    for files in (2000, 20_000):
        root = _repository(folder / f"files-{files}", files)
        by_hand = Command(["sh", "-ec", 'cp -a "$0" c; git -C c status --short; rm -rf c', root], cwd=folder)
        for way, start in _WAYS.items():
            ours = Command([*start, "fire", root, "--event", "Stop"])
            name = f"`fire` with `git status` on {files:,} files, {way}"
            yield Row(name, ours, "`cp -a`, `git status` and `rm`", by_hand)


def _repository(root: Path, files: int) -> Path:
    """With a hook that looks at every file."""
    add_files(register(root, "Stop", ["git status --short"]), files)
    for words in _GIT_STEPS:
        subprocess.run(["git", "-c", "gc.auto=0", *words.split()], cwd=root, check=True)
    return root
