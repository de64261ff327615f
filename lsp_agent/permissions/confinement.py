"""Says what a confined command must not be able to read inside the roots."""

import asyncio
from dataclasses import replace
from pathlib import Path

from lsp_agent.permissions.git_history import restricted_in_history
from lsp_agent.permissions.policy import Policy
from lsp_agent.permissions.restricted import DEPENDENCY_FOLDERS, is_restricted, restricted_paths
from lsp_agent.permissions.secret_files import GIT_LOGIN
from lsp_agent.settings.other_agents.imports import IGNORE_FILE
from lsp_agent.shadow.layout import shared_git_folder

# Other agents' ignore files list these to keep their indexes small, not to keep a secret. Builds and tests need them.
_GENERATED = DEPENDENCY_FOLDERS | {".venv", "venv", "vendor", "build", "dist", "target", "out", ".next", "coverage"}


async def paths_to_hide(policy: Policy, root: Path) -> list[Path]:
    """Lists the files and folders under `root` that a confined command must not read.

    They are the restricted files, and `.git` too if they can be read out of it.
    """
    paths = await asyncio.to_thread(restricted_paths, policy, root, watch=True)
    explicit = replace(policy, deny=tuple(rule for rule in policy.deny if f"({IGNORE_FILE}" not in rule))
    paths = [
        path for path in paths if _GENERATED.isdisjoint(path.relative_to(root).parts) or is_restricted(explicit, path)
    ]
    if (root / ".git").exists() and await restricted_in_history(explicit, root) != []:
        return list(dict.fromkeys([*paths, root / ".git", shared_git_folder(root) or root / ".git"]))
    config = root / ".git/config"
    if config.is_file() and GIT_LOGIN.search(config.read_text(errors="replace")):
        paths.append(config)
    return paths
