"""Compares texts, groups their differences into hunks, and merges them."""
