"""Starts a permitted command in its place, and brings what it changed into the draft."""
