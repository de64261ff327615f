"""Reads the edits that models write, and finds or mends their usual slips."""
