"""What the user has written down for the agent: instructions, memory, skills and commands."""
