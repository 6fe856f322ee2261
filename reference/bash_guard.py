#!/usr/bin/env python3
"""Block destructive shell commands, and shell writes that go round the spec-gate.

A Claude Code hook for PreToolUse, matcher `Bash`. It guards against mistakes and is no sandbox.
`Reader` walks the line as a shell would, `Shell` pretends to run each command that it finds,
and `Project` says which paths may be removed or written. Nothing is ever run.
"""

from __future__ import annotations

# This runs before every command, and importing json or re takes longer than all the rest of it.
import _json
import os
import sys
from itertools import takewhile
from types import SimpleNamespace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Marks for what only running the line could tell. They travel through words, variables and pipes.
UNKNOWN, DOWNLOAD = "\1", "\2"
FOUND = "/\1\1"  # ends a path: whatever a search finds below it
PIPE = "\3"  # starts the name of a `<( )` file; its content follows
OPEN, COMMA, CLOSE = "\4", "\5", "\6"  # the alternatives of `{a,b}`, or of a loop's variable
MARK, UNMARK = str.maketrans("{,}", "\4\5\6"), str.maketrans("\4\5\6", "{,}")

ENDS_WORD = " \t\n;&|<>()"
OPERATORS = " &>> <<< <<- ;;& && || |& ;; ;& &> >> >| >& << <& <> "
CLOSERS = {"(": ")", "{": "}", "if": "fi", "while": "done", "until": "done", "for": "done", "select": "done"}

SHELLS = {"sh", "bash", "dash", "zsh", "ksh", "ash", "fish", "csh", "tcsh"}
DOWNLOADERS = {"curl", "wget", "fetch"}
FILTERS = {"tee", "sort", "uniq", "head", "tail", "grep"}
DISKS = ("sd", "hd", "vd", "xvd", "nvme", "mmcblk", "disk", "rdisk", "md", "dm-", "mapper/", "loop")
HARMLESS_DEVICES = ("null", "zero", "full", "random", "urandom", "std", "fd/", "tty", "pts/", "shm/")
# Programs that run the rest of their line, and those of their options that take a value.
WRAPPERS = {
    **dict.fromkeys(("builtin", "busybox", "command", "coproc", "nohup", "setsid", "taskset"), ""),
    "caffeinate": "-t -w",
    "sudo": "-u --user -g --group -h --host -p --prompt -C -D --chdir -R -r -t -T -U",
    "doas": "-u -C",
    "env": "-u --unset -C --chdir -S --split-string",
    "exec": "-a",
    "flock": "-w --timeout -E",
    "ionice": "-c --class -n --classdata",
    "nice": "-n --adjustment",
    "stdbuf": "-i -o -e --input --output --error",
    "time": "-f --format -o --output",
    "timeout": "-s --signal -k --kill-after",
    "watch": "-n --interval",
    "xargs": "-I -i? -n -P -L -d -E -s -a --max-args --max-procs --max-chars --delimiter --arg-file",
}
# Programs that write to their operands, likewise. `-i?` takes a value only when it is joined to it.
WRITERS = {
    **dict.fromkeys(("rm", "rmdir", "unlink", "tee"), ""),
    **dict.fromkeys(("cp", "mv", "ln"), "-t --target-directory -S --suffix"),
    "install": "-t --target-directory -m --mode -o --owner -g --group",
    "rsync": "-e --rsh -f --filter --exclude --include --exclude-from",
    "touch": "-d --date -r --reference -t",
    "truncate": "-s --size -r --reference",
    "shred": "-n --iterations -s --size",
    "sed": "-e --expression -f --file -l -i?",
    "perl": "-e -E -I -M? -m? -F? -x? -d? -i?",
}


class BlockedError(Exception):
    """The line must not run. The message is for the model."""


def within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder + "/")


def entry(path: str) -> str:
    """The path with its links resolved, but for one at the very end."""
    folder, name = os.path.split(path)
    return os.path.normpath(os.path.join(os.path.realpath(folder), name))


def is_assignment(word: str) -> bool:
    name, equals, _ = word.partition("=")
    return bool(equals) and name.removesuffix("+").isidentifier()


def without(words: list[str], *first: str) -> list[str]:
    return words[1:] if words and words[0] in first else words


