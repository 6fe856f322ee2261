"""A hook sees the user's files as they are, through an overlay or as a copy, and changes none of them."""

import json
import os
import venv

import pytest
from conftest import git, in_namespaces, settings, snapshot

BULK = {f"node_modules/pad/{number}.js": "" for number in range(600)}


@pytest.fixture
def send(hookproof, tmp_path):
    """Send a prompt, and give the report. Nothing below tmp_path may change."""

    def run(folder, *flags, **options):
        before = snapshot(tmp_path)
        ran = hookproof("fire", folder, "--prompt", "go", "--format", "json", *flags, **options)
        assert ran.returncode == 0, ran.stderr
        assert snapshot(tmp_path) == before
        report = json.loads(ran.stdout)
        (handler,) = report["handlers"]
        assert (handler["exit_code"], handler["stderr"], report["refused"]) == (0, "", [])
        return report | {"stdout": handler["stdout"]}

    return run


@pytest.fixture
def fire(send, sandbox):
    return lambda folder, **options: send(folder, under=sandbox.under, **options)["stdout"]


def test_the_folder_keeps_its_name_and_gets_no_secrets(fire, write):
    folder = write(settings('basename "$PWD"; echo "$HOME ${TOKEN-none}"; rm -r .claude'), "my shop")
    assert fire(folder, env={"TOKEN": "secret"}) == "my shop\n<home> none\n"


def test_links_lead_where_they_did(fire, write):
    script = (
        "for name in own near; do echo +$name >> $name; done; cat relative absolute folder/a chain inside"
    )
    folder = write({**settings(script), "inside": "inside\n"})
    outside = write({"a": "outside\n"}, "outside")
    links = {"relative": "../outside/a", "absolute": outside / "a", "folder": outside, "chain": "relative"}
    for name, target in {**links, "own": folder / "inside", "near": "inside"}.items():
        (folder / name).symlink_to(target)
    assert fire(folder).split() == [*["outside"] * 4, "inside", "+own", "+near"]


def test_a_neighbour_can_be_read_and_none_is_left(hookproof, write, sandbox):
    write({"lib.sh": "echo shared"}, "shared")
    script = ". ../shared/lib.sh; ls -d ../beside 2>/dev/null; mkdir ../beside"
    cases = '[[case]]\nid = "a"\nprompt = "go"\neach = {a={},b={root="c"},d={}}\nexpect.stdout = "shared\\n"'
    ran = hookproof(
        "test",
        write({**settings(script), "hook-tests/own.toml": cases}),
        "-k",
        "own/",
        "-j1",
        under=sandbox.under,
    )
    assert "3 passed" in ran.stdout


def test_a_linked_claude_folder_can_be_written(fire, write, tmp_path):
    log = f"{tmp_path}/project/.claude/log"
    shared = write(settings(f"echo seen >> {log}; cat .claude/log"), "shared")
    folder = write({"a": ""})
    (shared / ".claude").rename(shared / "team")
    (folder / ".claude").symlink_to(shared / "team")
    assert fire(folder) == "seen\n"


def test_an_absolute_path_to_the_project_is_throw_away_too(fire, write, tmp_path):
    project = tmp_path / "project"
    script = f'#!/bin/sh\nrm -r {project}/build\necho "$0" {project}-two\n'
    write({**settings(f"{project}/hook.sh"), "hook.sh": script, "build/a": ""})
    assert fire(project) == f"<root>/hook.sh {project}-two\n"


def test_a_virtual_environment_works(fire, write):
    folder = write({**settings(".venv/bin/tool"), "src/shop.py": "print(__file__)\n"})
    venv.create(folder / ".venv", symlinks=True)
    next(folder.glob(".venv/lib/*/site-packages")).joinpath("shop.pth").write_text(f"{folder}/src\n")
    write({".venv/bin/tool": f"#!{folder}/.venv/bin/python\nimport shop\n"})
    assert fire(folder) == "<root>/src/shop.py\n"


@pytest.mark.parametrize("checkout", ["project", "worktree", "project/packages/app"])
def test_git_has_the_history_and_commits_go_nowhere(fire, write, tmp_path, checkout):
    hooks = settings(
        "git diff-index --quiet HEAD && git commit -q --allow-empty -m second && git log --format=%s"
    )
    write(hooks, "project/packages/app")
    git(write(hooks), "init -q", "add .", "commit -qm first", "worktree add -q ../worktree")
    assert fire(tmp_path / checkout) == "second\nfirst\n"


def test_a_folder_can_be_moved(fire, write):
    folder = write({**settings("git mv src lib && git status --short"), "src/deep/a": "A"})
    git(folder, "init -q", "add .", "commit -qm first")
    assert fire(folder) == "R  src/deep/a -> lib/deep/a\n"


LOOK = (
    "find node_modules -type f | wc -l; wc -c < big.sql; [ -L node_modules ] || [ -L big.sql ] || echo plain"
)


