"""The rows of the speed table. Each group makes its inputs in the folder that it is given."""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from recording import Recording
from timing import Command, Row

from hookproof.claude.protocol.payloads import build_payload
from hookproof.cli.choices import default_workers
from hookproof.util.paths import REFERENCE

REPOSITORY = Path(__file__).resolve().parents[1]
BARE = Command([sys.executable, "-c", "pass"])
FLOOR = Command(["/bin/sh", "-c", "python3 -IS -c 'import json, os'"])
LOOP = "its launches from a bare loop"
SET_38 = ["conform", "--set", "38", "--mode", "normal"]
BOTH_SUITES = ["conform", "--suite", "formatter", "--suite", "gate"]
ONE_CELL = [*BOTH_SUITES, "--shell", "dash", "--mode", "normal"]
WITHOUT_NAMESPACES = [
    *("unshare", "-Ur", "sh", "-c", 'echo 0 > /proc/sys/user/max_user_namespaces; exec "$@"', "-"),
    *("setpriv", "--bounding-set=-all", "--inh-caps=-all"),
]
MENU = '{"title":"周末菜单","servings":2,"items":["米饭","番茄"],"enabled":true}\n'


def hookproof(*arguments: str | Path, exits: int = 0) -> Command:
    return Command(["hookproof", *arguments], exits=exits)


def write(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def formatter_with(path: Path, old: str, new: str) -> Path:
    source = (REFERENCE / "format_json.py").read_text(encoding="utf-8")
    assert old in source
    return write(path, source.replace(old, new, 1))


def ordinary_formatter(folder: Path) -> Path:
    """The reference with the imports that most people would reach for."""
    return formatter_with(folder / "format_json.py", "import json\n", "import json, pathlib, secrets\n")


def bare_loop(arguments: list[str], folder: Path, workers: int, project: Path | None = None) -> Command:
    recording = Recording(arguments, folder / "recording.json")
    if project:
        recording.restore(project)
    return recording.as_loop(workers)


def conform(folder: Path) -> Iterator[Row]:
    yield Row("`--version`", hookproof("--version"), "a bare Python start", BARE, "3")
    plain = Recording([*SET_38, str(ordinary_formatter(folder))], folder / "plain.json").as_unittest()
    yield Row("`conform --set 38 --mode normal`", hookproof(*SET_38), "a serial unittest loop", plain, "0.5")
    loop = bare_loop(BOTH_SUITES, folder, default_workers())
    yield Row("formatter and gate, both modes", hookproof(*BOTH_SUITES), LOOP, loop, "1.15")
    wrong = formatter_with(folder / "wrong/format_json.py", "indent=2", "indent=2, sort_keys=True")
    right = hookproof(*SET_38)
    yield Row(
        "`-x` on a formatter that sorts keys",
        hookproof("conform", wrong, "-x", exits=1),
        "set 38",
        right,
        "1 s",
    )
    small, large = (
        hookproof(
            "conform",
            "--suite",
            "formatter",
            "--mode",
            "normal",
            "-k",
            "many/",
            "--cases",
            documents(folder, size),
        )
        for size in (200, 2000)
    )
    yield Row("2,000 cases", large, "200 cases", small, "10")


def documents(folder: Path, size: int) -> Path:
    cases = (
        f'[[case]]\nid = "many/{n}"\nfiles."data/a.json" = "[{n}]"\n'
        f'expect.files."data/a.json" = "[\\n  {n}\\n]\\n"\n'
        for n in range(size)
    )
    defaults = '[defaults]\nevent = "PostToolUse"\ntool = "Write"\ninput.file_path = "<root>/data/a.json"\n'
    return write(folder / f"many-{size}.toml", defaults + "".join(cases))


def verify(folder: Path) -> Iterator[Row]:
    bundles = {"set 38, one cell": SET_38, "both suites, four cells": [*BOTH_SUITES, "--shell", "dash,bash"]}
    for name, arguments in bundles.items():
        make = hookproof(*arguments, "--evidence", folder / "e.zip")
        make.seconds()
        check = "python3 -m zipfile -e e.zip bag && cd bag && sha256sum --quiet -c manifest-sha256.txt"
        hashes = Command(["/bin/sh", "-c", check], cwd=folder)
        yield Row(f"`verify`: {name}", hookproof("verify", folder / "e.zip"), "unzip and sha256sum", hashes)
    yield Row(
        "set 38 with `--evidence`",
        hookproof(*SET_38, "--evidence", folder / "e.zip"),
        "without",
        hookproof(*SET_38),
    )


def containers(folder: Path) -> Iterator[Row]:
    sizes = {
        "one case": [*ONE_CELL, "-k", "formatter/hard-link"],
        "set 38": [*SET_38, "--shell", "dash"],
        "formatter and gate": ONE_CELL,
    }
    for name, arguments in sizes.items():
        contained = hookproof(*arguments, "--containers")
        yield Row(
            f"{name} in a warm container", contained, "on this machine", hookproof(*arguments), "+1.5 s"
        )


def routes(folder: Path) -> Iterator[Row]:
    suites = [REPOSITORY / "conformance/hookproof/suites", "-q", "--hookproof-mode", "normal"]
    for name, ours, theirs in (
        ("set 38", ["--hookproof-set", "38"], SET_38),
        ("formatter and gate", ["--hookproof-suite", "formatter", "--hookproof-suite", "gate"], ONE_CELL),
    ):
        for runner in (["pytest"], ["pytest", "-n", "auto"]):
            through = Command([*runner, *suites, *ours], cwd=REPOSITORY)
            yield Row(f"`{' '.join(runner)}`: {name}", through, "the command", hookproof(*theirs))
    cell = "py{}{}-dash-normal".format(*sys.version_info)
    command = hookproof(
        "conform", "--suite", "formatter", "--containers", "--shell", "dash", "--mode", "normal"
    )
    tox = Command(["tox", "-e", cell, "--", "-k", "formatter/"], cwd=REPOSITORY)
    yield Row(f"`tox -e {cell}`: formatter", tox, "the command", command)


def host(folder: Path) -> Iterator[Row]:
    protocol = ["conform", "--suite", "protocol", "--mode", "normal"]
    for name, chosen in (("the payload cases", ["-k", "protocol/payload/"]), ("the protocol suite", [])):
        real = hookproof(*protocol, *chosen, "--claude", "bundled")
        yield Row(f"{name} on the simulator", hookproof(*protocol, *chosen), "on the real CLI", real, "0.1")


def guarded_project(root: Path, guards: int = 1, files: int = 0) -> Path:
    handlers = []
    for number in range(guards):
        script = f"""import json, sys
if "publish-{number}" in json.load(sys.stdin)["tool_input"]["command"]:
    print("Releases come from CI.", file=sys.stderr)
    sys.exit(2)
"""
        write(root / f".claude/hooks/guard_{number}.py", script)
        handlers.append(
            {"type": "command", "command": f'python3 "$CLAUDE_PROJECT_DIR/.claude/hooks/guard_{number}.py"'}
        )
    write(
        root / ".claude/settings.json",
        json.dumps({"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": handlers}]}}),
    )
    for number in range(files):
        write(
            root / f"{('src', 'node_modules')[number % 2]}/package_{number // 100}/{number}.js",
            "export {};\n",
        )
    return root


