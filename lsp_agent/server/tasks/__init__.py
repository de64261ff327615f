"""Runs tasks while the editor goes on, and shows their progress and questions."""
