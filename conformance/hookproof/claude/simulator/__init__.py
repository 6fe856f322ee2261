"""The simulator of Claude Code: it delivers an event, or plays a whole session, without the CLI."""
