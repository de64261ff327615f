"""Tool calls: what a tool is, and the gate that validates, permits, runs and records each call."""
