"""Builds what the model is sent, and keeps it within the model's context window."""
