"""Fixing what the checkers report, in bulk."""
