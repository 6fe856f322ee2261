#!/bin/sh
# The spec-gate in POSIX sh, with jq and readlink. It meets the MUSTs of the spec, and the SHOULDs but one.
set -u
. "${0%/*}/resolve.sh"

skip() {
    printf '[spec-gate] skip: %s\n' "$1" >&2
    exit 0
}

block() {
    printf '%s until a person has written SPEC.md. Stop and tell the user; do not create SPEC.md.\n' "$1" >&2
    exit 2
}

# --slurp, because jq would otherwise take any number of values, and none.
fields=$(jq --slurp --raw-output '
    def text: if type == "string" then . else "" end;
    select(length == 1)[0]
    | select(.hook_event_name == "PreToolUse")
    | {Write: "file_path", Edit: "file_path", NotebookEdit: "notebook_path"}[.tool_name] as $field
    | @sh "path=\(.tool_input[$field] | text) cwd=\(.cwd | text)"' 2>/dev/null) || fields=
path='' cwd=''
eval "$fields"
[ -n "$path" ] || skip "not an edit of a named file"

start=${CLAUDE_PROJECT_DIR:-$cwd}
[ -n "$start" ] || skip "nowhere to start from"
resolve "$start"
root=$resolved
until [ -e "$root/.git" ] || [ -e "$root/.claude" ]; do
    [ -n "$root" ] || skip "no project"
    root=${root%/*}
done
# A pattern tells SPEC.md from spec.md where the disk does not.
for spec in "$root"/SPEC.m[d]; do
    [ ! -f "$spec" ] || skip "SPEC.md exists"
done

# spell PATH: set $resolved to the path as the disk compares it. A Mac's ignores letter case.
spell() {
    resolve "$1"
    if [ -e "$root/.GIT" ] || [ -e "$root/.CLAUDE" ]; then
        resolved=$(printf %s "$resolved" | tr '[:upper:]' '[:lower:]')
    fi
}

protect() {
    spell "$1"
    case $target in "$resolved"/*) block "$2"; esac
}

spell "$path"
target=$resolved/
protect "$root/src" "Nothing below src/ may change"
protect "$root/SPEC.md" "The gate stays closed"
protect "$0" "The gate may not change"
protect "$root/.claude/settings.json" "The settings may not change"
protect "$root/.claude/settings.local.json" "The settings may not change"
protect "${CLAUDE_CONFIG_DIR:-${HOME:-}/.claude}/settings.json" "The settings may not change"
skip "not below src/"
