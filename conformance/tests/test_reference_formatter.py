"""What the suite cannot see from outside, and properties of the layout, on the reference alone."""

import json
import os
import runpy
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hookproof.util.paths import REFERENCE

SCRIPT = REFERENCE / "format_json.py"
HOOK = runpy.run_path(str(SCRIPT))
lay_out, RefusalError = HOOK["lay_out"], HOOK["RefusalError"]

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=3), inner, max_size=4),
    max_leaves=12,
)


MEDDLER = """
import os, runpy, sys
from pathlib import Path
target = Path("data/a.json")
def meddle(event, _, done=[]):
    if event == {moment!r} and not done:
        done.append(True)
        {meddling}
sys.addaudithook(meddle)
runpy.run_path({script!r}, run_name="__main__")
"""


@pytest.fixture
def run_hook(write):
    """Format a file, and run some Python at the moment when the temporary file gets its mode."""

    def run(meddling="", moment="os.chmod", path="data/a.json", content="[1]", script=".claude/hooks/f.py"):
        root = write({script: SCRIPT.read_bytes(), "data/a.json": content})
        event = {"hook_event_name": "PostToolUse", "tool_name": "Write"}
        done = subprocess.run(
            [sys.executable, "-c", MEDDLER.format(moment=moment, meddling=meddling, script=script)],
            input=json.dumps({**event, "tool_input": {"file_path": f"{root}/{path}"}}),
            cwd=root,
            capture_output=True,
            text=True,
        )
        return done, root / "data"

    return run


def test_temporary_file_is_named_format_and_private_until_complete(run_hook):
    done, data = run_hook("print(*(f'{p.name} {p.stat().st_mode:o}' for p in Path('data').glob('.*')))")
    name, mode = done.stdout.split()
    assert name.startswith(".format-")
    assert mode == "100600"
    assert (done.returncode, os.listdir(data)) == (0, ["a.json"])


@pytest.mark.parametrize(
    ("meddling", "left"),
    [
        ("target.write_text('[1, 2]')", "[1, 2]"),
        ("was = target.stat(); target.write_text('[2]'); os.utime(target, ns=(0, was.st_mtime_ns))", "[2]"),
        ("Path('new').write_text('[1]'); os.replace('new', target)", "[1]"),
        ("target.rename('moved'); target.symlink_to('../moved')", "[1]"),
        ("os.link(target, 'twin')", "[1]"),
        ("target.chmod(0o600)", "[1]"),
        ("target.unlink()", None),
    ],
)
def test_target_changed_meanwhile_is_refused(run_hook, meddling, left):
    done, data = run_hook(meddling)
    assert done.returncode == 2
    assert "NOT been rolled back" in done.stderr
    assert {path.name: path.read_text() for path in data.iterdir()} == ({"a.json": left} if left else {})


@pytest.mark.parametrize(
    "situation",
    [{"moment": "os.chown", "meddling": "raise PermissionError"}, {"path": ".//data/./a.json"}],
    ids=["owner-cannot-be-set", "dots-and-slashes"],
)
def test_formats_all_the_same(run_hook, situation):
    done, data = run_hook(**situation)
    assert (done.returncode, (data / "a.json").read_text()) == (0, "[\n  1\n]\n")


@pytest.mark.parametrize(
    ("situation", "cause"),
    [
        ({"content": '["-Infinity",\n  -Infinity]'}, "it is not valid JSON at line 2, column 3"),
        ({"content": b'["ab\xff"]'}, "it is not valid UTF-8 at byte 5"),
        ({"content": r'"\ud800"'}, "a string has an unpaired surrogate escape"),
        ({"content": "[" * 500_000}, "it is nested too deeply"),
        ({"path": "data/b.json"}, "No such file or directory"),
        ({"script": "hooks/f.py"}, "this script is not installed below a .claude folder"),
    ],
)
def test_refusal_gives_the_cause(run_hook, situation, cause):
    done, _ = run_hook(**situation)
    assert done.returncode == 2
    assert f".json': {cause}." in done.stderr


@seeded
@given(values)
def test_data_and_order_survive(value):
    assert json.dumps(json.loads(lay_out(json.dumps(value).encode()))) == json.dumps(value)


@seeded
@given(values, st.booleans(), st.sampled_from([None, 0, 3, "\t", "\r"]))
def test_output_is_a_fixed_point_whatever_the_spelling(value, escaped, indent):
    output = lay_out(json.dumps(value, ensure_ascii=escaped, indent=indent).encode())
    assert output == lay_out(json.dumps(value).encode()) == lay_out(output)


@seeded
@given(values, st.integers(0, 200), st.binary(max_size=2), st.integers(0, 2))
def test_damaged_input_is_refused_or_still_the_same_data(value, at, damage, cut):
    data = json.dumps(value).encode()
    at %= len(data)
    data = data[:at] + damage + data[at + cut :]
    try:
        output = lay_out(data)
    except (RefusalError, json.JSONDecodeError, UnicodeError):
        return
    assert json.loads(output) == json.loads(data)
