"""What can be known of a hook without running it. The analysis gathers this, and the rules judge it."""