def one_of(texts: list[str]) -> str:
    return OPEN + COMMA.join(texts) + CLOSE if len(texts) > 1 else "".join(texts)


class Options:
    """Arguments as getopt_long reads them. `valued` names the options that take a value."""

    def __init__(self, arguments: list[str], valued: str = "", mixed: bool = True) -> None:
        self.given: dict[str, str] = {}
        self.operands: list[str] = []
        names, rest = valued.split(), iter(arguments)
        for word in rest:
            if word == "--":
                self.operands += rest
            elif word.startswith("--"):
                name, joined, value = word.partition("=")
                takes_next = not joined and any(known.startswith(name) for known in names)
                self.given[name] = next(rest, "") if takes_next else value
            elif word.startswith("-") and word != "-":
                for index, letter in enumerate(word[1:], 2):
                    name, value = f"-{letter}", word[index:]
                    self.given[name] = value or (next(rest, "") if name in names else "")
                    if name in names or f"{name}?" in names:
                        break
            else:
                self.operands += [word] if mixed else [word, *rest]

    def values(self, names: str) -> list[str]:
        """The value of each of these options that is given, in full or abbreviated."""
        return [value for given, value in self.given.items() if f" {given}" in f" {names}"]


class Project:
    """What may be removed and written. The paths that it is asked about have their links resolved."""

    def __init__(self, cwd: str) -> None:
        self.home = os.path.realpath(os.path.expanduser("~"))
        self.temporary = [os.path.realpath(folder) for folder in ("/tmp", os.getenv("TMPDIR") or "/tmp")]
        self.root = folder = os.path.realpath(os.getenv("CLAUDE_PROJECT_DIR") or cwd)
        while folder not in ("/", self.home):
            if os.path.exists(f"{folder}/.git") or os.path.exists(f"{folder}/.claude"):
                self.root = folder
                break
            folder = os.path.dirname(folder)
        self.gate = f"{self.root}/.claude/hooks/spec_gate.py"

    def check_tree_removal(self, path: str) -> None:
        if within(self.home, path) or within(self.root, path):
            raise BlockedError(f"it removes {path}, and the project or the home folder with it")
        is_temporary = any(path.startswith(folder + "/") for folder in self.temporary)
        if not within(path, self.root) and (within(path, self.home) or not is_temporary):
            raise BlockedError(f"it removes {path} recursively, outside the project and the temporary folder")

    def check_write(self, path: str, whole_tree: bool) -> None:
        if path.startswith("/dev/") and path[5:].startswith(DISKS):
            raise BlockedError(f"it overwrites the device {path}")
        root, worktrees = self.root, f"{self.root}/.claude/worktrees/"
        if path.startswith(worktrees):
            root = worktrees + path[len(worktrees) :].partition("/")[0]
        if not os.path.exists(self.gate) or os.path.isfile(f"{root}/SPEC.md"):
            return
        gated = (f"{root}/src", os.path.realpath(f"{root}/src"), f"{root}/SPEC.md", self.gate)
        if any(within(path, place) for place in gated) or (whole_tree and within(self.gate, path)):
            raise BlockedError(
                f"it changes {path} while the spec-gate is closed. Nothing below src/ may change until "
                "a person has written SPEC.md, so do not create SPEC.md yourself"
            )


