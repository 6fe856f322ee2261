cat "$(dirname "$0")/message.txt" >&2
