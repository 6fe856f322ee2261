"""What a trial puts around a hook: stubs, the files and git states that it asks for, and transcripts."""
