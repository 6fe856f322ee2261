"""What the authors of hooks tend to write. The rules and the trials both go by it."""

import re

from hookproof.util.lazy_pattern import lazy_pattern

# A message that says no.
REFUSAL = lazy_pattern(
    r"\bblock(?:ed|ing)\b|\bden(?:ied|y)\b|\brefus|\bnot (?:allowed|permitted)|forbidden|prohibited",
    re.IGNORECASE,
)
# A message that only advises.
ADVICE = lazy_pattern(
    r"warn|\b(?:note|notice|hint|tip|remind\w*|consider|heads.up|fyi|non-blocking)\b|⚠", re.IGNORECASE
)
# A message about what was not done.
DRY_RUN = lazy_pattern(r"\bwould\b|skip", re.IGNORECASE)
# Code that is meant to block, in any language.
BLOCK = lazy_pattern(r"""\b(exit|exitCode|return|SystemExit)[ (=]+2\b|["'](deny|block)\\?["']""")

# What tutorials and other agents call each field of the event.
WRONG_FIELD_NAMES = {
    "prompt": (
        *("user_prompt", "userPrompt", "message", "user_message", "user_input"),
        *("input", "text", "query", "content"),
    ),
    "tool_input": (
        *("toolInput", "input", "parameters", "params"),
        *("args", "arguments", "tool_args", "tool_params"),
    ),
    "tool_response": ("tool_output", "tool_result", "output", "result", "response"),
    "tool_name": ("toolName", "tool", "name"),
    "hook_event_name": ("event", "hook_event", "event_name", "hook_type"),
    "last_assistant_message": ("message", "response", "last_message"),
    "file_path": (
        *("path", "filePath", "filepath", "file"),
        *("filename", "file_name", "target_file", "notebook_path"),
    ),
    "notebook_path": ("file_path",),
    "command": ("cmd",),
    "new_string": ("new_str", "newString", "new_text", "new_content", "content"),
    "content": ("contents", "text", "file_text", "new_content", "new_string"),
    "stdout": ("output",),
}

# The events that come while the agent is still in the project's root.
BEFORE_ANY_CD = ("SessionStart", "Setup", "InstructionsLoaded")

# A server or a CI runner lacks these, and the machine that the hook is meant for has them.
DESKTOP_PROGRAMS = (
    *("osascript", "afplay", "say", "open", "terminal-notifier", "pbcopy", "powershell", "powershell.exe"),
    *("notify-send", "dunstify", "zenity", "kdialog", "xdg-open", "xclip", "wl-copy", "wsl-notify-send.exe"),
    *("aplay", "paplay", "pw-play", "play", "ffplay", "mpg123", "mpv", "canberra-gtk-play", "espeak"),
    *("spd-say", "ntfy", "tmux"),
)
