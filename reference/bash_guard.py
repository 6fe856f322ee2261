#!/usr/bin/env python3
"""Block destructive shell commands, and ask before one discards work that git cannot bring back.

A Claude Code hook for PreToolUse, matcher `Bash`. It guards against mistakes and is no sandbox.
`Reader` walks the line as a shell would, `Judge` pretends to run each command that it finds,
`Project` says which paths may be removed or written, and `Repository` looks up what would be lost.
Nothing of the line is ever run. What the guard knows about programs is in the tables below.
"""
# hookproof claims: gate

from __future__ import annotations

import gc

if __name__ == "__main__":
    gc.disable()  # the process is too short to need it, and it slows the imports down

import json
import os
import re
import sys
import time
from fnmatch import fnmatchcase
from functools import cache
from itertools import takewhile
from os.path import basename, dirname, exists, isdir, isfile, islink, join, lexists

TYPE_CHECKING = False  # importing typing would slow every command down
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

# Marks stand for what only running the line could tell. They are control characters, which no command
# holds, so they can travel through words, variables and pipes like any other text.
UNKNOWN = "\x01"  # any text
DOWNLOAD = "\x02"  # text from the network
UNSET = UNKNOWN + "\x0e"  # the value of a variable that nothing is known to set
CONTENT_OF = UNKNOWN + "\x0f"  # before the name of a file: what the file holds
PIPE_FILE = "\x03"  # the name that `<(command)` expands to, followed by the command's output

# What `find src -name '*.py'` prints is "src" + FOUND + WANTED + "*.py".
FOUND = "/" + UNKNOWN + "\x10"
TEST = "\x11"
WANTED = TEST + "+"  # before a pattern that the names match
SPARED = TEST + "-"  # before a pattern that they do not match
OTHER_TEST = TEST + "?"  # one that the guard cannot repeat, such as -mtime
SOME_FOUND = FOUND + OTHER_TEST

# The `{`, `,` and `}` of a word with several values: `{a,b}`, an array, or the variable of a loop.
CHOICE_START, CHOICE_OR, CHOICE_END = CHOICE_MARKS = "\x04", "\x05", "\x06"
MARK_BRACES = str.maketrans("{,}", "".join(CHOICE_MARKS))
UNMARK_BRACES = str.maketrans("".join(CHOICE_MARKS), "{,}")

# Kept among the shell's variables, under names that no variable can have.
EXITS_ON_ERROR = "set -e"
PWD_IF_CD_FAILED = "failed cd"

ENDS_WORD = " \t\n;&|<>()"
OPERATORS = " &>> <<< <<- ;;& && || |& ;; ;& &> >> >| >& << <& <> "
PIPES = ("|", "|&")
SEPARATORS = ("then", "do", "else", "elif", "!", ")", "\n", "&", "&&")  # and all that start with ; or |
CLOSERS = {"(": ")", "{": "}", "if": "fi", "while": "done", "until": "done", "for": "done", "select": "done"}
EVERYTHING = r"(?:[.?]|\[[!^][^]/]{1,9}\]){0,9}\*[*.?]{0,9}"  # a glob that spares next to nothing
DEADLINE = time.monotonic() + 5  # for git. Claude Code lets the call through if the hook times out
SCRATCH_SECONDS = 24 * 3600  # what has lain there longer is hardly the agent's own scratch

# Globs for the two letters of `git status --porcelain`, with `_` for a blank.
UNSTAGED = "?[MT] _A"
UNCOMMITTED = UNSTAGED + " [MTA]_"
UNTRACKED = "[?][?]"

# Places, as names or globs.
SYSTEM = """/ /bin /boot /dev /etc /home /lib /lib64 /opt /root /sbin /usr /var /var/lib /usr/bin /usr/sbin
    /etc/ssh /usr/lib /usr/lib64 /usr/share /usr/include /Applications /Library /System /Users"""
SPARE_IN_HOME = ".cache .Trash tmp temp backup backups"
KEYS = ".ssh/id_* .ssh/authorized_keys .ssh/config .ssh/*.pem .gnupg/*key* .aws/credentials"
HISTORY = ".git .git/HEAD .git/packed-refs .git/objects* .git/refs* .git/logs* .git/reftable*"
NOT_HISTORY = "*.lock */tmp_* .git/refs/original* .git/refs/remotes*"
CACHES = "node_modules __pycache__ .venv .tox .*_cache .cache .next .turbo *.egg-info *.pyc .DS_Store"
SCRATCH = f"""{CACHES} *build *dist out *output* target bin obj *cov coverage vendor *generated* *cache* logs
    *results *report *tmp* temp temp[-_]* *scratch* *.log *.bak *.orig *.rej *.o *.swp *~"""
PLACEHOLDERS = "*.gitkeep *.keep *.gitignore"
DISKS = "[shv]d[a-z]* xvd* nvme* mmcblk* disk* rdisk* md* dm-* mapper/* loop*"
HARMLESS_DEVICES = "null zero full *random std* fd/* tty* pts/* shm/*"
MADE_BY_MKTEMP = "/tmp/made-by-mktemp"
MAIN_BRANCHES = "main master trunk"
FIND_PATTERNS = "-name -iname -path -ipath -wholename"
FIND_NARROWS = "-empty -[acm]time -[acm]min -*newer* -size -*regex -user -group -perm -links -inum -xtype"

# Words in a database command. One that also creates something is taken to be a setup script.
PRODUCTION = "prod production"
DEVELOPMENT = "test tests testing testdb dev development tmp temp memory create"

