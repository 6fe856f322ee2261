"""Read what a real session left behind. Claude Code calls the format internal, and changes it."""
