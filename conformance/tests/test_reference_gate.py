"""The gate's review-only clause: what the reference tells the agent."""

import json
import subprocess
import sys

import pytest

from hookproof.paths import REFERENCE


@pytest.mark.parametrize("path", ["src/a.py", "SPEC.md", ".claude/hooks/spec_gate.py"])
def test_reason_says_what_to_do_in_any_locale(write, path):
    root = write({".claude/hooks/spec_gate.py": (REFERENCE / "spec_gate.py").read_bytes()})
    event = {"cwd": str(root), "tool_name": "Write", "tool_input": {"file_path": path}}
    done = subprocess.run(
        [sys.executable, root / ".claude/hooks/spec_gate.py"],
        input=json.dumps(event),
        env={"LC_ALL": "C", "PYTHONUTF8": "0"},
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 2
    for words in ("Stop", "report this to the user", "Do not create SPEC.md", "已擋下：src/ 受 SPEC 保護"):
        assert words in done.stderr