def projects(folder: Path) -> Iterator[Row]:
    small, tenfold = guarded_project(folder / "small", 2), guarded_project(folder / "tenfold", 20)
    event = ["--tool", "Bash", "--input", '{"command": "ls"}']
    for size, root in ((2, small), (20, tenfold)):
        yield Row(
            f"`check`, {size} hooks",
            hookproof("check", root),
            "a bare Python start",
            BARE,
            "6, or 120 ms" * (size == 2),
        )
        yield Row(f"`fire`, {size} hooks", hookproof("fire", root, *event), "a bare Python start", BARE)
        loop = bare_loop(["test", str(root)], folder, default_workers(), root)
        yield Row(f"`test`, {size} hooks", hookproof("test", root), LOOP, loop, "1.25")
    large = guarded_project(folder / "large", 2, files=100_000)
    for command in ("check", "test"):
        yield Row(
            f"`{command}`, 100,000 files",
            hookproof(command, large),
            "3 files",
            hookproof(command, small),
            "2",
        )
    for size in (100, 1000):
        root = guarded_project(folder / f"cases-{size}")
        cases = (
            f'[[case]]\nid = "{n}"\ntool = "Bash"\ninput.command = "echo {n}"\nexpect = "none"\n'
            for n in range(size)
        )
        write(root / "hook-tests/own.toml", "".join(cases))
        arguments = ["test", str(root), "-k", "own/"]
        serial = bare_loop(arguments, folder, 1, root)
        yield Row(
            f"`test`, {size:,} cases", hookproof(*arguments), "a serial `subprocess.run` loop", serial, "0.5"
        )