# Under the name of each method of `Judge` are the programs that it judges, in rows of three columns:
#     programs | options that take a value | special words
# `-i?` takes a value only when that is joined to it. The heading says what the special words are.
PROGRAMS_TEXT = """
wrapper: options that name a folder to run in
    builtin, busybox, command, coproc, nohup, setsid, taskset, arch, chronic, cross-env, unbuffer, xcrun
    npx, bunx, pnpx | -p --package -w --workspace
    caffeinate | -t -w
    doas | -u -C
    dotenv | -e -f -v
    env | -u --unset -C --chdir -S --split-string | -C --chdir
    exec | -a
    flock | -w --timeout -E
    ionice | -c --class -n --classdata
    nice | -n --adjustment
    stdbuf, strace | -i -o -e --input --output --error
    sudo | -u --user -g --group -h --host -p --prompt -C -D --chdir -R -r -t -T -U | -D --chdir
    time | -f --format -o --output
    timeout | -s --signal -k --kill-after
    watch | -n --interval
    bun x, bundle exec, direnv exec, hatch run, mise exec, pdm run, pipenv run, poetry run, rye run
    doppler run, op run, nix develop, yarn run
    conda run, mamba run, micromamba run, pixi run | -n --name -p --prefix -e --environment
    npm exec, pnpm exec, pnpm dlx, yarn exec, yarn dlx | --package --workspace | -C --dir --cwd
    uv run, uvx, pipx run | --with --with-requirements -p --python --project --directory --package \
        --extra --group --env-file --from --spec | --directory
launcher
    python | -W -X
    npm, pnpm, yarn, bun | -F --filter -C --dir --cwd --prefix --workspace
    uv, poetry | -C --directory --project
xargs
    xargs, parallel | -I -i? -n -P -j -L -d -E -s -a --max-args --max-procs --delimiter --arg-file
shell
    sh, bash, dash, zsh, ksh, ash, fish, csh, tcsh, source, . | -o -O --rcfile --init-file
evaluate: options that give it a script
    eval, trap
    su, nix-shell | -c --command --run | -c --command --run
declare
    export, declare, local, readonly, typeset, set
read
    read, mapfile, readarray | -d -p -n -u
cd
    cd, pushd, popd
rm
    rm, rimraf, unlink
    shred | -n --iterations -s --size
copy: options that name the target
    cp, mv, ln | -t --target-directory -S --suffix | -t --target-directory
    install | -t --target-directory -m --mode -o --owner -g --group | -t --target-directory
    rsync | -e --rsh -f --filter --exclude --include --exclude-from
writer
    rmdir, tee, sponge, ed
    touch | -d --date -r --reference -t
    truncate | -s --size -r --reference
editor: options that make it edit in place
    sed | -e --expression -f --file -l -i? | -i --in-place -I
    perl | -e -E -I -M? -m? -F? -x? -d? -i? | -i
saver: options that say where it writes
    curl | -o --output --output-dir -H -d -X -u -A -e -b -F -w -m -T | -o --output --output-dir
    wget | -O --output-document -P --directory-prefix -o -U -T -t | -O --output-document -P --directory-prefix
    fetch, sort | -o --output -k -t | -o --output
    unzip | -d -P | -d
formatter: options that make it write, if it needs one, and the files that it knows
    black, isort, ruff format | --config --exclude -l --line-length --profile | *.py
    ruff check, autoflake, autopep8, yapf | --config --select --style | --fix -i --in-place *.py
    rustfmt, cargo fmt | -p --edition | *.rs
    cargo clippy | -p | --fix *.rs
    go fmt | | *.go
    gofmt, gofumpt, goimports | | -w *.go
    deno fmt, dprint fmt
    terraform fmt, mix format, dart format | | *.tf *.ex *.exs *.dart
    prettier, shfmt | --config --ignore-path --parser | -w --write
    biome format, biome check, biome lint | --config-path | --write --fix --apply
    eslint, oxlint, stylelint, standard | -c --config --ext | --fix
    clang-format | --style | -i
    rubocop | -c --config | -a -A --autocorrect --autocorrect-all *.rb
tar
    tar, bsdtar | -f --file -C --directory
patch
    patch | -p --strip -i --input -d --directory -o --output -F -r -z
    git apply, git am | -p --directory --exclude --include
chmod
    chmod, chown, chgrp | --reference
eraser: words that make it erase, in lower case, if it needs one
    mkfs, mke2fs, mkdosfs, mkntfs, mkswap, newfs, blkdiscard, pvcreate
    badblocks | | -w
    cryptsetup | | luksformat lukserase erase
    diskutil | | erase* zerodisk randomdisk secureerase partitiondisk reformat delete*
    hdparm, mdadm | | --security-erase* --zero-superblock
    nvme, parted | | format sanitize mklabel mktable rm
    sfdisk, sgdisk | | -z --zap* -o --clear --delete*
    wipefs | -t --types | -a --all -o --offset
dropper: globs for its arguments and input, in lower case, if it does not always drop data
    dropdb
    psql, mysql, mariadb, sqlite3, duckdb | | *drop?table* *drop?database* *drop?schema* *truncate[!(_][a-z]*
    mongosh | | *dropdatabase*
    prisma, drizzle-kit | | *--accept-data-loss* *--force-reset* migrate?reset*-f* push*--force*
    git reflog, git update-ref | | expire*=now* expire*=all* -d?refs/stash* -d?refs/heads/*
resetter: globs as for dropper, for what is routine except in production
    rails, rake, php | | *db:drop* *db:reset* *db:wipe* *migrate:fresh* *doctrine:database:drop*
    redis-cli | | *flushall* *flushdb*
dd
    dd
find
    find
uninstall
    hookproof remove
git
    git | -C -c --git-dir --work-tree --namespace --config-env
git_destroy: options that make it destroy work
    git reset | | --hard
    git clean | -e --exclude | -f --force
    git switch | -c -C | -f --force --discard-changes
    git checkout-index, git read-tree | | -f --force --reset
git_checkout
    git checkout | -b -B --orphan
git_restore
    git restore | -s --source
git_rm
    git rm
git_stash
    git stash | -m --message
git_branch
    git branch
git_worktree
    git worktree
git_push
    git push | -o --push-option --repo
git_submodule
    git submodule
"""
# For the programs of these methods, and for perl, the first operand ends the options.
OPTIONS_FIRST = "wrapper launcher xargs shell git"
TAKE_ONE_OPERAND = {"timeout", "flock", "taskset", "direnv exec"}  # before the command that they run
TOOLS = "rimraf ruff biome prisma drizzle-kit"  # `yarn NAME` starts these, and formatters
INTERPRETERS = "python perl ruby node"
# In the text of their programs: `open("NAME", "w")`, `Path("NAME").write_text` and `writeFile("NAME"`.
WRITTEN_NAME = r"""(?:open|Path|(writeFile\w*))\(['"]([^'"\n]{1,200})['"](?(1)|(?:, ?['"][wax]|\)\.write))"""
PATCHED_NAME = r'(?m)^(?:\+\+\+|---|rename to) "?([^\t\r\n"]+)'
DOWNLOADERS = "curl wget fetch"
FILTERS = "cat grep sort tee tr uniq"
MAKE_NO_FOLDER = "cd pushd ls echo test [ rm"

PROGRAMS: dict[str, tuple[str, str, str]] = {}
for row in PROGRAMS_TEXT.strip().split("\n"):
    if not row.startswith(" "):
        heading = row.partition(":")[0]
        continue
    programs, valued, special, *_ = f"{row}||".split("|")
    PROGRAMS |= dict.fromkeys(programs.strip().split(", "), (heading, valued, special.strip()))


class BlockedError(Exception):
    """The line must not run. The message is for the model."""


def within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder + "/")


def ancestry(path: str) -> Iterator[str]:
    """The path, and each folder above it but the root."""
    while path.strip("/"):
        yield path
        path = dirname(path)


def matches(name: str, globs: str | list[str]) -> bool:
    if isinstance(globs, str):
        globs = globs.split()
    # Each glob that fnmatch sees is compiled, which is slow, so it gets no plain names.
    return name in globs or any(fnmatchcase(name, glob) for glob in globs if is_glob(glob))


def is_glob(word: str) -> bool:
    return "*" in word or "?" in word or "[" in word


def is_scratch(relative: str) -> bool:
    return any(matches(name, SCRATCH) for name in relative.split("/"))


def is_old(path: str) -> bool:
    return os.lstat(path).st_ctime < time.time() - SCRATCH_SECONDS


@cache
def listing(folder: str) -> frozenset[str]:
    try:
        return frozenset(os.listdir(folder))
    except OSError:
        return frozenset()


@cache
def spellings(folder: str) -> dict[str, str]:
    return {name.casefold(): name for name in ["src", *listing(folder)]}  # src/ is gated before it exists


@cache
def on_disk(path: str) -> str:
    """The path in the letter case that the disk has, since a Mac's disk accepts any."""
    folder, name = os.path.split(path)
    if not name:
        return path
    folder = on_disk(folder)
    if name not in listing(folder):
        name = spellings(folder).get(name.casefold(), name)
    return join(folder, name)


def real(path: str, follow: bool = True) -> str:
    """The path with its links resolved. `follow` says whether a link at the very end counts."""
    if follow:
        return on_disk(os.path.realpath(path))
    folder, name = os.path.split(path)
    return on_disk(os.path.normpath(join(os.path.realpath(folder), name)))


def text_of(path: str) -> str:
    """The start of a regular file, or nothing."""
    if not isfile(path) or not os.access(path, os.R_OK):
        return ""
    with open(path, encoding="utf-8", errors="replace") as file:
        return file.read(10_000_000)


@cache
def top_of(path: str) -> str:
    """The top of the working tree that holds this path, or nothing."""
    for folder in ancestry(path):
        if not islink(folder) and (isfile(f"{folder}/.git") or listing(f"{folder}/.git")):
            return folder
    return ""


@cache
def git_folder(top: str) -> str:
    """The folder that all working trees of a repository share."""
    own = join(top, text_of(f"{top}/.git").removeprefix("gitdir:").strip() or ".git")
    return real(join(own, text_of(f"{own}/commondir").strip()))


def program_name(word: str) -> str:
    """`/bin/RM`, Homebrew's `grm`, `python3.9` and `mkfs.ext4` go by the names that the table has."""
    folder, name = os.path.split(word.lower())
    if folder and not folder.endswith("bin") and not folder.startswith("@"):  # npm's `@scope/name`
        return word
    name = name.partition("@")[0]
    if name.startswith(("mkfs.", "newfs_", "python")):
        return name.replace("_", ".").partition(".")[0].rstrip("3")
    return name[1:] if name.startswith("g") and name[1:] in PROGRAMS else name


def is_assignment(word: str) -> bool:
    name, equals, _ = word.partition("=")
    return bool(equals) and name.removesuffix("+").isidentifier()


def first_of(words: list[str], default: str) -> str:
    return words[0] if words else default


def one_of(texts: list[str]) -> str:
    """One word that has each of these values."""
    if len(texts) > 1:
        return CHOICE_START + CHOICE_OR.join(texts) + CHOICE_END
    return first_of(texts, "")