class Shell:
    """Judges simple commands, and returns as much of their output as can be known."""

    def __init__(self, cwd: str, effort: int) -> None:
        self.project, self.effort = Project(cwd), effort
        # Replaced, never changed, so that a subshell only has to put the old one back.
        self.variables = {
            "HOME": os.path.expanduser("~"),
            "PWD": cwd,
            "SHELL": "/bin/sh",
            "CLAUDE_PROJECT_DIR": self.project.root,
        }
        self.assign([f"{name}={os.environ[name]}" for name in ("TMPDIR", "USER") if os.getenv(name)])

    def spend(self, effort: int) -> None:
        """A short line can expand without end. This keeps the work in proportion to its length."""
        self.effort -= effort
        if self.effort < 0:
            raise ValueError("the command expands too far to be judged")

    def assign(self, words: list[str]) -> None:
        pairs = [word.split("=", 1) for word in words if is_assignment(word)]
        self.spend(len(self.variables))
        self.variables = self.variables | {n.rstrip("+"): UNKNOWN if "+" in n else v for n, v in pairs}

    def spread(self, word: str) -> list[str]:
        """The first 64 words that a word's alternatives make."""
        done: list[str] = []
        waiting = [word]
        while waiting and len(done) < 64:
            word = waiting.pop()
            self.spend(len(word))
            head, closed, tail = word.partition(CLOSE)
            head, opened, inner = head.rpartition(OPEN)
            if opened and closed:
                choices = inner.split(COMMA) if COMMA in inner else ["{" + inner + "}"]
                waiting += [head + choice + tail for choice in reversed(choices)]
            else:
                done.append(word.translate(UNMARK))
        return done

    def locate(self, word: str) -> str:
        is_unknown = word.startswith((UNKNOWN, DOWNLOAD, PIPE))
        path = UNKNOWN if is_unknown else os.path.join(self.variables["PWD"], word)
        return path if word and path.startswith("/") and len(path) < 4096 else UNKNOWN

    def paths(self, word: str, follow: bool = True) -> list[str]:
        """The real paths that a word names. `follow` says whether a link at the very end counts."""
        if (path := self.locate(word)) == UNKNOWN:
            return []
        found = [path]
        if {"*", "?", "["} & set(word) and word.count("*") < 4:  # more could walk the whole disk
            import glob

            found += glob.glob(os.path.join(glob.escape(self.variables["PWD"]), word))
        return [os.path.realpath(path) if follow else entry(path) for path in found]

    def write(self, words: list[str], removes: bool = False) -> None:
        for word in words:
            for path in self.paths(word, follow=not removes):
                self.project.check_write(path, removes)

    def subshell(self, script: str, stdin: str, arguments: list[str] | None = None) -> str:
        outer = self.variables
        if arguments is not None:
            numbered = {str(number): word for number, word in enumerate(arguments)}
            self.variables = outer | numbered | {"@": one_of(arguments[1:]) or UNKNOWN}
        output = Reader(script, self).block("", stdin)
        self.variables = outer
        return output

    def run(self, words: list[str], stdin: str) -> str:
        self.spend(len(stdin) + sum(map(len, words)))
        if not words:
            return ""
        folder, name = os.path.split(words[0])
        name = (name if folder.endswith("bin") else words[0]).replace("gsed", "sed")
        arguments = words[1:]
        is_interpreter = name.rstrip("0123456789.") in ("python", "perl", "ruby", "node")
        if name == DOWNLOAD or (is_interpreter and DOWNLOAD in stdin and arguments[:1] in ([], ["-"])):
            raise BlockedError("it runs a download unread. Save the script to a file and read it first")
        if name.partition(".")[0] in ("mkfs", "mke2fs", "mkdosfs", "mkswap"):
            if any(self.locate(word).startswith(("/dev/", UNKNOWN)) for word in arguments if word[:1] != "-"):
                raise BlockedError(f"{name} erases what the device holds")
        elif name in WRAPPERS:
            return self.wrapper(name, Options(arguments, WRAPPERS[name], mixed=False), stdin)
        elif name in ("uv", "poetry", "pipenv", "bundle") and arguments[:1] in (["run"], ["exec"]):
            return self.run(Options(arguments[1:], mixed=False).operands, stdin)
        elif name in WRITERS:
            self.writer(name, Options(arguments, WRITERS[name], mixed=name != "perl"))
        elif name in SHELLS or name in ("su", "source", ".", "eval", "trap"):
            return self.interpreter(name, arguments, stdin)
        elif name in ("git", "find", "dd"):
            return str(getattr(self, name)(arguments, stdin))
        elif self.builtin(name, arguments, stdin):
            return ""
        return self.output(name, arguments, stdin)

    def builtin(self, name: str, arguments: list[str], stdin: str) -> bool:
        """Follow a command that changes the shell's own state, and say whether this is one."""
        operands, variables = Options(arguments).operands, self.variables
        if name in ("export", "declare", "local", "readonly", "typeset"):
            self.assign(operands)
        elif name == "read":
            self.assign([f"{variable}={one_of(stdin.splitlines())}" for variable in operands[-1:]])
        elif name in ("cd", "pushd", "popd"):
            here, stack = variables["PWD"], variables.get("DIRSTACK", UNKNOWN)
            target = operands[0] if operands else variables["HOME"] if name == "cd" else UNKNOWN
            if name == "popd":
                target, _, stack = stack.partition("\n")
            elif name == "pushd":
                stack = f"{here}\n{stack}"[:65536]
            target = self.locate(variables.get("OLDPWD", UNKNOWN) if target == "-" else target)
            self.assign([f"PWD={os.path.normpath(target)}", f"OLDPWD={here}", f"DIRSTACK={stack}"])
        else:
            return False
        return True

    def output(self, name: str, arguments: list[str], stdin: str) -> str:
        options = Options(arguments)
        operands = options.operands
        if name in DOWNLOADERS or DOWNLOAD in stdin or PIPE + DOWNLOAD in operands:
            return DOWNLOAD
        if name == "echo":
            return " ".join(Options(arguments, mixed=False).operands).replace("\\n", "\n")
        if name == "printf" and operands:
            layout = operands[0].replace("\\n", "\n").replace("\\0", "\n")
            self.spend(len(layout) * len(operands))
            return "".join(layout.replace("%s", value, 1) for value in operands[1:] or [""])
        if name == "pwd":
            return self.variables["PWD"]
        if name in ("realpath", "dirname") and operands:
            path = self.locate(operands[0])
            return path if name == "realpath" else os.path.dirname(path.rstrip("/")) or UNKNOWN
        if name in ("which", "ls"):
            listed = [
                word for word in operands if "-d" in options.given or not os.path.isdir(self.locate(word))
            ]
            return "\n".join(listed) or f"./{UNKNOWN}"
        if name in ("grep", "rg") and options.values("-l --files-with-matches"):
            return "\n".join(word + FOUND for word in operands[1:])
        return stdin if name in FILTERS or (name == "cat" and not operands) else UNKNOWN

    def wrapper(self, name: str, options: Options, stdin: str) -> str:
        if name == "xargs":
            return self.xargs(options, stdin)
        words = options.operands[1:] if name in ("timeout", "flock", "taskset") else options.operands
        if name == "command" and options.values("-v -V"):
            return "\n".join(words)
        if name == "watch" or words[:1] == ["-c"]:
            return self.subshell(" ".join(words).removeprefix("-c"), stdin)
        outer = self.variables
        if name == "env":
            words = " ".join(options.values("-S --split-string")).split() + without(words, "-")
        for folder in options.values({"env": "-C --chdir", "sudo": "-D --chdir"}.get(name, "")):
            self.run(["cd", folder], "")
        start = len(list(takewhile(is_assignment, words)))
        self.assign(words[:start])
        opens_shell = name in ("sudo", "doas") and options.values("-s --shell -i --login")
        output = self.run(words[start:] or (["sh"] if opens_shell else []), stdin)
        if name not in ("builtin", "command", "time"):
            self.variables = outer
        return output

    def interpreter(self, name: str, arguments: list[str], stdin: str) -> str:
        if name == "eval":
            return Reader(" ".join(arguments), self).block("", stdin)
        if name in ("su", "trap"):
            scripts = Options(arguments, "-c --command").values("-c --command") if name == "su" else arguments
            return self.subshell(scripts[0] if scripts else stdin, UNKNOWN)
        arguments = ["-" + word[1:] if word.startswith("+") else word for word in arguments]
        options = Options(arguments, "-o -O --rcfile --init-file", mixed=False)
        first, *rest = options.operands or ["-"]
        if options.values("-n --help --version"):
            return UNKNOWN
        if "-c" in options.given or first.startswith(PIPE):
            return self.subshell(first.removeprefix(PIPE), stdin, rest)
        if "-s" in options.given or first in ("-", "/dev/stdin", "/dev/fd/0"):
            return self.subshell(stdin, UNKNOWN)
        return UNKNOWN

    def writer(self, name: str, options: Options) -> None:
        files = [word for word in options.operands if word]
        if options.values("--help --version"):
            return
        if name in ("sed", "perl"):
            if options.values("-i --in-place -I" if name == "sed" else "-i"):
                has_script = options.values("-e --expression -f --file" if name == "sed" else "-e -E")
                self.write(files if has_script else files[1:])
        elif name in ("cp", "mv", "ln", "install", "rsync"):
            self.copy(name, options, files)
        else:
            for word in files if name == "rm" else []:
                if options.values("-r -R --recursive") or word.endswith(FOUND):
                    for path in self.paths(word, follow=False):
                        self.project.check_tree_removal(path)
            self.write(files, removes=name in ("rm", "unlink"))

    def copy(self, name: str, options: Options, files: list[str]) -> None:
        if name == "rsync" and options.values("-n --dry-run"):
            return
        targets = [] if name == "rsync" else options.values("-t --target-directory")
        target = targets[0] if targets else files.pop() if len(files) > 1 else "." if name == "ln" else ""
        self.write([target])
        folder = self.locate(target)
        if os.path.isdir(folder) and not options.values("-T --no-target-directory"):
            for path in (path for word in files for path in self.paths(word, follow=False)):
                self.project.check_write(os.path.realpath(f"{folder}/{os.path.basename(path)}"), False)
        if name == "mv":
            self.write(files, removes=True)

    def dd(self, arguments: list[str], stdin: str) -> str:
        targets = [word[3:] for word in arguments if word.startswith("of=")]
        for path in (path for word in targets for path in self.paths(word)):
            if path.startswith("/dev/") and not path[5:].startswith(HARMLESS_DEVICES):
                raise BlockedError(f"dd overwrites the device {path}")
        self.write(targets)
        return stdin

    def git(self, arguments: list[str], stdin: str) -> str:
        overall = Options(arguments, "-C -c --git-dir --work-tree --namespace --config-env", mixed=False)
        action, *rest = overall.operands or [""]
        options = Options(rest, "-e --exclude -o --push-option --repo")
        if options.values("-h -n --dry-run") or "--help" in (*options.given, *overall.given):
            return UNKNOWN
        has_plus = any(word.startswith("+") for word in options.operands)
        if action == "push" and (has_plus or {"-f", "--force"} & options.given.keys()):
            raise BlockedError("a forced push can destroy other people's commits. --force-with-lease is safe")
        if action == "reset" and options.values("--hard"):
            raise BlockedError("git reset --hard destroys uncommitted work. git stash keeps it")
        if action == "clean" and options.values("-f --force"):
            raise BlockedError("git clean -f destroys untracked files. git clean -n lists them")
        if action == "submodule" and "foreach" in rest:
            self.subshell(" ".join(Options(rest[rest.index("foreach") + 1 :], mixed=False).operands), UNKNOWN)
        if action in ("rm", "mv") and not options.values("--cached") and "-C" not in overall.given:
            self.run([action, *options.operands], stdin)
        if action == "ls-files":
            return "\n".join(options.operands)
        is_here = within(self.variables["PWD"], self.project.root) and not overall.given
        return self.project.root if is_here and "--show-toplevel" in rest else UNKNOWN

    def find(self, arguments: list[str], stdin: str) -> str:
        words = without(arguments, "-H", "-L", "-P")
        starts = list(takewhile(lambda word: not word.startswith(("-", "(", "!")), words))
        found = [start + FOUND for start in starts or ["."]]
        rest = iter(words)
        for word in rest:
            if word == "-delete":
                self.run(["rm", *found], stdin)
            elif word in ("-exec", "-execdir", "-ok", "-okdir"):
                command = list(takewhile(lambda part: part not in (";", "+"), rest))
                for path in found:
                    self.run([part.replace("{}", path) for part in command], stdin)
        return "\n".join(found)

    def xargs(self, options: Options, stdin: str) -> str:
        words, holes = options.operands or ["echo"], options.values("-I -i --replace")
        items = stdin.splitlines() if holes or options.values("-0 --null -d --delimiter") else stdin.split()
        if not holes:
            return self.run(words + items, UNKNOWN)
        hole = holes[0] or "{}"
        return "\n".join(self.run([word.replace(hole, item) for word in words], UNKNOWN) for item in items)


