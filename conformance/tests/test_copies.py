"""Hooks run in a copy that has all they need, and that keeps their writes in."""

import json
import os
import subprocess
import venv

import pytest

GIT = ["git", "-c", "user.name=t", "-c", "user.email=t@example.invalid"]
BULK = {f"node_modules/pad/{number}.js": "" for number in range(600)}


def settings(command):
    handler = {"type": "command", "command": command}
    return {".claude/settings.json": json.dumps({"hooks": {"UserPromptSubmit": [{"hooks": [handler]}]}})}


def snapshot(folder):
    return {
        path: (path.lstat().st_mtime_ns, path.read_bytes() if path.is_file() else None)
        for path in folder.rglob("*")
    }


@pytest.fixture
def fire(hookproof, tmp_path):
    """Send a prompt, and give the hook's stdout. Nothing below tmp_path may change."""

    def run(folder, *flags, env=None):
        before = snapshot(tmp_path)
        ran = hookproof("fire", folder, "--prompt", "go", "--format", "json", *flags, env=env)
        assert ran.returncode == 0, ran.stderr
        assert snapshot(tmp_path) == before
        (handler,) = json.loads(ran.stdout)["handlers"]
        assert (handler["exit_code"], handler["stderr"]) == (0, "")
        return handler["stdout"]

    return run


def test_the_copy_keeps_its_name_and_gets_no_secrets(fire, write):
    folder = write(settings('basename "$PWD"; echo "$HOME ${TOKEN-none}"; rm -r .claude'), "my shop")
    assert fire(folder, env={"TOKEN": "secret"}) == "my shop\n<home> none\n"


def test_writes_through_links_stay_in_the_copy(fire, write):
    names = ["relative", "absolute", "own", "folder/a", "chain", "dangling", "up/project/own"]
    script = f"for name in {' '.join(names)}; do echo +$name >> $name; done; cat relative inside"
    folder = write({**settings(script), "inside": "inside\n"})
    outside = write({"a": "outside\n"}, "outside")
    links = {
        "relative": "../outside/a",
        "absolute": outside / "a",
        "own": folder / "inside",
        "folder": outside,
        "chain": "relative",
        "dangling": outside / "new",
        "up": "..",
    }
    for name, target in links.items():
        (folder / name).symlink_to(target)
    assert fire(folder).split() == [
        *("outside", "+relative", "+absolute", "+folder/a", "+chain"),
        *("inside", "+own", "+up/project/own"),
    ]


def test_an_absolute_path_to_the_project_means_the_copy(fire, write, tmp_path):
    project = tmp_path / "project"
    script = f'#!/bin/sh\ntouch {project}/log\necho "$0" {project}-two\n'
    write({**settings(f"{project}/hook.sh"), "hook.sh": script})
    assert fire(project) == f"<root>/hook.sh {project}-two\n"


def test_a_virtual_environment_works(fire, write):
    folder = write({**settings(".venv/bin/tool"), "src/shop.py": "print(__file__)\n"})
    venv.create(folder / ".venv", symlinks=True)
    next(folder.glob(".venv/lib/*/site-packages")).joinpath("shop.pth").write_text(f"{folder}/src\n")
    write({".venv/bin/tool": f"#!{folder}/.venv/bin/python\nimport shop\n"})
    assert fire(folder) == "<root>/src/shop.py\n"


@pytest.mark.parametrize("checkout", ["project", "worktree"])
def test_git_has_the_history_and_commits_go_nowhere(fire, write, tmp_path, checkout):
    folder = write(settings("git commit -q --allow-empty -m second && git log --format=%s"))
    for words in ("init -q", "add .", "commit -qm first", "worktree add -q ../worktree"):
        subprocess.run([*GIT, *words.split()], cwd=folder, check=True)
    assert fire(tmp_path / checkout) == "second\nfirst\n"


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("ls node_modules/pad | wc -l", "600"),
        ("find . -name '*.js' | wc -l", "600"),
        ("test -d node_modules && echo found", "found"),
        ("rm -r node_modules && echo gone", "gone"),
    ],
)
def test_a_bulky_folder_is_there_for_a_hook_that_reaches_for_it(fire, write, command, output):
    assert fire(write({**settings(command), **BULK})).strip() == output


