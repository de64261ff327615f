"""Records what a command does to the real files."""