class Reader:
    """Reads shell syntax in one pass, and hands each command to the shell with its words expanded."""

    def __init__(self, text: str, shell: Shell) -> None:
        shell.spend(len(text) + 100)
        self.text, self.shell, self.at = text, shell, 0
        self.after_documents = 0  # where the next line starts, if this one has here-documents
        self.stdin = UNKNOWN

    def take(self, *choices: str) -> str:
        for choice in choices:
            if self.text.startswith(choice, self.at):
                self.at += len(choice)
                return choice
        return ""

    def until(self, stops: str) -> str:
        text, start, at = self.text, self.at, self.at
        while at < len(text) and text[at] not in stops:
            at += 1
        self.at = at
        return text[start:at]

    def peek(self) -> str:
        """The next operator, or the next word up to its first special character; nothing at the end."""
        while self.take(" ", "\t", "\\\n"):
            pass
        if self.take("#"):
            self.until("\n")
        ahead = self.text[self.at : self.at + 10]
        if ahead.startswith(("<(", ">(")):
            return "$"
        for operator in (ahead[:3], ahead[:2]):
            if " " not in operator and f" {operator} " in OPERATORS:
                return operator
        length = next((index for index, char in enumerate(ahead) if char in ENDS_WORD), len(ahead))
        return ahead[: length or 1]

    def skip(self, token: str) -> None:
        self.at = max(self.at + len(token), self.after_documents if token == "\n" else 0)

    def block(self, closer: str, stdin: str) -> str:
        """Commands up to `closer`. Returns their output."""
        shell, outputs, joint, piped = self.shell, [], "", stdin
        at_start = shell.variables
        while (token := self.peek()) and token != closer:
            if closer == "esac" and token in ("in", ";;", ";&", ";;&"):
                self.patterns()
                shell.variables = at_start
            elif token in ("then", "do", "else", "elif", "!", ")", "\n", "&", "&&", "||") or token[0] in ";|":
                self.skip(token)
                shell.variables = at_start if token in ("else", "elif") else shell.variables
                joint = joint if token == "\n" else token
            else:
                before = shell.variables
                output = self.command(piped if joint in ("|", "|&") else stdin)
                is_piped = self.peek() in ("|", "|&")
                # Parts of a pipeline are subshells. What follows `||` is taken to be the rare path.
                if is_piped or joint in ("|", "|&", "||") or self.peek() == "&":
                    shell.variables = before
                piped, joint = output, ""
                outputs += [] if is_piped or not output else [output]
        self.skip(token)
        return "\n".join(outputs)

    def patterns(self) -> None:
        while (token := self.peek()) not in ("", "esac"):
            self.skip(token) if token[0] in ENDS_WORD else self.word()
            if token == ")":
                return

    def compound(self, stdin: str) -> str:
        """The compound command that starts here, if one does, without its redirections."""
        token, shell, outer = self.peek(), self.shell, self.shell.variables
        if self.arithmetic("(("):
            return ""
        if token == "[[":
            while (token := self.peek()) not in ("", "]]"):
                self.skip(token) if token[0] in ENDS_WORD else self.word()
            self.skip(token)
        elif token == "case":
            self.skip(token)
            self.peek()
            self.word()
            return self.block("esac", stdin)
        elif token in CLOSERS:
            self.skip(token)
            if token in ("for", "select") and self.peek() != "(":
                name, *values = self.words()[0] or [""]
                shell.assign([f"{name}={one_of(values[1:]) or UNKNOWN}"])
            output = self.block(CLOSERS[token], stdin)
            shell.variables = outer if token == "(" else shell.variables
            return output
        return ""

    def command(self, stdin: str) -> str:
        shell, outer, self.stdin = self.shell, self.shell.variables, stdin
        if self.text.startswith(("time {", "time for ", "time while "), self.at):
            self.skip("time ")
        start = self.at
        output = self.compound(stdin)
        if self.at > start:
            inner, shell.variables = shell.variables, outer  # its redirections were opened first
            self.words(most=0)
            shell.variables = inner
            return output
        assignments = []
        while self.peek() and is_assignment(self.text[self.at : self.at + 64]):
            assignments.append(self.word())
        first = self.peek()
        words, redirected = self.words(most=2 if first == "function" else sys.maxsize)
        if first == "function" or (words and self.peek() == "("):
            return self.definition()
        if first.startswith("$") and words and not words[0].startswith("/"):
            words[:1] = words[0].split()  # a whole command that was kept in a variable
        shell.assign(assignments)
        output = shell.run(words, stdin if redirected is None else redirected)
        if words and assignments:
            shell.variables = outer
        return output

    def definition(self) -> str:
        """A function's body is judged where it stands, but its `cd` has not happened yet."""
        outer = self.shell.variables
        while (token := self.peek()) == "\n" or self.take("()"):
            self.skip(token.strip("("))
        self.compound(UNKNOWN)
        self.shell.variables = outer
        return ""

    def words(self, most: int = sys.maxsize) -> tuple[list[str], str | None]:
        """The words of a simple command, and its input if that is redirected."""
        words: list[str] = []
        stdin = None
        while token := self.peek():
            if token[0] in "<>" or token.startswith("&>"):
                self.skip(token)
                stdin = self.redirect(token) or stdin
            elif token.isdigit() and self.text.startswith(("<", ">"), self.at + len(token)):
                self.skip(token)
            elif token[0] in ENDS_WORD or len(words) == most:
                break
            else:
                words += self.shell.spread(self.word())
                self.stdin = DOWNLOAD if words[0] in DOWNLOADERS else self.stdin  # for a later `>(sh)`
        return words, stdin

    def redirect(self, operator: str) -> str | None:
        self.peek()
        start, word = self.at, self.word()
        if operator in ("<<", "<<-"):
            written = self.text[start : self.at]
            body = self.document("".join(char for char in written if char not in "'\"\\"), operator == "<<-")
            return body if set(written) & set("'\"\\") else Reader(body, self.shell).quoted("")
        if operator in ("<", "<<<"):
            return word.removeprefix(PIPE) if operator == "<<<" or word.startswith(PIPE) else UNKNOWN
        if not (operator.endswith("&") and (word.isdigit() or word == "-")):
            self.shell.write(self.shell.spread(word))
        return None

    def document(self, delimiter: str, strip_tabs: bool) -> str:
        """Read ahead to a here-document's body, which `skip` will then jump over."""
        text, lines = self.text, []
        at = (
            self.after_documents
            if self.after_documents > self.at
            else text.find("\n", self.at) + 1 or len(text)
        )
        while at < len(text):
            end = text.find("\n", at) + 1 or len(text)
            line, at = text[at:end].lstrip("\t" * strip_tabs), end
            if line.removesuffix("\n") == delimiter:
                break
            lines.append(line)
        self.after_documents = at
        return "".join(lines) or "\n"

    def word(self, stops: str = ENDS_WORD) -> str:
        parts = [self.tilde()]
        if opener := self.take("<(", ">("):
            parts = [PIPE + self.substitute(self.stdin if opener == ">(" else UNKNOWN)]
        while True:
            plain = self.until(stops + "\\'\"$`=")
            parts.append(plain.translate(MARK))
            if self.take("=(") or (plain.endswith(("!", "@", "*", "+", "?")) and self.take("(")):
                parts.append("=" * (self.text[self.at - 2] == "=") + self.nested())  # an array or a pattern
            elif self.take("="):
                parts.append("=" + self.tilde())
            elif self.take("\\"):
                parts.append(self.text[self.at : self.at + 1].strip("\n"))
                self.at += 1
            elif self.take("'"):
                parts.append(self.until("'"))
                self.take("'")
            elif self.take("$'"):
                parts.append(self.escaped("'").encode(errors="replace").decode("unicode_escape", "replace"))
            elif self.take('"', '$"'):
                parts.append(self.quoted('"'))
            elif self.text.startswith(("$", "`"), self.at):
                parts.append(one_of(self.expansion().split("\n")))
            else:
                return "".join(parts)

    def tilde(self) -> str:
        if not self.take("~"):
            return ""
        user = self.until(ENDS_WORD + "/\\'\"$`=,}")
        variable = {"": "HOME", "+": "PWD", "-": "OLDPWD"}.get(user)
        return self.shell.variables.get(variable, UNKNOWN) if variable else os.path.expanduser(f"~{user}")

    def quoted(self, closer: str) -> str:
        parts = [self.until(closer + "\\$`")]
        while self.at < len(self.text) and not self.take(closer):
            escape = self.take("\\\\", "\\$", "\\`", "\\\n", "\\" + closer)
            parts.append(escape[-1].strip("\n") if escape else self.take("\\") or self.expansion())
            parts.append(self.until(closer + "\\$`"))
        return "".join(parts)

    def escaped(self, closer: str) -> str:
        """The text up to a `closer` that has no backslash before it."""
        parts = [self.until(closer + "\\")]
        while escape := self.take("\\\\", "\\" + closer, "\\"):
            parts += [escape, self.until(closer + "\\")]
        self.take(closer)
        return "".join(parts)

    def arithmetic(self, opener: str) -> bool:
        """Pass over `(( ))`. Where the brackets do not close together, they are two subshells."""
        start = self.at
        if self.take(opener) and self.nested() and self.take(")"):
            return True
        self.shell.spend(self.at - start)
        self.at = start
        return False

    def nested(self) -> str:
        """Pass over text in brackets that is not commands, although it can hold substitutions."""
        depth = 1
        while depth and (token := self.peek()):
            depth += {"(": 1, ")": -1}.get(token, 0)
            self.skip(token) if token[0] in ENDS_WORD else self.word()
        return UNKNOWN

    def substitute(self, stdin: str) -> str:
        outer = self.shell.variables
        output = self.block(")", stdin)
        self.shell.variables = outer
        return output.rstrip("\n") or UNKNOWN

    def expansion(self) -> str:
        """The value of what starts at a `$` or a backquote."""
        if self.take("`"):
            parts = self.escaped("`").split("\\\\")
            script = "\\".join(part.replace("\\`", "`").replace("\\$", "$") for part in parts)
            return self.shell.subshell(script, UNKNOWN).rstrip("\n") or UNKNOWN
        if self.arithmetic("$(("):
            return UNKNOWN
        if self.take("$("):
            return self.substitute(self.stdin)
        is_braced, start = self.take("${", "$") == "${", self.at
        while self.text[self.at : self.at + 1].isalnum() or self.text.startswith("_", self.at):
            self.at += 1
        name = self.text[start : self.at] or self.take(*"@*#?$!-")
        value = self.shell.variables.get(name, UNKNOWN) if name else "$"
        if is_braced and self.take("%/*}"):
            value = os.path.dirname(value) or UNKNOWN
        elif is_braced and not self.take("}", "%/}"):
            operator, default = self.take(":-", "-", ":=", "=", ":?", "?"), self.word("}")
            self.take("}")
            uses_default = value == UNKNOWN and "?" not in operator and default
            value = UNKNOWN if not operator else default if uses_default else value
        self.shell.spend(len(value))
        return value


