"""The chat's commands, written once for the terminal and for every editor."""
