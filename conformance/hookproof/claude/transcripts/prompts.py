"""Find the prompts that hooks hear of. Claude Code writes much else in the user's name."""

import re

from hookproof.claude.transcripts.lines import Line

BLOCKED = "UserPromptSubmit operation blocked by hook:\n"
STOPPED = "Operation stopped by hook"
ORIGINAL = "\n\nOriginal prompt: "
INTERRUPTED = "[Request interrupted by user"
_NO_PROMPT = ("<local-command-", "<command-name>", "<bash-", INTERRUPTED)
_SLASH_COMMAND = re.compile(
    r"<command-message>.*?<command-name>([^<]*)</command-name>\s*(?:<command-args>(.*)</command-args>)?",
    re.DOTALL,
)


def prompt_in(line: Line) -> str | None:
    """A prompt that a hook blocked is only in the notice about that."""
    if line.type == "system" and str(line.content).startswith(BLOCKED):
        return str(line.content).partition(ORIGINAL)[2] or None
    text = line.message.text
    if line.type != "user" or line.is_meta or line.is_compact_summary or text.startswith(_NO_PROMPT):
        return None
    if command := _SLASH_COMMAND.match(text):
        return " ".join(filter(None, command.groups()))
    return text or None
