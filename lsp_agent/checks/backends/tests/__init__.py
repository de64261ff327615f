"""Runs the project's own tests on the draft, and finds those that the change breaks."""
