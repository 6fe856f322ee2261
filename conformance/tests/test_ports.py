"""Right implementations pass: the references, and ports that share nothing with them."""

import json
import subprocess

import pytest


def test_references_meet_every_should(hookproof):
    ran = hookproof("conform", "--suite", "formatter", "--suite", "gate", "--strict", "--mode", "optimized")
    assert ran.returncode == 0, ran.stdout


def test_musts_alone_pass_with_warnings_and_fail_when_strict(hookproof, repository):
    port = repository / "examples/node-formatter/format_json.js"
    ran = hookproof("conform", port, "--mode", "normal", "--format", "jsonl")
    assert ran.returncode == 0, [case for case in ran.cases if case["status"] == "fail"]
    warned = [case["id"] for case in ran.cases if case["status"] == "warn"]
    assert "formatter/byte-order-mark/dropped" in warned
    assert hookproof("conform", port, "--strict", "-k", "byte-order-mark/dropped").returncode == 1


def test_gate_in_sh_fails_only_as_known(hookproof, repository):
    flags = ["--strict", "--mode", "normal", "--shell", "dash,bash", "--format", "jsonl"]
    ran = hookproof("conform", repository / "examples/sh-gate", *flags)
    assert ran.returncode == 0, [case for case in ran.cases if case["status"] == "fail"]
    assert {case["clauses"][0] for case in ran.cases if case["status"] != "pass"} == {"root.worktree"}


def test_demo_formats_the_menu_and_refuses_a_broken_one(repository):
    shown = subprocess.check_output(["sh", repository / "examples/demo.sh"], encoding="utf-8")
    assert 'exits 0, and the file holds:\n{\n  "title": "周末菜单",\n' in shown
    assert "NOT been rolled back.\nThe hook exits 2" in shown


@pytest.mark.parametrize("name", ["shell-form", "exec-form", "on-failure"])
def test_example_settings_reach_both_hooks(hookproof, repository, write, name):
    root = write(
        {
            ".claude/settings.json": (repository / f"examples/settings/{name}.json").read_bytes(),
            **{
                f".claude/hooks/{script}": (repository / "reference" / script).read_bytes()
                for script in ("format_json.py", "spec_gate.py")
            },
        },
        "project with spaces",
    )

    def fire(event, path):
        call = json.dumps({"file_path": path, "content": "{"})
        ran = hookproof(
            "fire", root, "--event", event, "--tool", "Write", "--input", call, "--format", "json"
        )
        return json.loads(ran.stdout)["model_sees"]

    assert "Do not create SPEC.md" in fire("PreToolUse", "src/a.py")
    assert "NOT been rolled back" in fire("PostToolUse", "data/a.json")
