"""What keeps the short commands short: the modules that they do not import."""

import gc
import importlib
import re

from conftest import settings

from hookproof.util.lazy_pattern import LazyPattern
from hookproof.util.paths import PACKAGE

SCRIPT = "import datetime, json, sys\nprint(datetime.UTC, json.load(sys.stdin)['prompt'])\n"
PROJECT = settings("python3 $CLAUDE_PROJECT_DIR/hook.py") | {"hook.py": SCRIPT}


def imported_by(hookproof, *arguments):
    ran = hookproof(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"})
    return set(re.findall(r"^import time:.*\| +(\S+)$", ran.stderr, re.MULTILINE))


def test_check_with_no_flags_needs_no_click_and_says_the_same(hookproof, write):
    folder = write(PROJECT)
    modules = imported_by(hookproof, "check", folder)
    assert "hookproof.check.checker" in modules
    assert not modules & {"click", "subprocess", "hashlib", "hookproof.engine", "hookproof.trials"}
    for path in (folder, folder / "hook.py", folder / "gone"):
        plain, parsed = hookproof("check", path), hookproof("check", path, "--format=text")
        assert (plain.returncode, plain.stdout, plain.stderr) == (
            parsed.returncode,
            parsed.stdout,
            parsed.stderr,
        )


def test_fire_imports_neither_the_analysis_nor_the_trials(hookproof, write):
    modules = imported_by(hookproof, "fire", write(PROJECT), "--prompt", "hello")
    assert "hookproof.engine.cell" in modules
    assert not modules & {"docker", "jinja2", "rich", "hookproof.check.analysis", "hookproof.trials"}


def test_a_keeper_that_was_started_in_vain_leaves_nothing(hookproof, write):
    scratch = write({"keep": ""}, "scratch")
    assert hookproof("fire", "--no-such-flag", env={"TMPDIR": str(scratch)}).returncode == 2
    assert [path.name for path in scratch.iterdir()] == ["keep"]


def test_every_lazy_pattern_compiles():
    for file in PACKAGE.rglob("*.py"):
        if "lazy_pattern(" in file.read_text():
            importlib.import_module(".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts))
    patterns = [one for one in gc.get_objects() if type(one) is LazyPattern]
    assert len(patterns) > 50
    assert all(pattern.pattern for pattern in patterns)
