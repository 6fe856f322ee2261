"""Every rule. docs/rules.md is made from this table."""

from hookproof.check.findings import Rule
from hookproof.check.trial_table import TRIALS

# fmt: off
SECTIONS: dict[str, tuple[Rule, ...]] = {
    "Configuration": (
        Rule("invalid-syntax", "The file is not valid JSON or YAML, so the host drops it.",
             "Correct the syntax. JSON has no comments and no trailing commas."),
        Rule("invalid-setting", "A setting has the wrong type, so the host drops the file and its hooks.",
             "Give the setting the type that the message names."),
        Rule("invalid-manifest", "The plugin's manifest is not valid, so the plugin does not load.",
             "Correct the key that the message names."),
        Rule("missing-hooks-file", "The manifest names a hooks file that does not exist.",
             "Add the file, or correct the path."),
        Rule("misplaced-hooks", "Events stand outside the `hooks` object.",
             'Write `{"hooks": {"EVENT": [...]}}`.'),
        Rule("unread-file", "Hooks are in a file that the host does not read.",
             "Move them to `.claude/settings.json`, or to `hooks/hooks.json` beside `.claude-plugin/`."),
        Rule("unknown-event", "There is no such event. An error if it is a near miss of one.",
             "Use the name of an event."),
        Rule("invalid-entry", "A matcher group is malformed. Under PreToolUse that voids the file.",
             'Write `{"matcher": "A|B", "hooks": [HANDLER]}`.'),
        Rule("invalid-handler", "A handler lacks a key, or has one of the wrong type.",
             "Correct the key that the message names."),
        Rule("unsupported-type", "The event does not run handlers of this type.", "Use a command handler."),
        Rule("unknown-key", "The host ignores this key. An error if a filter or `onFailure` is lost.",
             "Correct, move or remove the key."),
        Rule("repeated-key", "A key stands twice in one object, and only its last value counts.",
             "Merge the two values."),
        Rule("hooks-disabled", "A setting switches hooks off.", "Remove the setting."),
        Rule("not-started", "The command has a placeholder with no value here, so it is not started.",
             "Use `${CLAUDE_PROJECT_DIR}` in settings, and `${user_config.*}` only in a plugin's `args`."),
        Rule("timeout-in-milliseconds", "`timeout` is 1000 or more, in round thousands or halves.",
             "Give it in seconds."),
    ),
    "Matchers": (
        Rule("matcher-never-matches", "The matcher, or a name in it, matches nothing that the host sends.",
             "List exact names with `|`, or write a JavaScript regular expression. Case counts."),
        Rule("matcher-is-a-rule", "The matcher is written as a permission rule.",
             "Match the tool's name, and put the rule in the handler's `if`."),
        Rule("matcher-ignored", "The event takes no matcher.", "Remove it, and filter in the script."),
        Rule("if-never-holds", "No event can meet the handler's `if`.",
             "Give one rule, such as `Bash(git push *)`, for a tool that the matcher lets through."),
        Rule("if-after-cd", "The path in an `if` stops matching when the agent changes folder.",
             "Start the path with `/`, which is the project's root, or with `**/`."),
    ),
    "Paths and quoting": (
        Rule("missing-script", "A file that the hook needs does not exist.", "Correct the path."),
        Rule("relative-path", "A relative path is looked up in the agent's current folder.",
             'Start it with `"$CLAUDE_PROJECT_DIR"` or `"$CLAUDE_PLUGIN_ROOT"`.'),
        Rule("unquoted-path", "A path splits into several words when it has a space.",
             "Put it in double quotes. For xargs, use `-I{}`."),
        Rule("unexpanded-path", "A variable or `~` is taken literally.",
             "Use double quotes in a shell, and `${CLAUDE_PROJECT_DIR}` with braces in `args`."),
        Rule("exec-form", "With `args` there is no shell, and `command` is one program's name.",
             "Move the other words to `args`, or drop `args`."),
        Rule("missing-module", "An import cannot be found where the hook is installed.",
             "Import relative to the script's own folder, not through the name of a folder above it."),
    ),
    "The machine": (
        Rule("not-executable", "The script is run directly but has no execute bit.",
             "Run `chmod +x` on it, and commit the mode."),
        Rule("bad-shebang", "The `#!` line is missing or cannot be used.",
             "Start the file with a line such as `#!/usr/bin/env bash`."),
        Rule("line-endings", "CRLF line endings or a byte order mark break the script.",
             "Save it with LF and no byte order mark."),
        Rule("wrong-interpreter", "The script is started by the interpreter of another language.",
             "Start it with its own interpreter."),
        Rule("syntax-error", "The script does not parse, or uses a name that it never defines.",
             "Correct the script."),
        Rule("bashism", "A feature of bash is used under `sh`, which is dash on Debian and Ubuntu.",
             "Run the code with bash, or write it for POSIX sh."),
        Rule("unportable-flag", "A flag or pattern does not work with the GNU tools of Linux.",
             "Use a form that both GNU and BSD tools accept."),
        Rule("missing-program", "A program is not installed on this machine.",
             "Install it, or test for it and block when it is missing."),
        Rule("module-system", "`require` is used in an ES module, or `import` in CommonJS.",
             "Rename the file to `.cjs` or `.mjs`, to suit its code."),
        Rule("dev-stream", "`/dev/stdin`, `/dev/stdout` or `/dev/stderr` is opened, but is a socket.",
             "Read descriptor 0 (plain `cat`), and write with `>&2`."),
        Rule("no-terminal", "The hook opens `/dev/tty`.", "Use `systemMessage` or `terminalSequence`."),
    ),
    "Input": (
        Rule("unknown-field", "The event has no such field. An error if a field that it has was meant.",
             "Read a field that `hookproof fire` shows."),
        Rule("input-not-on-stdin", "The event is expected in a variable, an argument or a `{{template}}`.",
             "Read the event as JSON from stdin."),
        Rule("stdin-read-twice", "The event is no longer on stdin when it is read.",
             "Read stdin once, into a variable."),
        Rule("input-not-parsed", "The event is used as an object, but was not parsed into one.",
             "Use `json.load(sys.stdin)`, or `JSON.parse(fs.readFileSync(0, 'utf8'))`."),
        Rule("mangled-input", "The shell changes the event's backslashes before it is parsed.",
             "Use `input=$(cat)` and `printf '%s' \"$input\"`."),
        Rule("never-true", "A comparison with the event can never hold.",
             "Compare with what the host sends: exact tool names, absolute paths, and `jq -r` for text."),
    ),
    "Output": (
        Rule("invalid-json", "The answer is not valid JSON.", "Build it with jq or a JSON library."),
        Rule("unescaped-json", "Text is pasted into JSON, which a quote or a line break then breaks.",
             "Use `jq -n --arg`, `json.dumps` or `JSON.stringify`."),
        Rule("invalid-output", "The host rejects the answer's shape.", "Correct the field that is named."),
        Rule("ignored-field", "The host does not read this field, or not at this level.",
             "Put an event's own fields in `hookSpecificOutput`, beside `hookEventName`."),
        Rule("text-around-json", "Other output on stdout spoils the JSON answer.",
             "Print one JSON object, and send everything else to stderr."),
        Rule("json-on-stderr", "The JSON answer goes to stderr.", "Print it on stdout."),
        Rule("reason-lost", "The hook exits 2, but its reason does not go to stderr.",
             "Write the reason to stderr."),
    ),
    "Control": (
        Rule("exit-code", "The hook refuses with a code other than 2, which does not block.", "Exit 2."),
        Rule("unheard", "The hook prints a message where nobody reads it, and does not block.",
             "Exit 2 with the reason on stderr, or print `additionalContext` in `hookSpecificOutput`."),
        Rule("block-swallowed", "An `exit 2` does not reach the host.",
             "Keep it out of pipelines, subshells, `|| true` and a bare `except:`."),
        Rule("cannot-block", "The hook blocks in a way that does not stop this event.",
             'Guard a tool on PreToolUse, with exit 2 or `permissionDecision: "deny"`.'),
        Rule("async-block", "A handler that blocks is `async`, so the host does not wait for it.",
             "Remove `async`."),
        Rule("allow-by-default", "A guard answers `allow` to all that it does not refuse.",
             "Print nothing, so that the usual permission check runs."),
        Rule("stop-loop", "A Stop hook blocks again after its own block.",
             "Exit 0 when `stop_hook_active` is true."),
        Rule("errexit", "Under `set -e`, a search that finds nothing ends the hook.",
             "Add `|| true`, or test the command with `if`."),
        Rule("never-blocks", "No event seems to lead to the guard's block. An error of `test` if none does.",
             "Call the function that holds the check, and look at the exits and conditions before it."),
        Rule("not-followed", "The hook is too long to be read to its end, so later faults are missed.",
             "Run `hookproof test`, and write cases for it."),
        Rule("outlasts-timeout", "The hook sleeps for longer than its `timeout`.", "Raise the `timeout`."),
    ),
    "Trials of `hookproof test`": TRIALS,
}
# fmt: on
RULES = {rule.id: rule for rules in SECTIONS.values() for rule in rules}

