"""Judges a draft with the project's own checkers and tests. `checker.Checker` is the way in."""
