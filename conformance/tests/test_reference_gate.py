"""The gate's review-only clause, and what the reference makes of events that the spec leaves open."""

import json
import subprocess
import sys

import pytest

from hookproof.util.paths import REFERENCE


@pytest.fixture
def root(write):
    return write({".claude/hooks/spec_gate.py": (REFERENCE / "spec_gate.py").read_bytes()})


def run_gate(root, path, **fields):
    event = json.dumps(
        {"tool_name": "Write", "tool_input": {"file_path": path}, **fields}, ensure_ascii=False
    )
    return subprocess.run(
        [sys.executable, root / ".claude/hooks/spec_gate.py"],
        input=event,
        cwd=root,
        env={"CLAUDE_PROJECT_DIR": str(root), "LC_ALL": "C", "PYTHONUTF8": "0"},
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
    )


@pytest.mark.parametrize("path", ["src/a.py", "SPEC.md", ".claude/hooks/spec_gate.py"])
def test_reason_says_what_to_do_in_any_locale(root, path):
    done = run_gate(root, path)
    assert done.returncode == 2
    for words in ("Stop", "report this to the user", "Do not create SPEC.md", "已擋下：src/ 受 SPEC 保護"):
        assert words in done.stderr


def test_relative_path_starts_at_the_events_cwd(root):
    assert run_gate(root, "a.py", cwd=f"{root}/src").returncode == 2
    assert run_gate(root, "src/a.py", cwd=f"{root}/lib").returncode == 0


def test_bad_utf8_elsewhere_in_the_event_does_not_open_the_gate(root):
    assert run_gate(root, "src/a.py", note="\udcff").returncode == 2


@pytest.mark.parametrize(
    "path", ["Src/new.py", "spec.md", ".claude/Hooks/Spec_Gate.py", ".Claude/settings.JSON"]
)
def test_letter_case_counts_only_where_the_disk_tells_it_apart(root, path):
    assert run_gate(root, path).returncode == 0
    (root / ".CLAUDE").symlink_to(".claude")  # as a disk that ignores case answers
    assert run_gate(root, path).returncode == 2
