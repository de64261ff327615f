"""How every tool starts a program: its environment, its sandbox and its owner."""

import asyncio
import errno
import os
import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import IO

from lsp_agent.agent.calls.tool import Context
from lsp_agent.errors import Refusal
from lsp_agent.permissions.git import safe_git_environment
from lsp_agent.permissions.secrets import Secrets
from lsp_agent.process.children import child_environment
from lsp_agent.process.job import Launch
from lsp_agent.process.jobs import J, Jobs

# Nobody is there to page, edit or type a password, and output should come as it is written.
_UNATTENDED = {
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "GIT_EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    "PYTHONUNBUFFERED": "1",
}
_PLAIN_TERMINAL = {"TERM": "dumb", "PYTHON_BASIC_REPL": "1"}


def jobs_of(context: Context) -> Jobs:
    return context.resource(Jobs)


async def start(
    context: Context,
    kind: type[J],
    command: Sequence[str | Path],
    title: str,
    cwd: Path | None = None,
    *,
    env: Mapping[str, str] = {},
    stdin: IO[bytes] | None = None,
    size: tuple[int, int] = Launch.size,
) -> J:
    workspace, settings, conversation = context.view.workspace, context.settings, context.conversation
    jobs, cwd = jobs_of(context), cwd or workspace.root
    if any("\0" in str(word) for word in command):
        raise Refusal("A command cannot hold a NUL character.")
    if not cwd.is_dir():
        raise Refusal(f"{cwd} is not a folder, so no command can run in it.")
    env = {**_environment(context, cwd), **(_PLAIN_TERMINAL if kind.has_terminal else {}), **env}
    if context.unasked and workspace.untrusted_roots:
        env["PATH"] = safe_path(env.get("PATH", ""), workspace.untrusted_roots)
        env |= await safe_git_environment(cwd, unquoted(title))
    if settings.sandbox:
        from lsp_agent.process.sandbox import Sandbox

        sandbox = Sandbox(workspace, jobs.scratch, settings.sandbox_network)
        command = [*await asyncio.to_thread(sandbox.prefix, cwd, terminal=kind.has_terminal), *command]
        env |= sandbox.environment
    mask = context.resource(Secrets).mask_known
    launch = Launch(command, cwd, env, title, conversation.id, stdin, settings.sandbox, size, mask)
    try:
        return await jobs.start(kind, launch)
    except OSError as error:
        if error.errno == errno.E2BIG:
            raise Refusal("The command is too long for the system. Write it to a file, and run that.") from error
        raise


def _environment(context: Context, cwd: Path) -> dict[str, str]:
    settings, conversation = context.settings, context.conversation
    provider, _, model = conversation.model.partition("/")
    return {
        **child_environment(settings.pass_env),
        **_UNATTENDED,
        "PWD": str(cwd),
        "AI_AGENT": "lsp-agent",
        "LSP_AGENT_CONVERSATION_ID": conversation.id,
        "LSP_AGENT_CONVERSATION_FILE": str(conversation.file),
        "LSP_AGENT_CONVERSATION_PROVIDER": provider,
        "LSP_AGENT_CONVERSATION_MODEL": model,
        "LSP_AGENT_CONVERSATION_REASONING": settings.reasoning or "",
    }


@cache
def safe_path(path: str, untrusted: tuple[Path, ...]) -> str:
    """`path` without the folders that an untrusted workspace can put a program in."""
    folders = filter(os.path.isabs, path.split(os.pathsep))
    safe = (folder for folder in folders if not any(map(Path(folder).resolve().is_relative_to, untrusted)))
    return os.pathsep.join(safe) or os.defpath


def unquoted(command: str) -> str:
    """To look for a program's name, which `g'i't` also spells."""
    return re.sub(r"""\\\n|['"\\]""", "", command)
