"""How the host turns a command handler into a process."""

from collections.abc import Mapping


def argv_for(command: str, args: list[str] | None, placeholders: Mapping[str, str]) -> list[str] | None:
    """Shell form without `args`, exec form with them. None if the host would not start it."""
    if args is None:
        return ["/bin/sh", "-c", command]
    words = [command, *args]
    if not any("${CLAUDE_PROJECT_DIR}" in word for word in words):
        return words
    root = placeholders.get("CLAUDE_PROJECT_DIR")
    return None if root is None else [word.replace("${CLAUDE_PROJECT_DIR}", root) for word in words]