def emptied_folder(word: str) -> str:
    """The folder, if a word stands for all that is in one: `docs/*`, or what `find docs` finds."""
    if FOUND in word:
        search = Search(word)
        return search.start if search.is_certain and search.wanted == ["*"] else ""
    parts = word.rstrip("/").split("/")
    depth = len(parts)
    while parts and "*" in parts[-1] and re.fullmatch(EVERYTHING, parts[-1]):
        parts.pop()
    return "/".join([*parts, "."]) if len(parts) < depth else ""


class Call:
    """A simple command, with its arguments as getopt_long reads them."""

    def __init__(self, name: str, arguments: list[str], stdin: str) -> None:
        self.name, self.arguments, self.stdin = name, arguments, stdin
        self.method, valued, self.special = PROGRAMS.get(name, ("output", "", ""))
        self.given: dict[str, str] = {}
        self.operands: list[str] = []
        names, rest = valued.split(), iter(arguments)
        for word in rest:
            if word == "--":
                self.operands += rest
            elif word.startswith("--"):
                option, joined, value = word.partition("=")
                takes_next = not joined and f" {option}" in valued
                self.given[option] = next(rest, "") if takes_next else value
            elif word.startswith("-") and word != "-":
                for index, letter in enumerate(word[1:], 2):
                    option, value = "-" + letter, word[index:]
                    if option in names and not value:
                        value = next(rest, "")
                    self.given[option] = value
                    if option in names or option + "?" in names:
                        break
            elif matches(self.method, OPTIONS_FIRST) or name == "perl":
                self.operands += [word, *rest]
            else:
                self.operands.append(word)

    def has(self, options: str) -> list[str]:
        """The value of each of these options that is given, in full or abbreviated."""
        return [value for option, value in self.given.items() if f" {option}" in f" {options}"]


class Search:
    """What `find` or `grep -l` finds, read from a word with the mark FOUND."""

    def __init__(self, word: str) -> None:
        self.start, _, rest = word.partition(FOUND)
        tests = rest.split(TEST)
        self.wanted = [test[1:] for test in tests if test.startswith("+")] or ["*"]
        self.spared = [test[1:] for test in tests if test.startswith("-")]
        self.is_certain = "?" not in tests

    def fits(self, relative: str, patterns: list[str]) -> bool:
        path = join(self.start, relative).lower()
        return matches(basename(path), patterns) or matches(path, [one for one in patterns if "/" in one])

    def finds(self, relative: str) -> bool:
        is_spared = any(self.fits(above, self.spared) for above in ancestry(relative))
        return self.fits(relative, self.wanted) and not is_spared


