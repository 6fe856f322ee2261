"""Prove that a Claude Code hook does what its spec says."""

__version__ = "0.2.0"
