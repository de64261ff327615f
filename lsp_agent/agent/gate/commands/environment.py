"""The variables that a command gets."""

import os
import re
from functools import cache
from pathlib import Path

from lsp_agent.agent.calls.tool import Command, Context
from lsp_agent.permissions.git import safe_git_environment
from lsp_agent.process.children import child_environment
from lsp_agent.process.environment import environment_of
from lsp_agent.workspace.workspace import repository_of

# Nobody is there to page, edit or type a password, and output should come as it is written.
_UNATTENDED = {
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "GIT_EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    "PYTHONUNBUFFERED": "1",
}


async def environment_for(context: Context, command: Command, *, distrusted: tuple[Path, ...]) -> dict[str, str]:
    """Returns ours without keys, with the project's own environment active. No program of `distrusted` is on PATH."""
    workspace, settings, conversation = context.view.workspace, context.settings, context.conversation
    provider, _, model = conversation.model.partition("/")
    env = {
        **child_environment(settings.pass_env),
        **_UNATTENDED,
        "PWD": str(command.cwd),
        "AI_AGENT": "lsp-agent",
        "LSP_AGENT_CONVERSATION_ID": conversation.id,
        "LSP_AGENT_CONVERSATION_FILE": str(conversation.file),
        "LSP_AGENT_CONVERSATION_PROVIDER": provider,
        "LSP_AGENT_CONVERSATION_MODEL": model,
        "LSP_AGENT_CONVERSATION_REASONING": settings.reasoning or "",
    }
    if workspace.trusted and command.cwd.is_relative_to(workspace.root):
        top = repository_of(workspace.root) or workspace.root
        env = environment_of(_working_folder(command, workspace.root), top).activated(env)
    env |= command.env
    if distrusted:
        env["PATH"] = safe_path(env.get("PATH", ""), distrusted)
        env |= await safe_git_environment(command.cwd, unquoted(command.title))
    return env


def _working_folder(command: Command, root: Path) -> Path:
    """Where a line such as `cd backend && pytest` runs its programs, if that is one folder of the workspace."""
    if not re.search(r"\b(?:cd|pushd)\s", command.title):
        return command.cwd
    from lsp_agent.permissions.shell.classify import classify
    from lsp_agent.permissions.shell.parse import parse

    # After `cd backend;` a program has two possible folders, since the `cd` may fail.
    possible: dict[str, set[str | None]] = {}
    for part in parse(command.title, str(command.cwd)).parts:
        if classify(part).objection:
            possible.setdefault(str(part), set()).add(part.cwd)
    folders = set.intersection(*possible.values()) - {str(command.cwd)} if possible else set()
    folder = Path(only).resolve() if len(folders) == 1 and (only := folders.pop()) else command.cwd
    return folder if folder.is_relative_to(root) else command.cwd


@cache
def safe_path(path: str, untrusted: tuple[Path, ...]) -> str:
    """Returns `path` without the folders that an untrusted workspace can put a program in."""
    folders = filter(os.path.isabs, path.split(os.pathsep))
    safe = (folder for folder in folders if not any(map(Path(folder).resolve().is_relative_to, untrusted)))
    return os.pathsep.join(safe) or os.defpath


def unquoted(command: str) -> str:
    """Returns a command without quotes, to look for a program's name, which `g'i't` also spells."""
    return re.sub(r"""\\\n|['"\\]""", "", command)
