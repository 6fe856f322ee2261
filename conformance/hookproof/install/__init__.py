"""Put a reference hook into a project, and take it out again."""
