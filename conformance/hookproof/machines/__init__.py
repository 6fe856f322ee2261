"""Where the executor runs: in this process, or in a container."""
