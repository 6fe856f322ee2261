"""Where a cell's processes run: in the sandbox, in Docker, or unconfined."""