def test_a_bulky_folder_is_not_read_for_a_hook_that_leaves_it_alone(hookproof, write):
    folder = write({**settings("true"), **BULK})
    os.utime(folder / "node_modules/pad/0.js", (0, 0))
    assert hookproof("test", folder).returncode == 0
    assert (folder / "node_modules/pad/0.js").stat().st_atime == 0


def test_of_a_large_folder_only_the_part_in_use_is_read(hookproof, write):
    folder = write({**settings("cat modules/used/a"), "modules/used/a": "A", "modules/bulk/data": ""})
    os.truncate(folder / "modules/bulk/data", 400 << 20)
    os.utime(folder / "modules/bulk/data", (0, 0))
    assert (
        json.loads(hookproof("fire", folder, "--prompt", "go", "--format", "json").stdout)["model_sees"]
        == "A"
    )
    assert (folder / "modules/bulk/data").stat().st_atime == 0


def test_no_case_sees_what_another_left(hookproof, write):
    look = (
        'cat a lib/b link; ls -A . lib "$TMPDIR" "$HOME/.state" 2>/dev/null | wc -l; test -x a || echo plain'
    )
    spoil = (
        'echo x > a; chmod +x a; rm -r lib; ln -sf a link; touch new "$TMPDIR/t"; mkdir "$HOME/.state"; '
        "echo >> node_modules/pad/1.js; chmod 0 .claude"
    )
    cases = """
        [[case]]
        id = "clean"
        prompt = "go"
        each = { one = {}, two = {}, renamed = { root = "other name" }, three = {} }
        expect.stdout = "A\\nB\\nB\\n12\\nplain\\n"
    """
    files = {"a": "A\n", "lib/b": "B\n", "hook-tests/own.toml": cases, **BULK}
    folder = write({**settings(f"{look}; cat node_modules/pad/1.js; {spoil}"), **files})
    (folder / "link").symlink_to("lib/b")
    ran = hookproof("test", folder, "-k", "own/", "-j1")
    assert (ran.returncode, "4 passed" in ran.stdout) == (0, True), ran.stdout


def test_workers_share_one_copy_of_a_large_folder(hookproof, write):
    cases = '[[case]]\nid = "a"\nprompt = "go"\neach = {a={},b={},c={},d={}}\nexpect.stdout = "data\\n"'
    folder = write({**settings("ls big; touch big/left"), "hook-tests/own.toml": cases, "big/data": ""})
    os.truncate(folder / "big/data", 330 << 20)
    ran = hookproof("test", folder, "-k", "own/", "-j4")
    assert (ran.returncode, "4 passed" in ran.stdout) == (0, True), ran.stdout


def test_a_container_copies_a_private_project(fire, write, engine):
    folder = write(
        {**settings("cat own; echo changed > own; ls node_modules/pad | wc -l"), "a": "A\n", **BULK}
    )
    (folder / "own").symlink_to(folder / "a")
    (folder / "a").chmod(0o600)
    folder.chmod(0o700)
    assert fire(folder, "--containers") == "A\n600\n"


def test_a_process_that_a_hook_leaves_running_stays_out_of_the_next_case(hookproof, write):
    busy = "import itertools, os\nfor number in itertools.count():\n    os.makedirs(f'cache/{number}')\n"
    hook = "if grep -q first; then setsid python3 busy.py >/dev/null 2>&1 &\n"
    hook += "until [ -d cache/100 ]; do :; done; else sleep 0.1; ls; fi"
    cases = '[[case]]\nid = "a"\nprompt = "first"\nexpect.exit = 0\n'
    cases += '[[case]]\nid = "b"\nprompt = "second"\nexpect.stdout = "busy.py\\nhook-tests\\n"\n'
    folder = write({**settings(hook), "busy.py": busy, "hook-tests/two.toml": cases})
    ran = hookproof("test", folder, "-k", "two/", "-j", "1")
    assert (ran.returncode, "2 passed" in ran.stdout) == (0, True), ran.stdout + ran.stderr
