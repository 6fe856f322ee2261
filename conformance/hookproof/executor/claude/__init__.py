"""The part of driving the real Claude Code that has to be where it runs."""
