"""What `hookproof test` finds by running hooks."""

from hookproof.check.finding import Rule

_RULES: tuple[Rule, ...] = (
    Rule(
        "trial-start",
        "The handler does not start, so it does nothing, or blocks by accident.",
        "Correct the command, or install the program that it names.",
    ),
    Rule(
        "trial-crash",
        "The handler fails on an ordinary event, so whatever it guards goes through.",
        "Run `hookproof fire` with this event to see all of its output.",
    ),
    Rule(
        "trial-hang",
        "The handler does not end in time. The session waits for it, and then drops its answer.",
        'Make it end sooner, raise its `timeout`, or set `"async": true` if nothing waits for its answer.',
    ),
    Rule(
        "trial-blocks-everything",
        "The handler blocks every event that it gets, however harmless.",
        "Check its condition, or narrow it with `matcher` or `if`.",
    ),
    Rule(
        "trial-allows-everything",
        "The handler answers `allow` to everything that it does not deny, which skips the permission prompt.",
        "Print nothing and exit 0 when the hook has no objection.",
    ),
    Rule(
        "trial-ignored-output",
        "The handler prints something that the host ignores or rejects.",
        "Print one JSON object, made by a JSON library, and nothing else on stdout. With exit 2, use stderr.",
    ),
    Rule(
        "trial-no-block",
        "The handler objects to an event, but not in a way that stops it.",
        "Let exit code 2 reach the host, from a handler that is not async, or print a `deny` decision.",
    ),
    Rule(
        "trial-wrong-input",
        "The handler reacts only to input in a form that the host never sends.",
        "Read the JSON on stdin. `hookproof fire --payload` shows its fields; file paths are absolute.",
    ),
    Rule(
        "trial-stop-loop",
        "The handler blocks every Stop, so the agent goes on until the host gives up.",
        "Exit 0 when the event's `stop_hook_active` is true.",
    ),
    Rule(
        "trial-spaces",
        "The handler stops working when the path of the project or plugin has a space.",
        'Put double quotes around every path, as in "$CLAUDE_PROJECT_DIR"/script.sh.',
    ),
    Rule(
        "trial-cd",
        "The handler stops working once the agent has changed folder.",
        'Start every path from "$CLAUDE_PROJECT_DIR" or "$CLAUDE_PLUGIN_ROOT".',
    ),
    Rule(
        "trial-shell",
        "The handler works only when /bin/sh is dash, or only when it is bash.",
        "Keep to POSIX sh, or move the code into a script that is started with bash.",
    ),
    Rule(
        "trial-text",
        "The handler stops working when its input has quotes, backslashes, several lines or non-ASCII text.",
        "Read and write JSON with a JSON library, as UTF-8. In a shell, use printf '%s' and not echo.",
    ),
    Rule(
        "trial-large-input",
        "The handler stops working on a large event.",
        "Read all of stdin, and pass it on through a pipe: an argument or a variable holds 128 KiB at most.",
    ),
    Rule(
        "trial-not-tried",
        "The handler could not be tried, so nothing is known about it.",
        "Write a case for it, or try it in a session.",
    ),
    Rule(
        "case-failed",
        "One of the project's own cases does not hold.",
        "Run `hookproof test -k ID` to see it explained.",
    ),
    Rule(
        "case-missing",
        "The project has cases, and none of them reaches this handler.",
        "Add one, for example with `hookproof fire --save`.",
    ),
)
TRIAL_RULES = {rule.id: rule for rule in _RULES}
