#!/bin/sh
# Install the formatter in a temporary project, and send it the events that two Writes would cause.
set -eu
reference=$(dirname "$0")/../reference
CLAUDE_PROJECT_DIR=$(mktemp -d)
trap 'rm -rf "$CLAUDE_PROJECT_DIR"' EXIT
menu=$CLAUDE_PROJECT_DIR/data/menu.json
mkdir -p "$CLAUDE_PROJECT_DIR/.claude/hooks" "$CLAUDE_PROJECT_DIR/data"
cp "$reference/format_json.py" "$CLAUDE_PROJECT_DIR/.claude/hooks/"

write_menu() {
    printf '%s\n' "$1" >"$menu"
    printf 'Claude writes data/menu.json:\n%s\n\n' "$1"
    status=0
    printf '{"hook_event_name":"PostToolUse","tool_name":"Write","tool_input":{"file_path":"%s"}}\n' "$menu" |
        python3 -IS "$CLAUDE_PROJECT_DIR/.claude/hooks/format_json.py" 2>&1 || status=$?
    printf 'The hook exits %d, and the file holds:\n%s\n\n' "$status" "$(cat "$menu")"
}

write_menu '{"title":"周末菜单","servings":2,"items":["米饭","番茄"],"enabled":true}'
write_menu '{"title":"周末菜单","servings":2,}'
