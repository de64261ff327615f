"""The one gate that every tool call passes, and the questions that it asks the user."""
