"""All that `replay` does: send the events of real sessions through the hooks of today."""
