"""Shows pending proposals in the editor."""
