"""What works on only one of macOS and Linux. The analysis looks each command up in these tables.

What they say of macOS comes from documented behaviour and public reports, and was not run on a Mac.
"""

from msgspec import Struct

from hookproof.check.finding import Rule
from hookproof.check.rules.section import Section

SECTION = Section("macOS and Linux")

NOT_ON_MACOS = SECTION.rule(
    "not-on-macos",
    summary="A stock Mac lacks this: it has bash 3.2, also as `sh`, the tools of BSD, and Python 3.9.",
    advice="Use what both platforms have, test for it, or set `platforms` in `.hookproof.toml`.",
    platform="macos",
)
UNPORTABLE_FLAG = SECTION.rule(
    "unportable-flag",
    summary="A program, flag or pattern of macOS and BSD does not work with the GNU tools of Linux.",
    advice="Use what both platforms have, test for it, or set `platforms` in `.hookproof.toml`.",
    platform="linux",
)
MACOS_PYTHON = (3, 9)


class Form(Struct, frozen=True):
    """A way to call a program that one platform lacks."""

    programs: str  # with blanks between them
    arguments: str  # matches one argument, or two in a row, as written. Empty for any call
    advice: str
    counterpart: str = ""  # matches code that does the same on the other platform


_GNU_TOOLS = (
    Form("timeout", "", "Use the handler's own `timeout`, or test for it with `command -v`."),
    Form("flock", "", "Lock with `mkdir`, or test for it with `command -v`.", r"\b(shlock|lockf)\b"),
    Form("tac", "", "Use `sed '1!G;h;$!d'`.", r"\btail +-r"),
    Form("nproc", "", "Use `getconf _NPROCESSORS_ONLN`.", r"\b(sysctl|getconf)\b"),
    Form("setsid", "", "Use `nohup`."),
    Form("md5sum sha1sum sha256sum sha512sum", "", "Use `shasum` or `cksum`.", r"\b(shasum|md5|openssl)\b"),
    Form("shuf numfmt free getent pidof ionice taskset ss ip", "", ""),
    Form("python", "", "Call it `python3`.", r"\bpython3\b|\bactivate\b"),
    Form("stat", r"-L?c.*|--(format|printf).*", "Fall back to `stat -f`.", r"\bstat +-L?f"),
    Form(
        "date",
        r"-u?d.*|--(date|iso|rfc|utc).*",
        "Fall back to `date -v` or `-j`.",
        r"\bdate +(-u +)?-u?[vjr]",
    ),
    Form("date", r"""["']?\+.*%\d*N.*""", "Use whole seconds."),
    Form(
        "sed", r"-[Enr]*i (?!''$|\"\"$|['\"]?\.\w+['\"]?$).*", "Write `-i.bak`.", r"""\bsed .*-i +(''|"")"""
    ),
    Form(
        "sed",
        r"--(in-place|regexp-extended|expression|null-data).*|-[En]*z[En]*",
        "Use `-i.bak`, `-E`, `-e`.",
    ),
    Form("sed", r"""["'].*(?<!\\)\\[sSwWb].*""", "Use a class such as `[[:space:]]`."),
    Form("grep", r"-[a-zA-Z]*P[a-zA-Z]*|--perl-regexp", "Use `grep -E`, or perl."),
    Form("head", r"-[nc] ?-\d+", "Use `sed '$d'` to drop a last line."),
    Form("find", r"-(f?printf|regextype|executable|readable|writable)", "Use `-exec`."),
    Form("xargs", r"-d.*|--(delimiter|no-run-if-empty).*|-i", "Use `-0`, `-r` or `-I{}`."),
    Form("realpath", r"-[ems]+|--\w.*", "Use plain `realpath`, on a path that exists."),
    Form("readlink", r"-[em]+|--\w.*", "Use `readlink -f`."),
    Form("base64", r"-w.*|--wrap.*", "Pipe it through `tr -d '\\n'`."),
    Form("du", r"-[a-z]*b[a-z]*|--\w.*", "Use `du -k`, or `wc -c`."),
    Form("cp mv rm mkdir ps cut wc touch tr", r"--[a-z].*", "Use the short options of POSIX."),
    Form("mktemp", r"--suffix.*", "Give it a template that ends in X's."),
)
_BSD_TOOLS = (
    Form("stat", r"""-L?f ?["']?%.*""", "Try `stat -c` first.", r"\bstat +(-L?c|--format|--printf)"),
    Form("date", r"-u?[vj].*", "Try `date -d` first.", r"\bdate +(-u +)?(-u?d|--date)"),
    Form("sed", r"""-[En]*i (''|"")""", "Write `-i.bak`.", r"""\bsed .*-i +(?!''|"")"""),
    Form("base64", "-D", "Use `--decode`.", r"\bbase64 +(-d|--decode)"),
    Form("find", "-E", "Use `-name`, or filter with `grep -E`.", "-regextype"),
    Form("tail", "-r", "Use `sed '1!G;h;$!d'`.", r"\btac\b"),
    Form("xargs", "-J", "Use `-I{}`."),
    Form("md5", "", "Use `shasum` or `cksum`.", r"\bmd5sum\b"),
    Form("gtimeout gsed gdate gstat ggrep greadlink", "", "Test for it with `command -v`."),
)
TOOL_FORMS: dict[str, list[tuple[Rule, Form]]] = {}
for _rule, _forms in ((NOT_ON_MACOS, _GNU_TOOLS), (UNPORTABLE_FLAG, _BSD_TOOLS)):
    for _form in _forms:
        for _program in _form.programs.split():
            TOOL_FORMS.setdefault(_program, []).append((_rule, _form))

# What came with bash 4 or later: by the type of a node of the syntax tree, what its text starts with.
NEWER_BASH = {
    "expansion": r"\$\{[\w@*]+(\[[^]]*\])?(\^|,|@[A-Za-z]\}|:[^:}=?+-][^:}]*: *-\d)",
    "subscript": r"\w+\[-\d+\]",
    "variable_name": r"(EPOCHSECONDS|EPOCHREALTIME|BASHPID|SRANDOM)$",
    "declaration_command": r"(declare|local|typeset|readonly) +-[a-z]*[Anglu]",
    "test_operator": "-v$",
    "command": (
        r"(mapfile|readarray|coproc)\b|shopt .*\b(globstar|lastpipe|inherit_errexit)|wait +-n"
        r"|read\b.* -r?(N|t *\d*\.\d)|printf .*%\(.*\)T|exec +\{\w+\}"
    ),
    **dict.fromkeys(("|&", "&>>", ";&", ";;&"), ".+"),
}
# Paths that only Linux has.
LINUX_PATHS = ("/proc/", "/dev/shm")
LINUX_INTERPRETERS = ("/usr/bin/bash", "/usr/bin/sh", "/bin/python3")
