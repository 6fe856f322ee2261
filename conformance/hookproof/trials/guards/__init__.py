"""What the relations about guards share: calls that a guard stops, and what to turn them into."""