def sandbox(folder: Path) -> Iterator[Row]:
    unconfined = hookproof(*SET_38, "--no-sandbox")
    small, large = (repository(folder / f"files-{files}", files) for files in (3, 20_000))
    for name, under in (("namespaces", []), ("Landlock", WITHOUT_NAMESPACES)):
        yield Row(
            f"set 38, {name}", Command([*under, "hookproof", *SET_38]), "`--no-sandbox`", unconfined, "1.1"
        )
        few, many = (
            Command([*under, "hookproof", "fire", root, "--event", "Stop"]) for root in (small, large)
        )
        yield Row(f"`fire`, 20,000 files, {name}", many, "3 files", few, "" if under else "3")


def repository(root: Path, files: int) -> Path:
    """With a hook that looks at every file."""
    handler = {"type": "command", "command": "git status --short"}
    write(root / ".claude/settings.json", json.dumps({"hooks": {"Stop": [{"hooks": [handler]}]}}))
    for number in range(files):
        write(root / f"src/{number // 100}/{number}.py", f"NUMBER = {number}\n")
    for words in (
        "init -q",
        "add .",
        "-c user.name=a -c user.email=a@example.invalid commit -qm first",
        "gc -q",
    ):
        subprocess.run(["git", "-c", "gc.auto=0", *words.split()], cwd=root, check=True)
    return root


def installed(root: Path, name: str, event: str, *command: str, **step: object) -> Command:
    """The hook as `hookproof add` starts it, given one event."""
    root.mkdir(exist_ok=True)
    subprocess.run(["hookproof", "add", name, root, *command], check=True, capture_output=True)
    handler = json.loads((root / ".claude/settings.json").read_text())["hooks"][event][0]["hooks"][0]
    payload = json.dumps(build_payload(event, cwd=str(root), home=str(root.parent), **step)).encode()
    return Command(["/bin/sh", "-c", handler["command"]], payload, root, {"CLAUDE_PROJECT_DIR": str(root)})


def hooks(folder: Path) -> Iterator[Row]:
    for scale, note in ((1, ""), (10, ", ten times the input")):
        for name, command in hook_commands(folder, scale):
            target = "1.3" * (scale == 1 and name != "stop-gate")
            yield Row(f"{name}{note}", command, "the floor", FLOOR, target)
    ours = dict(hook_commands(folder, 1))["formatter"]
    ordinary_formatter(folder / "formatter/.claude/hooks")
    ours.argv = ["/bin/sh", "-c", "python3 .claude/hooks/format_json.py"]
    yield Row("an ordinary formatter", ours, "the floor", FLOOR)


def hook_commands(folder: Path, scale: int) -> Iterator[tuple[str, Command]]:
    menu, text = folder / "formatter/data/menu.json", MENU if scale == 1 else f"[{','.join([MENU] * scale)}]"
    formatter = installed(
        folder / "formatter",
        "formatter",
        "PostToolUse",
        tool="Write",
        tool_input={"file_path": str(menu), "content": text},
    )
    formatter.before = lambda: write(menu, text)
    yield "formatter", formatter
    edit = {
        "tool": "Write",
        "tool_input": {"file_path": str(folder / "gate/notes.md"), "content": "A line.\n" * 50 * scale},
    }
    yield "gate", installed(folder / "gate", "gate", "PreToolUse", **edit)
    bash = {
        "tool": "Bash",
        "tool_input": {"command": " && ".join(["git status --short | head -n 20"] * scale)},
    }
    yield "guard", installed(folder / "guard", "guard", "PreToolUse", **bash)
    yield "audit", installed(folder / "audit", "audit", "PostToolUse", **bash)
    message = "Not there yet. " * 20 * scale
    yield "stop-gate", installed(folder / "stop-gate", "stop-gate", "Stop", "--", "true", message=message)
    write(
        folder / "stop-loop/.claude/ralph-loop.local.md",
        "---\niteration: 1\nmax_iterations: 0\ncompletion_promise: DONE\n---\nGo on.\n",
    )
    yield "stop-loop", installed(folder / "stop-loop", "stop-loop", "Stop", message=message)
    for number in range(2 * scale):
        rule = f"---\nname: rule-{number}\nevent: bash\npattern: deploy\\s+--to=zone{number}\n---\nAsk.\n"
        write(folder / f"rules/.claude/hookify.rule-{number}.local.md", rule)
    yield f"rules ({2 * scale} of them)", installed(folder / "rules", "rules", "PreToolUse", **bash)


GROUPS = {
    group.__name__: group for group in (conform, sandbox, verify, containers, routes, host, projects, hooks)
}
