"""The reader of Python, and of JavaScript translated into Python's tree. It starts in statements.py."""
