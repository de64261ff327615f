"""Fixing what the checkers report, in bulk. A fix is kept only if it removes an error and adds none."""