def read_json(text: str) -> Any:
    """json.loads(), by the scanner behind it. That is private, so json itself has the last word."""
    hooks = dict.fromkeys(("object_hook", "object_pairs_hook", "array_hook"))
    options = SimpleNamespace(strict=True, parse_int=float, parse_float=float, parse_constant=float, **hooks)
    try:
        return _json.make_scanner(options)(text, 0)[0]  # type: ignore[arg-type]
    except Exception:
        import json

        return json.loads(text)


def judge(data: bytes) -> None:
    """Raises BlockedError, or another exception if the event cannot be judged."""
    try:
        event = read_json(data.decode(errors="replace"))
        tool, name, command = event["tool_name"], event["hook_event_name"], event["tool_input"].get("command")
    except Exception:
        raise ValueError("stdin holds no tool event") from None
    if (name, tool) != ("PreToolUse", "Bash") or not isinstance(command, str):
        raise ValueError("not a Bash command that is about to run")
    cwd = event.get("cwd")
    shell = Shell(
        cwd if isinstance(cwd, str) and os.path.isabs(cwd) else os.getcwd(), 2_000_000 + 40 * len(command)
    )
    Reader(command.replace("\0", "").encode(errors="replace").decode(), shell).block("", UNKNOWN)


def main() -> int:
    try:
        judge(sys.stdin.buffer.read())
    except BlockedError as error:
        reason = "".join(char if char.isprintable() else "*" for char in str(error).replace(FOUND, "/*"))
        print(f"[guard] Blocked: {reason}. If it is needed, stop and ask the user.", file=sys.stderr)
        return 2
    except Exception as error:  # a fault of the guard must not stop the work
        print("[guard] skip:", *str(error).split(), file=sys.stderr)
    return 0


if __name__ == "__main__":
    sys.exit(main())
