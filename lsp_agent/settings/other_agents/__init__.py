"""Reads what users have set up for other agents: Claude Code, Codex, Cursor and Copilot."""
