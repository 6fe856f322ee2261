"""The engine takes cases through cells. It knows no kind of subject, and nothing of Claude Code."""
