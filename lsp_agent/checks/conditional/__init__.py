"""Conditional code that a checker skips: that for other platforms, or for options that are off."""
