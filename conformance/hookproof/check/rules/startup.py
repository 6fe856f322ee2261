"""Faults that keep a script from starting or running. The analysis reports them as it follows the hook."""

from hookproof.check.rules.section import Section

SECTION = Section("The machine")

NOT_EXECUTABLE = SECTION.rule(
    "not-executable",
    summary="The script is run directly but has no execute bit.",
    advice="Run `chmod +x` on it, and commit the mode.",
)
BAD_SHEBANG = SECTION.rule(
    "bad-shebang",
    summary="The `#!` line is missing or cannot be used.",
    advice="Start the file with a line such as `#!/usr/bin/env bash`.",
)
LINE_ENDINGS = SECTION.rule(
    "line-endings",
    summary="CRLF line endings or a byte order mark break the script.",
    advice="Save it with LF and no byte order mark.",
)
WRONG_INTERPRETER = SECTION.rule(
    "wrong-interpreter",
    summary="The script is started by the interpreter of another language.",
    advice="Start it with its own interpreter.",
)
SYNTAX_ERROR = SECTION.rule(
    "syntax-error",
    summary="The script does not parse, or uses a name that it never defines.",
    advice="Correct the script.",
)
BASHISM = SECTION.rule(
    "bashism",
    summary="A feature of bash is used under `sh`, which is dash on Debian and Ubuntu.",
    advice="Run the code with bash, or write it for POSIX sh.",
    platform="linux",
)
MISSING_PROGRAM = SECTION.rule(
    "missing-program",
    summary="This machine lacks the hook's program, runtime or parser. A warning: its users may have it.",
    advice="Install it. If some users may lack it too, test for it with `command -v`, and say so.",
)
MODULE_SYSTEM = SECTION.rule(
    "module-system",
    summary="`require` is used in an ES module, or `import` in CommonJS.",
    advice="Rename the file to `.cjs` or `.mjs`, to suit its code.",
)
DEV_STREAM = SECTION.rule(
    "dev-stream",
    summary="`/dev/stdin`, `/dev/stdout` or `/dev/stderr` is opened, but on Linux it is a socket.",
    advice="Read descriptor 0 (plain `cat`), and write with `>&2`.",
    platform="linux",
)
NO_TERMINAL = SECTION.rule(
    "no-terminal",
    summary="The hook opens `/dev/tty`.",
    advice="Use `systemMessage` or `terminalSequence`.",
)
