"""Says what a confined command must not be able to read inside the roots."""

import asyncio
from pathlib import Path

from msgspec.structs import replace

from lsp_agent.permissions.git_stand_ins import git_files_to_hide
from lsp_agent.permissions.policy import Policy
from lsp_agent.permissions.restricted import DEPENDENCY_FOLDERS, is_restricted, restricted_paths
from lsp_agent.settings.other_agents.imports import IGNORE_FILE
from lsp_agent.shadow.secrecy import Hidden

# Other agents' ignore files list these to keep their indexes small, not to keep a secret. Builds and tests need them.
_GENERATED = DEPENDENCY_FOLDERS | {".venv", "venv", "vendor", "build", "dist", "target", "out", ".next", "coverage"}


async def paths_to_hide(policy: Policy, root: Path) -> Hidden:
    """Lists the files and folders under `root` that a confined command must not read.

    They are the restricted files, and those of git's own out of which a secret can be read.
    """
    paths = await asyncio.to_thread(restricted_paths, policy, root, watch=True)
    explicit = replace(policy, deny=tuple(rule for rule in policy.deny if f"({IGNORE_FILE}" not in rule))
    paths = [
        path for path in paths if _GENERATED.isdisjoint(path.relative_to(root).parts) or is_restricted(explicit, path)
    ]
    return {**dict.fromkeys(paths), **await git_files_to_hide(explicit, root)}
