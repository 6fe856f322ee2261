"""Right implementations pass: the references, and ports that share nothing with them."""

import json
import shutil
import subprocess

import pytest
from conftest import require


def test_references_meet_every_should(hookproof):
    ran = hookproof("conform", "--suite", "formatter", "--suite", "gate", "--strict", "--mode", "optimized")
    assert ran.returncode == 0, ran.stdout


@pytest.mark.thorough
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


# The part of a formatter that tells inside from outside. Its root is three names above the program.
SCOPE_IN_C = r"""
#include <libgen.h>
#include <stdio.h>
#include <string.h>

int main(int count, char **arguments) {
    static char event[65536];
    fread(event, 1, sizeof event - 1, stdin);
    char *root = dirname(dirname(dirname(arguments[0])));
    char *path = strchr(strstr(event, "\"file_path\":") + 12, '"') + 1;
    if (strncmp(path, root, strlen(root)) == 0) return 0;
    fputs("Outside the root. The edit has NOT been rolled back.\n", stderr);
    return 2;
}
"""


@pytest.mark.parametrize(("files", "exit_code"), [([], 0), (["target/release/data"], 0), (["scope.c"], 1)])
def test_a_compiled_port_leaves_its_build_folder_or_gets_a_hint(hookproof, write, files, exit_code):
    require(shutil.which("cc"), "a C compiler")
    manifest = f'files = {files}\nsuites.formatter.command = ["target/release/format_json"]'
    port = write({"implementation.toml": manifest, "scope.c": SCOPE_IN_C, "target/release/data": ""})
    assert "must be built first" in hookproof("conform", port).stderr
    subprocess.run(["cc", "-o", "target/release/format_json", "scope.c"], cwd=port, check=True)
    ran = hookproof("conform", port, "--set", "24", "-k", "other-folder", "--mode", "normal")
    assert ran.returncode == exit_code, ran.stdout + ran.stderr
    assert ("installed as .claude/hooks/target/release/format_json" in ran.stderr) == bool(exit_code)
