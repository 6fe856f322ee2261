"""Compare an implementation with the reference on generated cases."""
