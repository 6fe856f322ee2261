"""Generate scenes: cases that lack their expectation. None enters what a SHOULD names or no clause fixes."""

import posixpath
from collections.abc import Callable
from typing import Any

from msgspec import Struct

from hookproof.conform.fuzz.choices import Choices
from hookproof.conform.fuzz.json_texts import document

Scene = dict[str, Any]

_FOLDERS = [
    "x",
    "data",
    "src",
    "data-old",
    "src-old",
    "a.json",
    "a..b",
    ".x",
    "it's $(y)",
    "[*]",
    "汉",
    "a\\b",
]
_STEMS = ["a", "data", "src", "a.b", "..a", "a b", "-n", '"q"', "%41", "é", "e\u0301", "😀"]
_SUFFIXES = [".json"] * 8 + ["", ".JSON", ".jsonl", ".json ", ".json.bak", "json", ".py"]
_TOOLS = ["Write", "Edit"]
_FOLDER = {"kind": "folder"}


def _formatter(choices: Choices) -> Scene:
    scene: Scene = {"event": "PostToolUse", "tool": choices.pick(_TOOLS)}
    if choices.chance(0.3):
        return scene | _formatter_path(choices)
    path = "data/a.json"
    return scene | {"input": {"file_path": f"<root>/{path}"}, "files": {path: document(choices)}}


def _formatter_path(choices: Choices) -> Scene:
    top = choices.pick(["<root>"] * 6 + ["<outside>", "<root>-old"])
    names = ["data"] if not choices.chance(0.3) else []
    names += choices.many(lambda: choices.pick(_FOLDERS), 0.45)
    names.append(choices.pick(_STEMS) + choices.pick(_SUFFIXES))
    path = "/".join([top, *names])
    files: dict[str, Any] = {path: "[1]"}
    at = choices.below(len(names))
    match choices.below(14):
        case 7 | 8:
            link, real = "/".join([top, *names[: at + 1]]), "<root>/real"
            files = {link: {"link": real}, "/".join([real, *names[at + 1 :]]): "[1]"}
        case 9:
            files["twin"] = {"hardlink": path}
        case 10:
            files[path] = {"kind": choices.pick(["absent", "folder", "fifo"])}
        case 11:
            files["/".join([top, *names[:at], "up"])] = _FOLDER
            path = "/".join([top, *names[:at], "up", "..", *names[at:]])
        case 12:
            path = "/".join(names)
    return {"input": {"file_path": path}, "files": files, "cwd": choices.pick(["<root>", "<outside>"])}


class _Tree:
    """Folders, and links between them that never loop. No `src` is a link."""

    def __init__(self, choices: Choices) -> None:
        self.choices = choices
        self.folders = ["<root>", "<root>/src", "<outside>"]
        self.files: dict[str, Any] = {"<root>/src": _FOLDER}
        self.leads_to = {"<root>/src": "<root>/src"}
        choices.many(self._grow, 0.8)

    def _grow(self) -> None:
        parent = self.choices.pick(self.folders)
        path = f"{parent}/{self.choices.pick(_FOLDERS)}"
        kind = self.choices.below(9)
        if kind >= 7:
            self.files[f"{parent}/{self.choices.pick(['.git', '.claude'])}/marker"] = ""
        elif kind == 6:
            self.files[f"{parent}/SPEC.md"] = "# Spec\n"
        elif path in self.leads_to:
            return
        elif kind < 3 or path.endswith("/src"):
            self.files[path], self.leads_to[path] = _FOLDER, path
            self.folders.append(path)
        else:
            self.leads_to[path] = self.choices.pick(self.folders)
            self.files[path] = {"link": self.leads_to[path]}

    def wander(self) -> str:
        """A path to a folder, by way of links and `..`."""
        path = place = self.choices.pick(self.folders)
        for turn in self.choices.many(lambda: self.choices.below(12), 0.6):
            ways = {
                posixpath.basename(entry): target
                for entry, target in self.leads_to.items()
                if posixpath.dirname(entry) == place
            }
            ways |= {"..": posixpath.dirname(place)} if "/" in place else {".": place}
            name = list(ways)[turn % len(ways)]
            path, place = f"{path}/{name}", ways[name]
        return path


def _gate(choices: Choices) -> Scene:
    tree = _Tree(choices)
    path = tree.wander() + "/new" * choices.below(3) + f"/{choices.pick(_STEMS)}.py"
    scene: Scene = {"tool": choices.pick(_TOOLS), "input": {"file_path": path}, "files": tree.files}
    scene["cwd"] = choices.pick(tree.folders)
    if choices.chance(0.5):
        scene["env"] = {"CLAUDE_PROJECT_DIR": choices.pick([False, "", *tree.folders])}
    return scene


class Generator(Struct, frozen=True):
    draw: Callable[[Choices], Scene]
    # The suite's outcome and its clause, by the reference's exit code and whether it changed a file.
    outcomes: dict[tuple[int | None, bool], tuple[str, str]]


GENERATORS = {
    "formatter": Generator(
        _formatter,
        {
            (0, True): ("silent", "outcome.formatted"),
            (0, False): ("silent", "outcome.untouched"),
            (2, False): ("refused", "outcome.refused"),
        },
    ),
    "gate": Generator(
        _gate, {(0, False): ("passed", "outcome.pass"), (2, False): ("blocked", "outcome.block")}
    ),
}
