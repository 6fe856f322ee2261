"""Small things that know nothing of hooks."""
