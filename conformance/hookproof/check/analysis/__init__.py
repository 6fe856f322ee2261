"""Follow a handler through its command and scripts, on all paths at once, and gather the facts."""
