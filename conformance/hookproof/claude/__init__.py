"""All that is particular to Claude Code: its protocol, our model of it, and the real CLI."""
