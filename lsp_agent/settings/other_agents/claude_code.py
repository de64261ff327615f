"""Turns Claude Code's `settings.json` into our rules and hooks."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

import msgspec

from lsp_agent.settings.files import parse_json, text_of
from lsp_agent.settings.hooks import Hook, HookEvent
from lsp_agent.settings.other_agents.setup_file import SetupFile

Json = dict[str, Any]
_RULE = re.compile(r"([\w*.:/-]+)(?:\(([^\0]*)\))?")
_MAY_DENY = re.compile(r"deny|\bask\b", re.IGNORECASE)
_RENAMED_TOOLS = {"MultiEdit": "Edit", "Task": "Agent", "SlashCommand": "Skill", "LS": "Glob", "NotebookRead": "Read"}
# A path rule for any of these tools is meant for all that read, or all that edit.
_PATH_TOOLS = {"Read": "Read", "Grep": "Read", "Glob": "Read", "Edit": "Edit", "Write": "Edit", "NotebookEdit": "Edit"}
_HOOK_KEYS = {"command": "command", "args": "args", "timeout": "timeout", "if": "when"}
_SECONDS, _PROMPT_SECONDS = 600, 30  # how long Claude Code gives a hook
_COSMETIC_KEYS = ("$schema", "type", "statusMessage")


def read_claude_settings(
    path: Path, *, anchor: Path, folder: Path | None, translate: Callable[[Json], Json] = dict
) -> SetupFile:
    """Reads one file. `/x` in a rule is under `anchor`. `x` is under `folder`, or with None, under each root.

    `translate` puts another program's file into this form.
    """
    found, text = SetupFile(path, "settings"), None
    try:
        document = translate(parse_json(text := text_of(path)))
    except (OSError, ValueError) as error:
        found.problem = f"cannot be read ({error.strerror})" if isinstance(error, OSError) else str(error)
        found.may_deny = text is None or bool(_MAY_DENY.search(text.replace("\0", "")))
        return found
    for key, value in document.items():
        if key == "permissions" and isinstance(value, dict):
            _read_permissions(value, found, anchor, folder)
        elif key == "hooks" and isinstance(value, dict):
            _read_hooks(value, found)
        elif key not in (*_COSMETIC_KEYS, "disableAllHooks") and value is not None:
            found.not_understood.append(key)
            found.may_deny |= key.casefold() in ("permissions", "deny") and bool(_MAY_DENY.search(f"{key}{value}"))
    if document.get("disableAllHooks") is True:
        found.once_trusted["disable_hooks"] = [True]
    return found


def _read_permissions(table: dict[str, Any], found: SetupFile, anchor: Path, folder: Path | None) -> None:
    for key, listed in table.items():
        if key not in ("allow", "ask", "deny"):
            found.not_understood.append(f"permissions.{key}")
            continue
        for written in listed if isinstance(listed, list) else filter(None, [listed]):
            if rule := our_rule(written, anchor, folder, allows=key == "allow"):
                (found.once_trusted if key == "allow" else found.always).setdefault(key, []).append(rule)
            else:
                found.not_understood.append(f"permissions.{key}: {written}")
                found.may_deny |= key != "allow" and "(!" not in str(written)  # to skip an exception denies more


def our_rule(written: object, anchor: Path, folder: Path | None = None, *, allows: bool = False) -> str | None:
    """Translates one of Claude Code's rules. Returns None if we have no such rule."""
    if not (isinstance(written, str) and (parts := _RULE.fullmatch(written.strip()))):
        return None
    tool, pattern = _RENAMED_TOOLS.get(parts[1], parts[1]), (parts[2] or "").strip()
    if pattern in ("", "*"):
        return tool
    if tool not in _PATH_TOOLS:
        pattern = pattern.replace("\N{NO-BREAK SPACE}", " ")  # it was copied from a web page
        return f"{tool}({pattern})"
    if pattern.startswith("!"):
        return None
    if pattern.startswith("//"):
        drive = anchor.drive and re.match(r"//([a-z])/", pattern)
        pattern = f"{drive[1].upper()}:{pattern[3:]}" if drive else pattern[1:]
    elif pattern.startswith("/"):
        pattern = _literal(anchor) + pattern
    elif not pattern.startswith("~"):
        if "/" not in (pattern if allows else pattern.removesuffix("/**")).rstrip("/"):
            pattern = f"**/{pattern}"
        if folder:
            pattern = f"{_literal(folder)}/{pattern}"
    return f"{_PATH_TOOLS[tool]}({pattern})"


def _literal(folder: Path) -> str:
    return re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", folder.as_posix().rstrip("/"))


def _read_hooks(table: dict[str, Any], found: SetupFile) -> None:
    for event, groups in table.items():
        if event not in get_args(HookEvent) or not isinstance(groups, list):
            found.not_understood.append(f"hooks.{event}")
            continue
        for group in groups:
            if isinstance(group, dict) and isinstance(group.get("hooks"), list):
                for handler in group["hooks"]:
                    _read_hook(event, group.get("matcher") or "", handler, found)
            else:
                found.not_understood.append(f"hooks.{event}: an entry with no list of `hooks`")


def _read_hook(event: str, matcher: object, handler: object, found: SetupFile) -> None:
    if not isinstance(handler, dict) or handler.get("type", "command") != "command":
        kind = handler["type"] if isinstance(handler, dict) else type(handler).__name__
        found.not_understood.append(f"hooks.{event}: the type `{kind}`")
        return
    if handler.get("if") and "ToolUse" not in event:
        found.not_understood.append(f"hooks.{event}.if, so that hook never runs")
        return
    if isinstance(matcher, str):
        matcher = re.sub(r"\bTask\b", "Agent", matcher)
    hook = {"event": event, "matcher": matcher, "timeout": _PROMPT_SECONDS if event == "UserPromptSubmit" else _SECONDS}
    hook |= {_HOOK_KEYS[key]: value for key, value in handler.items() if key in _HOOK_KEYS and value is not None}
    found.not_understood += [f"hooks.{event}.{key}" for key in handler if key not in (*_HOOK_KEYS, *_COSMETIC_KEYS)]
    try:
        checked = msgspec.convert(hook, Hook, strict=False)
    except msgspec.ValidationError as error:
        found.not_understood.append(f"hooks.{event}: {error}")
    else:
        found.once_trusted.setdefault("hooks", []).append({key: getattr(checked, key) for key in hook})