@pytest.fixture
def bulky(write, tmp_path):
    return write({**settings(LOOK), **BULK, "big.sql": "x" * 40_000_000, "note": f"{tmp_path}/project"})


def test_a_bulky_project_looks_as_it_is(fire, bulky):
    assert fire(bulky).split() == ["600", "40000000", "plain"]


def test_so_it_does_in_a_container(send, bulky, engine):
    (bulky / "big.sql").chmod(0o600)
    bulky.chmod(0o700)
    assert send(bulky, "--containers")["stdout"].split() == ["600", "40000000", "plain"]


def test_what_is_mounted_in_the_project_is_there(send, write):
    folder = write({**settings("cat data/mounted; touch /tmp/own"), "data/covered": ""})
    under = in_namespaces(f"mount -t tmpfs none {folder}/data; echo here > {folder}/data/mounted")
    assert send(folder, under=under)["stdout"] == "here\n"


def test_each_change_is_named(send, write, sandbox):
    script = (
        "echo >> a; : >> same; rm -r gone again; mkdir again; touch again/new; echo > t; mv t b; chmod +x c"
    )
    folder = write({**settings(script), **dict.fromkeys(["a", "b", "c", "same", "gone/x", "again/old"], "")})
    changes = send(folder, under=sandbox.under)["changes"]
    changes.pop("again", None)  # a new folder may get the old one's inode
    assert changes == {
        **dict.fromkeys(["a", "c"], "modified"),
        **dict.fromkeys(["gone", "gone/x", "again/old"], "deleted"),
        "again/new": "created",
        "b": "replaced",
    }


SPOILING = [
    "! ln a $HOME/b || echo x >> $HOME/b",  # no link leads out of an overlay
    *("echo x >> a", "mv lib other", "mv lib/b a", "chmod 700 lib"),
    *("mkdir -p new/deep && touch new/deep/file", "rm -r lib && ln -s /etc lib", "touch -d 2001-01-01 a"),
    *("cd lib && rm b && mkdir b", "ln -s lib link && echo x > link/b", "rm -r ./*"),
]


def test_each_way_of_spoiling_is_undone(hookproof, write, sandbox):
    look = (
        "ls -lRL --full-time a lib/* > $TMPDIR/now; ls -ld lib | cut -c1-10; ls; cat a lib/b; cat $TMPDIR/now"
    )
    hook = f'{look}; eval "$(jq -r .prompt)"'
    folder = write({**settings(hook), "a": "A", "lib/b": "B"})
    clean = json.loads(hookproof("fire", folder, "--prompt=:", "--format=json", under=sandbox.under).stdout)
    expected = json.dumps(clean["handlers"][0]["stdout"])
    cases = [
        f'[[case]]\nid = "n{number}"\nprompt = {json.dumps(way)}\nexpect.stdout = {expected}\n'
        for number, way in enumerate([*SPOILING, ":"])
    ]
    file = write({"own.toml": "".join(cases)}, "cases") / "own.toml"
    ran = hookproof("test", folder, "--cases", file, "-k", "own/", "-j1", under=sandbox.under)
    assert f"{len(cases)} passed, 0 failed" in ran.stdout, ran.stdout


def test_no_case_sees_what_another_left(hookproof, write, sandbox):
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
    ran = hookproof("test", folder, "-k", "own/", "-j1", under=sandbox.under)
    assert (ran.returncode, "4 passed" in ran.stdout) == (0, True), ran.stdout


def test_workers_share_one_copy_of_a_large_folder(hookproof, write, sandbox):
    cases = '[[case]]\nid = "a"\nprompt = "go"\neach = {a={},b={},c={},d={}}\nexpect.stdout = "data\\n"'
    folder = write({**settings("ls big; touch big/left"), "hook-tests/own.toml": cases, "big/data": ""})
    os.truncate(folder / "big/data", 110 << 20)
    ran = hookproof("test", folder, "-k", "own/", "-j4", under=sandbox.under)
    assert (ran.returncode, "4 passed" in ran.stdout) == (0, True), ran.stdout


def test_a_process_that_a_hook_leaves_running_stays_out_of_the_next_case(hookproof, write, sandbox):
    busy = "import itertools, os\nfor number in itertools.count():\n    os.makedirs(f'cache/{number}')\n"
    hook = "if grep -q first; then setsid python3 busy.py >/dev/null 2>&1 &\n"
    hook += "until [ -d cache/100 ]; do :; done; else sleep 0.1; ls; fi"
    cases = '[[case]]\nid = "a"\nprompt = "first"\nexpect.exit = 0\n'
    cases += '[[case]]\nid = "b"\nprompt = "second"\nexpect.stdout = "busy.py\\nhook-tests\\n"\n'
    folder = write({**settings(hook), "busy.py": busy, "hook-tests/two.toml": cases})
    ran = hookproof("test", folder, "-k", "two/", "-j", "1", under=sandbox.under)
    assert (ran.returncode, "2 passed" in ran.stdout) == (0, True), ran.stdout + ran.stderr
