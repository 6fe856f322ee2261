"""Backends on this machine: the sandbox, and none."""
