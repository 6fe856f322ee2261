"""The events that trials make up. They are data for the hook: nothing carries them out."""
