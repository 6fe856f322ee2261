"""What shells, interpreters and utilities print when something goes wrong."""

import os
import re

from hookproof.check.vocabulary import DESKTOP_PROGRAMS
from hookproof.util.lazy_pattern import lazy_pattern


def _any(*patterns: str) -> re.Pattern[str]:
    return lazy_pattern("|".join(patterns), re.MULTILINE)


_GAVE_UP = _any(
    r": (line )?\d+: ([Ss]yntax error|cannot (open|create)|Bad substitution|(set|cd|\.): |unexpected EOF|`)",
    r"parameter not set|can't open file|Can't open perl script|No such device or address",
    r"^(sed|grep|awk|jq|ls): |: error: .*arguments",
)
_BUG = _any(
    r"\b(Name|Reference|Import|ModuleNotFound|UnboundLocal|Indentation)Error",
    r"No module named|Cannot find (module|package)|cannot load such file|Can't locate \S+ in @INC",
    r"No such device or address|ENXIO|compile error",
    r"(invalid|unrecognized) option",
    r"(\[\[|source|function|declare|\$'\\r'): (command )?not found|unexpected operator|[Bb]ad substitution",
    r": \d+: Syntax error|line \d+: syntax error",
)
_OWN_EXCEPTION = _any(r"(Type|Attribute)Error|throw new", r'File "<(root|plugin)>.*\n.*\b(raise|assert) ')
_FAILURE = _any(
    r"Traceback|^Error \[|^Node\.js v\d|Error:|\wError\b|^jq: (parse )?error|^parse error",
    r"not found|No such file|Directory nonexistent|Is a directory|Permission denied|can't (open|read)",
    r"cannot (open|create)|unbound variable|ambiguous redirect|too many arguments|operator expected",
    r"Argument list too long",
)
_DESKTOP = "|".join(DESKTOP_PROGRAMS)
_SURROUNDINGS = _any(
    r"resolve host|ENOTFOUND|EAI_AGAIN|ECONNREFUSED|[Cc]onnection refused|[Ff]ailed to connect",
    r"name resolution|dns error|[Nn]etwork is unreachable|_(KEY|TOKEN|SECRET|URL)\b|WEBHOOK",
    rf"[ /]({_DESKTOP})(: (command )?not found| ENOENT)|/dev/tty|/Applications/",
    rf"No such file or directory: '({_DESKTOP})'",
    r"[Nn]ot a git repository|<root>/\.\./|\b(rustup|asdf|mise)\b",
)
# A traceback quotes the hook's code, and a guard against secrets names them there.
_QUOTED_CODE = lazy_pattern(r"""^ {4}(?!.*env).*["']\w*_(KEY|TOKEN|SECRET).*""", re.MULTILINE)
_NOT_INSTALLED = _any(
    r": ([^\s:]+): (?:command )?not found",
    r"env: \W?([\w.+-]+)\W?: No such file",
    r"(?:\d+|sh|xargs): ([^\s:]+): No such file or directory$",
    r"([^\s:]+): bad interpreter",
    r"spawn(?:Sync)? (\S+) ENOENT",
    r"_execute_child\n(?:.*\n){1,2}FileNotFoundError: .*: '([^']+)'",
    r"Failed to spawn: `([^`]+)`|Executable not found in \$PATH: \W?([\w.+-]+)",
    r"can't open file '([^']+)'",
)
_NO_PACKAGE = _any(
    r"No module named '?(\w+)",
    r"Cannot find (?:module|package) ['\"](<[^'\"]+|[./][^'\"]+|(?:@[\w.-]+/)?[\w.-]+)",
    r"cannot load such file -- ([\w-]+)|Can't locate (\S+)\.pm in @INC",
)
# Likeliest first. A stack's frames and quoted code hold such words too, but are indented.
_CAUSES = [
    lazy_pattern(pattern, re.MULTILINE)
    for pattern in (
        r"^[\w.]*(Error|Exception)( \[\w+\])?(: .*)?$",
        rf"^(?=\S)(?!Traceback).*({_BUG.pattern}|{_GAVE_UP.pattern}).*",
        rf"^(?=\S)(?!Traceback).*({_FAILURE.pattern}).*",
        r"^.*\b(?i:error|fatal|failed)\b.*",
    )
]


def shows_a_failure(text: str) -> bool:
    """For any hook in which something failed, whoever is to blame."""
    return bool(_FAILURE.search(text) or _BUG.search(text))


def line_with_the_cause(said: str) -> str:
    """Of a chain of exceptions the last, and of other complaints the first: the rest follow from it."""
    for pattern in _CAUSES:
        if lines := [found[0].strip() for found in pattern.finditer(said)]:
            return lines[-1] if "Traceback" in said else lines[0]
    return said.splitlines()[0].strip()


def shows_a_bug(text: str) -> bool:
    """For a hook with a mistake that no input could cause, such as a missing import."""
    return bool(_BUG.search(text))


def blames_the_hook(stderr: str) -> bool:
    """For a hook whose own code failed, and not a program that it gave our made-up command or file."""
    return shows_a_bug(stderr) or bool(_OWN_EXCEPTION.search(stderr))


def ends_by_giving_up(stderr: str) -> bool:
    """For a hook whose exit code 2 comes from an interpreter or a utility, and not from its own `exit`."""
    last_line = stderr.strip().rpartition("\n")[2]
    return bool(_GAVE_UP.search(last_line))


def does_not_find(stderr: str, path: str) -> bool:
    """That file itself, and not something that one of its lines asks for."""
    name = re.escape(path)
    said = rf"{name}: (No such file|not found)|(Cannot find module|cannot open|can't open file) '?{name}"
    return bool(re.search(said, stderr))


def fails_to_load(stderr: str) -> bool:
    """For a script that does not parse, or lacks a module. A SyntaxError may also be about JSON."""
    does_not_parse = re.search(r"^(Syntax|Indentation)Error: (?!.*JSON)", stderr, re.MULTILINE)
    return bool(does_not_parse or missing_packages(stderr))


def misses_a_session(stderr: str) -> bool:
    """For a hook that needs a network, secrets, a desktop or the folders around the project."""
    return bool(_SURROUNDINGS.search(_QUOTED_CODE.sub("", stderr)))


def lacks_a_repository(stderr: str) -> bool:
    """What follows is git's own usage text, and no word of the hook."""
    return "not a git repository" in stderr.lower()


def misses_the_real_home(stderr: str) -> bool:
    """For a hook that needs a file that the user's home folder has."""
    paths = [os.path.expanduser(f"~/{name}") for name in re.findall(r"<home>/([^\s:'\"]+)", stderr)]
    if re.search("cannot create|FileNotFoundError|ENOENT", stderr):
        paths = [os.path.dirname(path) for path in paths]
    return any(map(os.path.exists, paths))


def missing_programs(stderr: str) -> list[str]:
    """And scripts, by their paths."""
    return _captured(_NOT_INSTALLED, stderr)


def missing_packages(stderr: str) -> list[str]:
    return _captured(_NO_PACKAGE, stderr)


def _captured(pattern: re.Pattern[str], text: str) -> list[str]:
    return [name for found in pattern.finditer(text) for name in found.groups() if name]