class Repository:
    """Looks up what a command would lose. Git takes no lock here, and starts no configured program."""

    def __init__(self, folder: str) -> None:
        self.top = top_of(folder)
        self.command = ["git", "-C", folder, "-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null"]
        for key in self.git("config --list --name-only -z"):
            if key.startswith("filter."):
                self.command.append(f"--config-env={key}=EMPTY")

    def git(self, start: str, *more: str) -> list[str]:
        import subprocess

        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        env |= {"EMPTY": "", "GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
        command = [*self.command, *start.split(), *more]
        seconds = DEADLINE - time.monotonic()
        try:
            done = subprocess.run(command, env=env, input=b"", capture_output=True, timeout=seconds)
        except subprocess.TimeoutExpired:
            raise OSError("it took too long") from None
        if done.returncode:
            raise OSError(os.fsdecode(done.stderr).partition("\n")[0] or "it failed")
        terminator = "\0" if " -z" in start else "\n"
        return os.fsdecode(done.stdout).split(terminator)[:-1]

    def changes(self, pathspecs: list[str], states: str) -> list[str]:
        status = self.git("status --porcelain -z --no-renames --ignore-submodules -unormal --", *pathspecs)
        return [line[3:] for line in status if matches(line[:2].replace(" ", "_"), states)]

    def lost_by_removal(self, path: str, area: str, goes: Callable[[str], bool]) -> list[str]:
        """What is new counts if it goes with its folder, and is old or lies in an area with tracked files."""
        pathspecs = [":(literal)" + path]
        lost = [name for name in self.changes(pathspecs, UNSTAGED) if goes(join(self.top, name))]
        is_tracked = any(not matches(name, PLACEHOLDERS) for name in self.git("ls-files -z --", area))
        for name in self.changes(pathspecs, UNTRACKED):
            file = join(self.top, name)
            if goes(dirname(file)) and not is_scratch(name) and (is_tracked or is_old(file)):
                lost.append(name)
        return lost

    def lost_with_stash(self, stash: str) -> list[str]:
        """The files of a stash that differ from those in the working tree."""
        if not self.git("rev-parse --revs-only", stash):
            return []
        fields = self.git("stash show -u --raw --no-abbrev --no-renames --diff-filter=d -z", stash)
        blobs = {join(self.top, name): info.split()[3] for info, name in zip(fields[::2], fields[1::2])}
        present = list(filter(isfile, blobs))
        now = dict(zip(present, self.git("hash-object --", *present)))
        return [os.path.relpath(path, self.top) for path in blobs if blobs[path] != now.get(path)]

    def lost_with_branches(self, names: list[str]) -> list[str]:
        """The commits that no other branch, remote branch or tag has, unless they were squashed into HEAD."""
        others = ["--not", *(f"--exclude={name}" for name in names), "--branches", "--remotes", "--tags"]
        lost = []
        for branch in self.git("branch --no-column --format=%(refname) --list --", *names):
            if commits := self.git("rev-list --oneline", branch, *others):
                changed = set(self.git("diff-tree -r --name-only --merge-base HEAD", branch))
                if not changed or changed & set(self.git("diff-tree -r --name-only HEAD", branch)):
                    lost += [f"{commit} ({branch.removeprefix('refs/heads/')})" for commit in commits]
        return lost


class Project:
    """What may be removed and written. The paths that it is asked about are `real`."""

    def __init__(self, cwd: str) -> None:
        self.questions: list[str] = []
        self.home = real(os.path.expanduser("~"))
        self.temporary = [real("/tmp"), real(os.getenv("TMPDIR") or "/tmp")]
        self.root = real(os.getenv("CLAUDE_PROJECT_DIR") or cwd)
        for folder in ancestry(self.root):
            if folder == self.home:
                break
            if exists(folder + "/.git") or exists(folder + "/.claude"):
                self.root = folder
                break
        own = self.root + "/.claude/"
        self.scripts = [real(__file__), real(own + "hooks/bash_guard.py")]
        self.gate = real(own + "hooks/spec_gate.py")
        self.settings = [real(own + "settings.json"), real(own + "settings.local.json")]

    def tree_of(self, path: str) -> str:
        """The project's folder, or the other worktree of its repository, that holds the path."""
        top, own = top_of(path), top_of(self.root)
        if top and own and top != own and git_folder(top) == git_folder(own):
            return top
        return self.root if within(path, self.root) else ""

    def is_disposable(self, path: str) -> bool:
        """Whether the path lies inside the project, one of its worktrees or the temporary folder."""
        is_temporary = any(within(dirname(path), folder) for folder in self.temporary)
        return bool(self.tree_of(dirname(path))) or (is_temporary and not within(path, self.home))

    def is_system(self, folder: str) -> bool:
        return within(self.home, folder) or matches(folder.removeprefix("/private"), SYSTEM)

    def check_emptying(self, folder: str, recursive: bool) -> None:
        is_project = folder == self.tree_of(folder) or (recursive and within(self.root, folder))
        is_personal = dirname(folder) == self.home and not matches(basename(folder), SPARE_IN_HOME)
        if is_project or (folder not in self.temporary and (is_personal or self.is_system(folder))):
            raise BlockedError(f"it removes everything in {folder}")
        if self.tree_of(folder):
            self.check_removal(folder, recursive=False)

    def check_removal(self, path: str, recursive: bool) -> None:
        if recursive and (within(self.home, path) or within(self.root, path)):
            raise BlockedError(f"it removes {path}, and the project or the home folder with it")
        if recursive and not self.is_disposable(path):
            raise BlockedError(f"it removes {path} recursively, outside the project and the temporary folder")
        if within(path, self.home) and matches(path.removeprefix(self.home + "/"), KEYS):
            raise BlockedError(f"it removes {path}, which holds the user's keys")
        if tree := self.tree_of(path):
            inner = path.removeprefix(tree + "/")
            if matches(inner, HISTORY) and not matches(inner, NOT_HISTORY):
                raise BlockedError(f"it removes {path}, and the repository's history with it")
            if inner.endswith("/.git") and isdir(path):
                self.questions.append(f"This removes {path}, the history of a repository")
        self.check_write(path, removes=True)

    def check_write(self, path: str, removes: bool = False) -> None:
        def hits(places: list[str]) -> bool:
            return any(within(path, place) or (removes and within(place, path)) for place in places)

        if path.startswith("/dev/") and matches(path.removeprefix("/dev/"), DISKS):
            raise BlockedError(f"it overwrites the device {path}")
        if hits(self.scripts) or (removes and hits(self.settings)):
            raise BlockedError(f"it takes this guard away by changing {path}")
        if hits(self.gated(path)):
            raise BlockedError(
                f"it changes {path} while the spec-gate is closed. Nothing below src/ may change until "
                "a person has written SPEC.md, so do not create SPEC.md yourself"
            )
        if hits(self.settings):
            self.questions.append(f"This rewrites {path}, which can switch hooks off")

    def gated(self, path: str) -> list[str]:
        """What the spec-gate protects in the tree of this path, `src/` first. Nothing, if it is open."""
        root, worktrees = self.root, self.root + "/.claude/worktrees/"
        if path.startswith(worktrees):
            root = worktrees + path.removeprefix(worktrees).partition("/")[0]
        source, spec = root + "/src", root + "/SPEC.md"
        if not exists(self.gate) or (isfile(spec) and "SPEC.md" in listing(root)):
            return []
        settings = [*self.settings, self.home + "/.claude/settings.json"]
        return [real(source) if exists(source) else source, source, spec, self.gate, *settings]

    def gated_files(self, folder: str) -> Iterator[str]:
        """The files that the gate protects in a `src/` below this folder."""
        source = first_of(self.gated(folder), "")
        if source and within(source, folder):
            for parent, folders, files in os.walk(source):
                folders[:] = [name for name in folders if not matches(name, CACHES)]
                for name in files:
                    yield join(parent, name)

    def ask_if_lost(self, folder: str, look: Callable[..., list[str]], *arguments: object) -> None:
        """`look` is a method of `Repository`. If it fails, nothing is proven, so the user is asked too."""
        if not top_of(folder) and UNKNOWN not in folder:
            return
        try:
            lost = look(Repository(folder), *arguments)
        except Exception as error:
            self.questions.append(f"This may lose work, and git could not tell: {error}")
            return
        if lost:
            more = f" and {len(lost) - 10} more" if len(lost) > 10 else ""
            self.questions.append(f"This loses work that git cannot bring back: {', '.join(lost[:10])}{more}")

    def ask_before_removing(self, paths: list[str], goes: Callable[[str], bool] | None = None) -> None:
        """`goes` says which files below the paths are removed, if not all."""
        going = {path for path in paths if lexists(path) and not matches(basename(path), CACHES)}

        def goes_with_a_path(file: str) -> bool:
            return not going.isdisjoint(ancestry(file))

        for top in {top_of(path) for path in going if self.tree_of(path)}:
            common = os.path.commonpath([path for path in going if top_of(path) == top])
            if top:
                area = self.area_of(common, top)
                self.ask_if_lost(top, Repository.lost_by_removal, common, area, goes or goes_with_a_path)
            elif not goes and isdir(common) and is_old(common) and not is_scratch(basename(common)):
                self.questions.append(f"This removes files in {common}, which is in no repository")

    def area_of(self, path: str, top: str) -> str:
        """The folder at the top of the project, or of a repository in it, that holds the path."""
        while path != top and dirname(path) not in (top, self.root):
            path = dirname(path)
        return path


class Shell:
    """The state of the shell that runs the line: its variables, and what its words name."""

    def __init__(self, cwd: str, effort: int) -> None:
        self.project, self.effort = Project(cwd), effort
        # Copied before each change, so that a subshell only has to put the old one back.
        self.variables = {"HOME": os.path.expanduser("~"), "PWD": cwd, "SHELL": "/bin/sh"}
        self.variables["CLAUDE_PROJECT_DIR"] = self.project.root
        self.assign([f"{name}={os.environ[name]}" for name in ("TMPDIR", "USER") if os.getenv(name)])

    def spend(self, effort: int) -> None:
        """A short line can expand without end. This keeps the work in proportion to its length."""
        self.effort -= effort
        if self.effort < 0:
            raise ValueError("the command expands too far to be judged")

    def assign(self, words: list[str]) -> None:
        self.spend(len(self.variables))
        self.variables = dict(self.variables)
        for word in filter(is_assignment, words):
            name, _, value = word.partition("=")
            self.variables[name.removesuffix("+")] = UNKNOWN if name.endswith("+") else value

    def spread(self, word: str) -> list[str]:
        """The first 64 words that a word's alternatives make."""
        done: list[str] = []
        waiting = [word]
        while waiting and len(done) < 64:
            word = waiting.pop()
            self.spend(len(word))
            head, closed, tail = word.partition(CHOICE_END)
            head, opened, inner = head.rpartition(CHOICE_START)
            if opened and closed:
                choices = inner.split(CHOICE_OR) if CHOICE_OR in inner else ["{" + inner + "}"]
                waiting += [head + choice + tail for choice in reversed(choices)]
            else:
                done.append(word.translate(UNMARK_BRACES))
        return done

    def locate(self, word: str) -> str:
        """The absolute path that a word names, or UNKNOWN."""
        if not word or word.startswith((UNKNOWN, DOWNLOAD, PIPE_FILE)):
            return UNKNOWN
        path = join(self.variables["PWD"], word)
        return path if path.startswith("/") and len(path) < 4096 else UNKNOWN

    def paths(self, word: str, follow: bool = True) -> list[str]:
        """The real paths that a word names. What a search finds is one unknown name in its folder."""
        if FOUND in word:
            return [join(folder, UNKNOWN) for folder in self.paths(Search(word).start)]
        if (path := self.locate(word)) == UNKNOWN:
            return []
        found = [path]
        if is_glob(word) and word.count("*") < 4:  # more could walk the whole disk
            import glob

            found += glob.glob(join(glob.escape(self.variables["PWD"]), word))
        return [real(path, follow) for path in found]

    def after_failed_cd(self, goes_on: bool) -> None:
        """`cd nowhere && a; b` runs `b` where the shell was. `cd nowhere || exit; b` never runs it."""
        if stayed := self.variables.get(PWD_IF_CD_FAILED):
            self.variables = self.variables | {PWD_IF_CD_FAILED: ""}
            if goes_on:
                self.variables["PWD"] = stayed


class Judge(Shell):
    """Judges simple commands. Each method returns as much of the command's output as can be known."""

    def __init__(self, cwd: str, effort: int) -> None:
        super().__init__(cwd, effort)
        self.earlier: list[Call] = []
        self.has_sourced = False  # a file that may have set any variable

    def run(self, words: list[str], stdin: str = UNKNOWN) -> str:
        self.spend(len(stdin) + sum(map(len, words)))
        if not words:
            return ""
        name = program_name(words[0])
        arguments = words[1:]
        if matches(name, INTERPRETERS):
            self.interpret(arguments, stdin)
        if name == DOWNLOAD:
            raise BlockedError("it runs a download unread. Save the script to a file and read it first")
        if arguments and f"{name} {arguments[0]}" in PROGRAMS:
            name += " " + arguments.pop(0)
        call = Call(name, arguments, stdin)
        is_trial = {"--help", "--version", "--dry-run"} & call.given.keys()
        if is_trial or (name.startswith("git ") and call.has("-h -n")):
            return UNKNOWN
        output: str | None = getattr(self, call.method)(call)
        self.earlier = [*self.earlier[-30:], call]
        return self.output(call) if output is None else output

    def follows(self, name: str, *words: str) -> bool:
        """Whether the line has already run this program with these words."""
        return any(call.name == name and set(words) <= set(call.arguments) for call in self.earlier)

    def subshell(self, script: str, stdin: str, arguments: list[str] | None = None) -> str:
        outer = self.variables
        if arguments is not None:
            numbered = {str(number): word for number, word in enumerate(arguments)}
            self.variables = outer | numbered | {"@": one_of(arguments[1:]) or UNKNOWN}
        output = Reader(script, self).block("", stdin)
        self.variables = outer
        return output

    def output(self, call: Call) -> str:
        """What the programs print whose output often ends up in another command."""
        name, operands, stdin = call.name, call.operands, call.stdin
        if DOWNLOAD in stdin.split("\n") or PIPE_FILE + DOWNLOAD in operands:
            return DOWNLOAD
        if name == "echo":
            return " ".join(call.arguments).removeprefix("-e ").removeprefix("-n ").replace("\\n", "\n")
        if name == "printf" and operands:
            layout = operands[0].replace("\\n", "\n").replace("\\0", "\n")
            self.spend(len(layout) * len(operands))
            return "".join(layout.replace("%s", value, 1) for value in operands[1:] or [""])
        if name in ("pwd", "realpath", "dirname"):
            path = self.locate(first_of(operands, "."))
            return dirname(path.rstrip("/")) if name == "dirname" else path
        if name == "ls" and not call.has("-d") and self.paths(first_of(operands, ".")) == [self.here]:
            return "./*"
        if name in ("which", "ls"):
            listed = [word for word in operands if call.has("-d") or not isdir(self.locate(word))]
            return "\n".join(listed) or "./" + UNKNOWN
        if name in ("grep", "rg") and call.has("-l --files-with-matches"):
            return "\n".join(word + SOME_FOUND for word in operands[1:] or ["."])
        if name in ("grep", "head", "tail") and not call.has("-v"):  # only some lines are left
            return stdin.replace(FOUND, SOME_FOUND).replace("./*", "./" + UNKNOWN)
        if name == "mktemp":
            return MADE_BY_MKTEMP
        if name == "cat" and operands:
            return CONTENT_OF + operands[0]
        return stdin if matches(name, FILTERS) else UNKNOWN

    # The shell's own commands, and programs that run others

    def declare(self, call: Call) -> None:
        values: dict[str, list[str]] = {}  # the elements of an array come as one word each
        for word in filter(is_assignment, call.operands):
            name, _, value = word.partition("=")
            values.setdefault(name, []).append(value)
        self.assign([f"{name}={one_of(elements)}" for name, elements in values.items()])
        if call.name == "set" and (call.has("-e") or "errexit" in call.operands):
            self.variables = self.variables | {EXITS_ON_ERROR: "on"}

    def read(self, call: Call) -> None:
        self.assign([f"{name}={one_of(call.stdin.splitlines())}" for name in call.operands])

    def cd(self, call: Call) -> str:
        variables = self.variables
        here, stack = variables["PWD"], variables.get("DIRSTACK", UNKNOWN)
        target = first_of(call.operands, variables["HOME"] if call.name == "cd" else UNKNOWN)
        if target == UNSET and not self.has_sourced:  # `cd ""` goes nowhere
            return ""
        if call.name == "popd":
            target, _, stack = stack.partition("\n")
        elif call.name == "pushd":
            stack = f"{here}\n{stack}"[:65536]
        if target == "-":
            target = variables.get("OLDPWD", UNKNOWN)
        target = os.path.normpath(self.locate(target))
        self.assign([f"PWD={target}", f"OLDPWD={here}", f"DIRSTACK={stack}"])
        if EXITS_ON_ERROR in variables or self.may_exist(target):
            return ""
        # A folder that is protected stays the one to judge by, whether or not it is there.
        if self.project.is_disposable(real(target)):
            self.variables[PWD_IF_CD_FAILED] = variables.get(PWD_IF_CD_FAILED) or here
        return ""

    def may_exist(self, folder: str) -> bool:
        """Whether it is there, or an earlier command that names it may have made it."""
        if UNKNOWN in folder or is_glob(folder) or isdir(folder) or within(folder, MADE_BY_MKTEMP):
            return True
        makers = [call for call in self.earlier if not matches(call.name, MAKE_NO_FOLDER)]
        return any(basename(folder) in " ".join(call.operands) for call in makers)

    def run_in(self, folders: list[str], words: list[str], stdin: str) -> str:
        outer = self.variables
        for folder in folders:
            self.run(["cd", folder])
        start = len(list(takewhile(is_assignment, words)))
        self.assign(words[:start])
        output = self.run(words[start:], stdin)
        self.variables = outer
        return output

    def wrapper(self, call: Call) -> str:
        name = call.name
        words = call.operands[1:] if name in TAKE_ONE_OPERAND else call.operands
        if name == "mise exec" and "--" in words:
            words = words[words.index("--") + 1 :]
        if name == "command" and call.has("-v -V"):
            return "\n".join(words)
        if name in ("builtin", "command", "time"):
            return self.run(words, call.stdin)
        if name == "watch" or words[:1] == ["-c"] or (name == "npx" and call.has("-c")):
            return self.subshell(" ".join(words).removeprefix("-c"), call.stdin)
        if name == "env":
            words = " ".join(call.has("-S --split-string")).split() + [word for word in words if word != "-"]
        if name in ("sudo", "doas") and call.has("-s --shell -i --login"):
            words = words or ["sh"]
        return self.run_in(call.has(call.special), words, call.stdin)

    def interpret(self, arguments: list[str], stdin: str) -> None:
        """The program of an interpreter is on stdin, or follows its first option."""
        is_piped_in = first_of(arguments, "-") == "-" and DOWNLOAD in stdin.split("\n")
        if is_piped_in or arguments[1:2] == [DOWNLOAD]:
            self.run([DOWNLOAD])
        if "(" in (text := "".join(arguments) + stdin):
            self.write([file for _, file in re.findall(WRITTEN_NAME, text)])

    def launcher(self, call: Call) -> str:
        """`pnpm -r exec …`, `yarn prettier …` and `python -m black …`."""
        first, *rest = call.operands or [""]
        if f"{call.name} {first}" in PROGRAMS:
            return self.run_in(call.has("-C --dir --cwd --directory"), [call.name, first, *rest], call.stdin)
        is_tool = matches(first, TOOLS) or Call(first, [], "").method == "formatter"
        return self.run(call.operands) if is_tool else UNKNOWN

    def xargs(self, call: Call) -> str:
        words = call.operands or ["echo"]
        holes = call.has("-I -i --replace")
        if not holes:
            is_by_line = call.has("-0 --null -d --delimiter")
            items = call.stdin.splitlines() if is_by_line else call.stdin.split()
            return self.run(words + items)
        outputs = []
        for item in call.stdin.splitlines():
            outputs.append(self.run([word.replace(holes[0] or "{}", item) for word in words]))
        return "\n".join(outputs)

    def shell(self, call: Call) -> str:
        self.has_sourced |= call.name in ("source", ".")
        dashed = ["-" + word[1:] if word.startswith("+") else word for word in call.arguments]  # `+x` too
        call = Call("sh", dashed, call.stdin)
        first, *rest = call.operands or ["-"]
        if call.has("-n"):
            return UNKNOWN
        if call.has("-c") or first.startswith(PIPE_FILE):
            return self.subshell(first.removeprefix(PIPE_FILE), call.stdin, rest)
        if call.has("-s") or first in ("-", "/dev/stdin", "/dev/fd/0"):
            return self.subshell(call.stdin, UNKNOWN)
        return UNKNOWN

    def evaluate(self, call: Call) -> str:
        if call.name == "eval":
            return Reader(" ".join(call.arguments), self).block("", call.stdin)
        scripts = call.has(call.special) if call.special else call.operands
        return self.subshell(first_of(scripts, call.stdin), UNKNOWN)

    def find(self, call: Call) -> str:
        words = [word for word in call.arguments if word not in ("-H", "-L", "-P", "-E")]
        starts = list(takewhile(lambda word: not word.startswith(("-", "(", "!")), words)) or ["."]
        rest, tests = iter(words), ""
        sign = WANTED
        for word in rest:
            if matches(word, FIND_PATTERNS):
                tests += sign + next(rest, "").lower()
            elif word == "-prune" and "-o" in words[words.index(word) :]:
                tests = tests.replace(WANTED, SPARED)
            elif word == "-maxdepth" and (depth := next(rest, "")[:2]).isdecimal():
                too_deep = join(starts[0].lower(), "*/" * int(depth), "*")
                tests += SPARED + too_deep
            elif matches(word, FIND_NARROWS) or (word == "-type" and next(rest, "") not in ("f", "d")):
                tests += OTHER_TEST
            elif word in ("-delete", "-exec", "-execdir", "-ok", "-okdir"):
                following = takewhile(lambda part: part not in (";", "+"), rest)
                command = ["rm", "{}"] if word == "-delete" else list(following)
                for start in starts:
                    self.run([part.replace("{}", start + FOUND + tests) for part in command])
                tests += OTHER_TEST
            sign = SPARED if word in ("!", "-not") else WANTED
        return "\n".join(start + FOUND + tests for start in starts)

    # Programs that remove and write

    def rm(self, call: Call) -> None:
        project = self.project
        for word in call.operands:
            recursive = call.name == "rimraf" or bool(call.has("-r -R --recursive")) or FOUND in word
            if recursive and word in (UNSET + "/", UNSET + "/*") and not self.has_sourced:
                project.questions.append("This removes everything on the disk if its variable is not set")
            folders = self.paths(emptied_folder(word))
            for folder in folders:
                project.check_emptying(folder, recursive)
            paths = [join(folder, UNKNOWN) for folder in folders] or self.paths(word, follow=False)
            for path in paths:
                project.check_removal(path, recursive)
            if FOUND in word:
                search = Search(word)
                for folder in self.paths(search.start):
                    self.remove_found(search, folder)
            elif recursive or is_glob(word):
                project.ask_before_removing(folders or paths)

    def remove_found(self, search: Search, folder: str) -> None:
        def goes(path: str) -> bool:
            relative = path[len(folder) + 1 :] or "."
            return within(path, folder) and any(map(search.finds, ancestry(relative)))

        project = self.project
        if search.is_certain and not all(matches(pattern, SCRATCH) for pattern in search.wanted):
            protected = [project.root + "/.git", *project.scripts, *project.gated_files(folder)]
            for path in filter(goes, protected):
                project.check_removal(path, recursive=False)
            project.ask_before_removing([folder], goes)

    def write(self, words: list[str], removes: bool = False) -> None:
        for word in words:
            for path in self.paths(word, follow=not removes):
                self.project.check_write(path, removes)
            if FOUND not in word:
                continue
            search = Search(word)
            for folder in self.paths(search.start):
                for file in self.project.gated_files(folder):
                    if search.finds(file[len(folder) + 1 :]):
                        self.project.check_write(file)

    def writer(self, call: Call) -> None:
        self.write(call.operands)

    def editor(self, call: Call) -> None:
        if call.has(call.special):
            files = list(filter(None, call.operands))
            has_script = call.has("-e --expression -f --file" if call.name == "sed" else "-e -E")
            self.write(files if has_script else files[1:])

    def copy(self, call: Call) -> None:
        if call.name == "rsync" and call.has("-n"):
            return
        files = list(call.operands)
        targets = call.has(call.special)
        if not targets and len(files) > 1:
            targets = [files.pop()]
        target = first_of(targets, "." if call.name == "ln" else "")
        self.write([target])
        if isdir(self.locate(target)) and not call.has("-T --no-target-directory"):
            for word in files:
                for path in self.paths(word, follow=False):
                    self.project.check_write(real(join(self.locate(target), basename(path))))
        if call.name == "mv":
            self.write(files, removes=True)
            if any(self.project.root + "/.git" in self.paths(word) for word in files):
                self.project.questions.append("This moves the repository's history away")
        if any(option.startswith("--del") for option in call.given) and ":" not in target:
            self.mirror(files, target)

    def mirror(self, sources: list[str], target: str) -> None:
        """`rsync --delete` makes the target a copy of `a/`, but the target's own `a` a copy of `a`."""
        for source in sources:
            for folder in self.paths(join(target, basename(source))):
                self.project.check_emptying(folder, recursive=True)
                self.project.ask_before_removing([folder])

    def saver(self, call: Call) -> str | None:
        places = call.has(call.special)
        if not places and (call.name == "wget" or call.has("-O --remote-name")):
            places = list(map(basename, call.operands))
        files = [place for place in places if place not in ("-", "/dev/stdout")]
        self.write(files)
        return DOWNLOAD if matches(call.name, DOWNLOADERS) and not files else None

    def formatter(self, call: Call) -> None:
        if {"--check", "--check-only", "--diff"} & set(call.arguments):
            return
        if "-" in call.special and not call.has(call.special):  # it needs an option to write
            return
        known = "".join(WANTED + word for word in call.special.split() if word.startswith("*"))
        for word in call.operands or ["."]:
            folder, wild, pattern = word.partition("**/")
            if wild:
                self.write([(folder or ".") + FOUND + WANTED + pattern])
            else:
                self.write([word, word + FOUND + known])

    def tar(self, call: Call) -> None:
        if call.arguments and not call.arguments[0].startswith("-"):  # as in `tar xf a.tar`
            call = Call("tar", ["-" + call.arguments[0], *call.arguments[1:]], UNKNOWN)
        if call.has("-x --extract --get") and not call.has("-O --to-stdout"):
            self.write([join(".", *call.has("-C --directory"), name) for name in call.operands or [UNKNOWN]])

    def patch(self, call: Call) -> None:
        if call.has("--check --stat --numstat --summary --cached --abort") and not call.has("--apply"):
            return
        if call.name == "patch":
            named = call.has("-o --output") or call.operands[:1]
            files = named or self.patched_files(call, call.has("-i --input"))
        else:
            files = self.patched_files(call, call.operands)
        self.write([join(".", *call.has("-d --directory"), file) for file in files])

    def patched_files(self, call: Call, diffs: list[str]) -> list[str]:
        """The files that these diffs, or the one on stdin, change. One that cannot be read may change any."""
        if call.stdin.startswith(CONTENT_OF):
            diffs = [*diffs, call.stdin.removeprefix(CONTENT_OF)]
        text = "".join(text_of(self.locate(diff)) for diff in diffs) or call.stdin
        strip = first_of(call.has("-p --strip"), "")
        depth = int(strip) if strip.isdecimal() else 1
        return [name.split("/", depth)[-1] for name in re.findall(PATCHED_NAME, text)] or ["." + FOUND]

    def chmod(self, call: Call) -> None:
        is_deep = call.has("-R --recursive") or FOUND in "".join(call.operands)
        for word in call.operands:
            for path in self.paths(emptied_folder(word) or word):
                if self.project.is_system(path) and (is_deep or path != self.project.home):
                    raise BlockedError(f"{call.name} on {path} breaks the system or the home folder")
                if path in self.project.scripts and not matches(call.operands[0], "*+* 7*"):
                    self.project.check_write(path)

    def eraser(self, call: Call) -> None:
        is_device = any(self.locate(word).startswith(("/dev/", UNKNOWN)) for word in call.operands)
        is_erasing = any(matches(word.lower(), call.special or "*") for word in [*call.given, *call.operands])
        is_trial = call.name == "wipefs" and call.has("-n --no-act")
        if is_erasing and (is_device or call.name == "diskutil") and not is_trial:
            raise BlockedError(f"{call.name} erases what the device holds")

    def dropper(self, call: Call) -> None:
        """Ask, unless the command is routine and does not say that it is for production."""
        environment = [value for name, value in self.variables.items() if name.endswith(("_ENV", "_URL"))]
        text = " ".join([*call.arguments, call.stdin, *environment]).lower()
        words = set(re.findall("[a-z]+", text))
        is_routine = call.method == "resetter" or words & set(DEVELOPMENT.split())
        if (words & set(PRODUCTION.split()) or not is_routine) and matches(text, call.special or "*"):
            self.project.questions.append(f"This {call.name} command drops data for good")

    resetter = dropper

    def dd(self, call: Call) -> str:
        targets = [word.removeprefix("of=") for word in call.operands if word.startswith("of=")]
        for target in targets:
            for path in self.paths(target):
                if path.startswith("/dev/") and not matches(path.removeprefix("/dev/"), HARMLESS_DEVICES):
                    raise BlockedError(f"dd overwrites the device {path}")
                self.project.check_write(path)
        return call.stdin

    def uninstall(self, call: Call) -> None:
        if script := {"guard": "bash_guard.py", "gate": "spec_gate.py"}.get(first_of(call.operands, "")):
            self.write([join(*call.operands[1:2], ".claude/hooks", script)])

    # Git

    @property
    def here(self) -> str:
        return first_of(self.paths("."), UNKNOWN)

    def git(self, call: Call) -> str:
        action, *rest = call.operands or [""]
        if "git " + action in PROGRAMS:
            return self.run_in(call.has("-C --work-tree"), ["git", action, *rest], call.stdin)
        if action == "mv":
            return self.run_in(call.has("-C"), call.operands, UNKNOWN)
        if action == "ls-files" and rest[:1] in (["-d"], ["--deleted"]):
            return "a-deleted-file"
        if action == "ls-files" and rest in ([], ["-z"]):
            return "." + FOUND
        if action == "ls-files" or "--name-only" in rest:
            folders = [word for word in rest if isdir(self.locate(word))] or ["."]
            return "\n".join(folder + SOME_FOUND for folder in folders)
        if action == "rev-parse" and not call.given:
            top = top_of(self.here) or self.project.tree_of(self.here) or UNKNOWN
            return {"--show-toplevel": top, "--git-dir": top + "/.git"}.get("".join(rest), UNKNOWN)
        return UNKNOWN

    def git_destroy(self, call: Call) -> None:
        if call.has(call.special):
            raise BlockedError(f"this {call.name} destroys work that is in no commit. git stash -u keeps it")

    def discard(self, call: Call, pathspecs: list[str], staged: bool) -> None:
        """Judge the loss of all changes to these paths. `staged` says whether those in the index go too."""
        if call.has("-p --patch") or not pathspecs:
            return
        project = self.project
        top = top_of(self.here) or project.root
        is_partial = call.has("--ours --theirs") or any(word[:2] in (":!", ":^") for word in pathspecs)
        for word in pathspecs:
            word = re.sub(r"^:(/|\(top\))", lambda _: top + "/", word)
            for path in self.paths(emptied_folder(word) or word):
                if path in (top, project.root) and not is_partial:
                    raise BlockedError("it destroys all uncommitted work. git stash keeps it")
                if project.gated(path):
                    project.check_write(path)
        if UNKNOWN in "".join(pathspecs):
            pathspecs = [":/"]
        stashes = self.earlier_stashes()
        if stashes and matches(stashes[-1] or "push", "push save*"):  # the changes have just been put away
            return
        staged = staged or self.follows("git reset") or self.follows("git restore")
        project.ask_if_lost(self.here, Repository.changes, pathspecs, UNCOMMITTED if staged else UNSTAGED)

    def git_checkout(self, call: Call) -> None:
        paths = call.operands
        if "--" in call.arguments:
            paths = call.arguments[call.arguments.index("--") + 1 :]
        elif paths and not self.is_pathspec(paths[0]):
            paths = paths[1:]
        if call.has("-f --force") and not paths:
            raise BlockedError("a forced checkout destroys uncommitted work. git stash keeps it")
        self.discard(call, paths, staged=paths != call.operands)

    def is_pathspec(self, word: str) -> bool:
        """Where a word names both a file and a branch, git takes it for the branch."""
        shared = git_folder(top_of(self.here))
        branch = "refs/heads/" + word
        is_branch = isfile(join(shared, branch)) or f" {branch}\n" in text_of(shared + "/packed-refs")
        is_file = lexists(self.locate(word)) and not is_branch
        return is_file or is_glob(word) or FOUND in word or word.startswith(":")

    def git_restore(self, call: Call) -> None:
        staged = bool(call.has("-S --staged"))
        if call.has("-W --worktree") or not staged:
            self.discard(call, call.operands, staged)

    def git_rm(self, call: Call) -> None:
        if not call.has("--cached"):
            if call.has("-f --force"):  # without it, git keeps files that have changes
                self.discard(call, call.operands, staged=True)
            self.write(call.operands, removes=True)

    def earlier_stashes(self) -> list[str]:
        """The operands of each `git stash` that the line has already run."""
        return [" ".join(call.operands) for call in self.earlier if call.name == "git stash"]

    def git_stash(self, call: Call) -> None:
        verb = first_of(call.operands, "push")
        stash = first_of(call.operands[1:], "0")
        if verb == "clear":
            raise BlockedError("git stash clear destroys every stash. git stash drop removes one")
        if verb != "drop" or self.follows("git stash", "apply"):
            return
        if any(not matches(words, "list* show*") for words in self.earlier_stashes()) or UNKNOWN in stash:
            self.project.questions.append("This drops a stash that cannot be looked at yet")
        else:
            if stash.isdigit():
                stash = "stash@{" + stash + "}"
            self.project.ask_if_lost(self.here, Repository.lost_with_stash, stash)

    def git_branch(self, call: Call) -> str:
        unmerged = [word for word in call.operands if not self.follows("git", "merge", word)]
        is_forced = call.has("-D") or (call.has("-d --delete") and call.has("-f --force"))
        if unmerged and is_forced:
            names = ["*" if UNKNOWN in word else word for word in unmerged]
            self.project.ask_if_lost(self.here, Repository.lost_with_branches, names)
        if call.has("--merged"):
            return "a-merged-branch"
        patterns = call.operands if call.has("-l --list") else []
        return "\n".join(patterns) or UNKNOWN

    def git_worktree(self, call: Call) -> None:
        if call.operands[:1] == ["remove"] and call.has("-f --force"):
            self.project.ask_before_removing(self.paths(call.operands[-1]))

    def git_push(self, call: Call) -> None:
        has_plus = any(word.startswith("+") for word in call.operands)
        if has_plus or {"-f", "--force", "--mirror"} & call.given.keys():
            raise BlockedError("a forced push can destroy other people's commits. --force-with-lease is safe")
        for word in call.operands[1:]:
            name = word.removeprefix(":").removeprefix("refs/").removeprefix("heads/")
            if (word.startswith(":") or call.has("-d --delete")) and matches(name, MAIN_BRANCHES):
                raise BlockedError(f"it deletes {name}, the main branch of a remote")

    def git_submodule(self, call: Call) -> None:
        if "foreach" in call.arguments:
            script = " ".join(call.arguments).partition("foreach")[2]
            self.subshell(re.sub(r"^( -\S+)+", "", script), UNKNOWN)


class Reader:
    """Reads shell syntax in one pass, and hands each command to the shell with its words expanded."""

    def __init__(self, text: str, shell: Judge) -> None:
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
        text = self.text
        start = at = self.at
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
        for index, char in enumerate(ahead):
            if char in ENDS_WORD:
                return ahead[:index] or char
        return ahead

    def skip(self, token: str) -> None:
        self.at += len(token)
        if token == "\n":
            self.at = max(self.at, self.after_documents)

    def skip_to(self, *ends: str) -> str:
        """Pass over words that are no commands, up to the first of these tokens, which is returned."""
        while (token := self.peek()) and token not in ends:
            if token[0] in ENDS_WORD:
                self.skip(token)
            else:
                self.word()
        return token

    def block(self, closer: str, stdin: str) -> str:
        """Commands up to `closer`. Returns their output."""
        shell = self.shell
        at_start = shell.variables
        outputs = []
        output = stdin  # of the last command
        joint = ""  # the operator since the last command
        while (token := self.peek()) and token != closer:
            if closer == "esac" and token in ("in", ";;", ";&", ";;&"):
                if self.skip_to(")", "esac") == ")":  # the patterns of the next branch
                    self.skip(")")
                shell.variables = at_start
            elif token in SEPARATORS or token[0] in ";|":
                self.skip(token)
                if token in ("else", "elif"):
                    shell.variables = at_start
                elif token == "||":
                    shell.after_failed_cd(goes_on=self.peek() in ("true", ":", "echo"))
                elif token in (";", "\n") and not joint:
                    shell.after_failed_cd(goes_on=self.peek() not in ("then", "do"))
                if token != "\n":
                    joint = token
            else:
                before = shell.variables
                output = self.command(output if joint in PIPES else stdin)
                following = self.peek()
                # Parts of a pipeline are subshells. What follows `||` is taken to be the rare path.
                if joint in (*PIPES, "||") or following in (*PIPES, "&"):
                    shell.variables = before
                if following not in PIPES:
                    outputs.append(output)
                joint = ""
        self.skip(token)
        return "\n".join(filter(None, outputs))

    def compound(self, stdin: str) -> str:
        """The compound command that starts here, if one does, without its redirections."""
        token = self.peek()
        if self.arithmetic("(("):
            return ""
        if token == "[[":
            self.skip(self.skip_to("]]"))
        elif token == "case":
            self.skip(token)
            self.peek()
            self.word()
            return self.block("esac", stdin)
        elif token in CLOSERS:
            self.skip(token)
            outer = self.shell.variables
            if token in ("for", "select") and self.peek() != "(":
                words, _ = self.words()  # NAME in VALUES
                self.shell.assign([first_of(words, "") + "=" + (one_of(words[2:]) or UNKNOWN)])
            output = self.block(CLOSERS[token], stdin)
            if token == "(":
                self.shell.variables = outer
            return output
        return ""

    def command(self, stdin: str) -> str:
        shell = self.shell
        self.stdin = stdin
        if self.text.startswith(("time {", "time for ", "time while "), self.at):
            self.skip("time ")
        start, outer = self.at, shell.variables
        output = self.compound(stdin)
        if self.at == start:
            return self.simple_command(stdin)
        text, inner = self.text[start : self.at], shell.variables
        shell.variables = outer  # its redirections were opened first
        _, redirected = self.words(most=0)
        if redirected and not redirected.startswith(UNKNOWN):
            # Only after `done < <(find …)` is the input of a loop known, so it is read again.
            output = Reader(text, shell).block("", redirected)
        shell.variables = inner
        return output

    def simple_command(self, stdin: str) -> str:
        shell = self.shell
        start, outer = self.at, shell.variables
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
        output = shell.run(words, redirected or stdin)
        if output == DOWNLOAD and re.search(r"[ &1]> ?/dev/null", self.text[start : self.at]):
            output = ""
        if words and assignments:  # they held for this command alone
            names = [assignment.partition("=")[0] for assignment in assignments]
            shell.assign([f"{name}={outer.get(name, UNKNOWN)}" for name in names])
        return output

    def definition(self) -> str:
        """A function's body is judged where it stands, but its `cd` has not happened yet."""
        outer = self.shell.variables
        while (token := self.peek()) == "\n" or self.take("()"):
            self.skip(token.strip("("))
        self.compound(UNKNOWN)
        self.shell.variables = outer
        return ""

    def words(self, most: int = sys.maxsize) -> tuple[list[str], str]:
        """The words of a simple command, and its input if that is redirected."""
        words: list[str] = []
        stdin = ""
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
                if words[0] in DOWNLOADERS.split():
                    self.stdin = DOWNLOAD  # for a later `>(sh)`
        return words, stdin

    def redirect(self, operator: str) -> str:
        """Judge a redirection of output, or return the text that one of input gives."""
        self.peek()
        start = self.at
        word = self.word()
        if operator in ("<<", "<<-"):
            written = self.text[start : self.at]
            delimiter = "".join(char for char in written if char not in "'\"\\")
            body = self.document(delimiter, strip_tabs=operator == "<<-")
            is_quoted = delimiter != written
            return body if is_quoted else Reader(body, self.shell).quoted("")
        if operator == "<" and not word.startswith(PIPE_FILE):
            return CONTENT_OF + word
        if operator in ("<", "<<<"):
            return word.removeprefix(PIPE_FILE)
        is_descriptor = operator.endswith("&") and (word.isdigit() or word == "-")
        if not is_descriptor:
            self.shell.write(self.shell.spread(word))
        return ""

    def document(self, delimiter: str, strip_tabs: bool) -> str:
        """Read ahead to a here-document's body, which `skip` will then jump over."""
        at = self.after_documents  # it follows an earlier one of the same line
        if at <= self.at:
            at = self.next_line(self.at)
        lines = []
        while at < len(self.text):
            line = self.text[at : self.next_line(at)]
            at += len(line)
            if strip_tabs:
                line = line.lstrip("\t")
            if line.removesuffix("\n") == delimiter:
                break
            lines.append(line)
        self.after_documents = at
        return "".join(lines) or "\n"

    def next_line(self, at: int) -> int:
        return self.text.find("\n", at) + 1 or len(self.text)

    def word(self, stops: str = ENDS_WORD) -> str:
        parts = [self.tilde()]
        if opener := self.take("<(", ">("):
            parts = [PIPE_FILE + self.substitute(self.stdin if opener == ">(" else UNKNOWN)]
        while True:
            plain = self.until(stops + "\\'\"$`=")
            parts.append(plain.translate(MARK_BRACES))
            if self.take("=("):
                earlier = [self.shell.variables.get(plain[:-1], "")] if plain.endswith("+") else []
                parts[-1] = plain.removesuffix("+") + "=" + one_of(earlier + self.nested())
            elif plain.endswith(("!", "@", "*", "+", "?")) and self.take("("):  # `!(a)` is all but `a`
                self.nested()
                parts[-1] = parts[-1][:-1] + ("*" if plain.endswith("!") else UNKNOWN)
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
        return os.path.expanduser("~" + user) if user else self.shell.variables["HOME"]

    def quoted(self, closer: str) -> str:
        parts = [self.until(closer + "\\$`")]
        while self.at < len(self.text) and not self.take(closer):
            if escape := self.take("\\\\", "\\$", "\\`", "\\\n", "\\" + closer):
                parts.append(escape[-1].strip("\n"))
            else:
                parts.append(self.take("\\") or self.expansion())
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
        if self.take(opener):
            self.nested()
            if self.take(")"):
                return True
        self.shell.spend(self.at - start)
        self.at = start
        return False

    def nested(self) -> list[str]:
        """The words in brackets that are not commands, although they can hold substitutions."""
        depth, words = 1, []
        while depth and (token := self.peek()):
            depth += {"(": 1, ")": -1}.get(token, 0)
            if token[0] in ENDS_WORD:
                self.skip(token)
            else:
                words.append(self.word())
        return words

    def substitute(self, stdin: str) -> str:
        outer = self.shell.variables
        output = self.block(")", stdin)
        self.shell.variables = outer
        return output.rstrip("\n") or UNKNOWN

    def expansion(self) -> str:
        """The value of what starts at a `$` or a backquote."""
        if self.take("`"):
            script = re.sub(r"\\([\\`$])", r"\1", self.escaped("`"))
            return self.shell.subshell(script, UNKNOWN).rstrip("\n") or UNKNOWN
        if self.arithmetic("$(("):
            return UNKNOWN
        if self.take("$("):
            return self.substitute(self.stdin)
        if self.take("${"):
            value = self.modified(self.variable())
        else:
            self.skip("$")
            value = self.variable()
        self.shell.spend(len(value))
        return value

    def variable(self) -> str:
        """The value of the variable whose name starts here."""
        start = self.at
        while self.text[self.at : self.at + 1].isalnum() or self.text.startswith("_", self.at):
            self.at += 1
        name = self.text[start : self.at] or self.take(*"@*#?$!-")
        if not name:
            return "$"
        may_be_unset = name.isidentifier() and name not in os.environ
        return self.shell.variables.get(name, UNSET if may_be_unset else UNKNOWN)

    def modified(self, value: str) -> str:
        """What the rest of `${NAME…}` makes of the variable's value."""
        if self.take("["):  # any element of an array may be the one
            self.word("]")
            self.take("]")
        if self.take("}", "%/}"):
            return value
        if self.take("%/*}"):
            return dirname(value) or UNKNOWN
        has_default = self.take(":-", "-", ":=", "=")
        is_required = self.take(":?", "?")
        default = self.word("}")
        self.take("}")
        if (has_default or is_required) and value not in (UNKNOWN, UNSET):
            return value
        return default if has_default and default else UNKNOWN


def judge(data: bytes) -> list[str]:
    """The questions for the user. Raises BlockedError, or another exception if the event cannot be judged."""
    try:
        event = json.loads(data.decode(errors="replace"), parse_int=float)
        name, tool = event["hook_event_name"], event["tool_name"]
        command = event["tool_input"].get("command")
    except Exception:
        raise ValueError("stdin holds no tool event") from None
    if (name, tool) != ("PreToolUse", "Bash") or not isinstance(command, str):
        raise ValueError("not a Bash command that is about to run")
    cwd = event.get("cwd")
    if not (isinstance(cwd, str) and os.path.isabs(cwd)):
        cwd = os.getcwd()
    shell = Judge(cwd, effort=2_000_000 + 40 * len(command))
    try:
        Reader(command.replace("\0", "").encode(errors="replace").decode(), shell).block("", UNKNOWN)
    except (ValueError, RecursionError):
        if not shell.project.questions:
            raise
    return list(dict.fromkeys(shell.project.questions))


def printable(text: str) -> str:
    return "".join(char if char.isprintable() else "*" for char in text)


def main() -> int:
    try:
        questions = judge(sys.stdin.buffer.read())
    except BlockedError as error:
        reason = printable(str(error))
        print(f"[guard] Blocked: {reason}. If it is needed, stop and ask the user.", file=sys.stderr)
        return 2
    except Exception as error:  # a fault of the guard must not stop the work
        print("[guard] skip:", *str(error).split(), file=sys.stderr)
        return 0
    if questions:
        reason = printable(f"[guard] {'. '.join(questions[:5])}.")
        answer = {
            "hookEventName": "PreToolUse",
            "permissionDecision": "ask",
            "permissionDecisionReason": reason,
        }
        print(json.dumps({"hookSpecificOutput": answer}))
    return 0


if __name__ == "__main__":
    code = main()
    sys.stdout.flush()
    os._exit(code)  # a tenth of the time would go into tidying up the interpreter
