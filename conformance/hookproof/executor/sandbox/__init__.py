"""The means of confining a launch. docs/sandbox.md says which of them make up each mechanism."""
