"""Turns the permissions of Cursor's command line into Claude Code's form, which is close to it."""

import re
from typing import Any


def as_claude_settings(document: dict[str, Any]) -> dict[str, Any]:
    """Returns the `deny` rules. Cursor's allow rules name only a program, which grants too much to take over."""
    permissions = document.get("permissions")
    if not isinstance(permissions, dict):
        return {"permissions": permissions}
    denied = permissions.get("deny") or []
    taken = {"deny": list(map(_as_claude_rule, denied)) if isinstance(denied, list) else denied}
    if permissions.get("allow"):
        taken["allow (only Cursor's deny rules are used)"] = []
    return {"permissions": taken}


def _as_claude_rule(written: object) -> object:
    if not (isinstance(written, str) and (parts := re.fullmatch(r"(\w+)\((.+)\)", written.strip()))):
        return written
    tool, pattern = parts.groups()
    first, has_more, rest = pattern.partition(":")
    if tool == "Shell":
        return "Bash" if pattern == "*" else f"Bash({first} {rest if has_more else '*'})"
    if tool == "Mcp":
        return f"mcp__{first}__{rest or '*'}"
    if tool in ("Read", "Write") and pattern.startswith("/"):
        return f"{tool}(/{pattern})"
    return written