_INTRODUCTION = """\
# Rules

`hookproof check` reads settings, plugins, marketplaces, skills and agents, and follows each command into its
shell, Python and JavaScript files. It runs nothing. `hookproof check --rules` prints this page.

An **error** means that the hook does not work, or fails in an ordinary situation such as a space in the path
or an earlier `cd`. Errors alone make the exit code 1. A rule gives a **warning** where the fault depends on
something that the files do not show. `--fix` sets execute bits, converts line endings, and corrects quoting,
relative paths, names, time-outs and trailing commas in JSON files. It writes only inside the checked folder.

Scripts in other languages, TypeScript among them, and scripts over 1 MiB are only checked for being there and
being startable. Where code that is not followed can change a hook's streams or exit code, as an `EXIT` trap,
a decorator or `process.on("exit")` can, its answer is left to the trials of `hookproof test`. Programs are
looked up on this machine's `PATH`. The rules describe Linux, and were not tested on macOS or Windows.

## Switching a rule off

| Where | How |
| --- | --- |
| One run | `--ignore RULE`, or `--ignore RULE:GLOB` for some files |
| The project | `ignore = ["RULE", "RULE:GLOB"]` in `.hookproof.toml`, in the checked folder |
| One line of a script | `# hookproof: ignore[RULE]` or `// hookproof: ignore[RULE]`, on it or just above |
"""


def manual() -> str:
    lines = [_INTRODUCTION]
    for title, rules in SECTIONS.items():
        lines.append(f"\n## {title}\n\n| Rule | Fault | Fix |\n| --- | --- | --- |\n")
        for rule in rules:
            cells = (cell.replace("|", "\\|") for cell in (f"`{rule.id}`", rule.summary, rule.advice))
            lines.append(f"| {' | '.join(cells)} |\n")
    return "".join(lines)
