"""All that is particular to Claude Code: its protocol, our simulator of it, and the real CLI."""
