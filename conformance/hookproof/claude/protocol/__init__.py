"""What Claude Code does with hooks, written once and held to the real CLI by the protocol suite."""
