"""Runs a task: the model and its tools take turns, and the finished draft is checked."""
