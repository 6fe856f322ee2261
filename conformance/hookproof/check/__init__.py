"""Find faults in hooks by reading them. Nothing here runs a user's code. See docs/analysis.md."""
