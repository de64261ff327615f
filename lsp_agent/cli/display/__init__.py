"""Draws events and results: as plain text, JSON Lines, SARIF, or for a person at a terminal."""
