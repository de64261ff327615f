"""Runs the user's hooks: commands that see, and can refuse, what the agent does."""
