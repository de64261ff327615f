"""What the user has written down for the agent: instructions, memory and skills."""
