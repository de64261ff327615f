"""Looks after what is around the agent: the set-up, permissions, MCP servers, pages and schedules."""
