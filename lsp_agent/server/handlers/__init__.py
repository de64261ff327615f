"""Answers the editor's requests."""
