"""The reader of shell code. It starts in constructs.py."""
