"""Follow a handler through its command and scripts, on every path at once, and keep language-neutral facts."""
