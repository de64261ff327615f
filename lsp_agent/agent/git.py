"""Runs git for our own purposes, without the helpers that an untrusted repository configures."""

import subprocess
from pathlib import Path

from lsp_agent.errors import Refusal
from lsp_agent.permissions.git import safe_git_environment
from lsp_agent.process.children import child_environment, find_program, run
from lsp_agent.workspace.workspace import Workspace

_SET_IN_HOOKS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")  # they would turn git from `cwd` to the user's files


async def git(workspace: Workspace, cwd: Path, *arguments: str | Path) -> bytes:
    """Runs git in `cwd`, and returns its output. Raises `Refusal` if it fails."""
    if not (program := find_program("git", not_under=workspace.untrusted_roots)):
        raise Refusal("git is not installed, or not on PATH.")
    env = {key: value for key, value in child_environment().items() if key not in _SET_IN_HOOKS}
    if not workspace.trusted:
        env |= await safe_git_environment(cwd)
    done = await run([program, *arguments], cwd=cwd, env=env, stderr=subprocess.PIPE)
    if done.returncode:
        raise Refusal(f"git failed: {' '.join(done.stderr.decode(errors='replace').split())}")
    return done.stdout
