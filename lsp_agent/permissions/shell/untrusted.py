"""Reads that would start something of an untrusted workspace's own."""

import os
from pathlib import Path

from lsp_agent.permissions.git import may_have_helpers, repository_at
from lsp_agent.permissions.policy import Policy
from lsp_agent.permissions.shell.programs import BUILTINS
from lsp_agent.permissions.shell.script import Part
from lsp_agent.permissions.shell.usage import Reading


def distrust(policy: Policy, part: Part, reading: Reading, guarded_in: Path | None) -> str:
    """Returns the objection to a read, if any. `guarded_in` is the folder whose repository's helpers are off."""
    untrusted = policy.roots[1:] if policy.trusted else policy.roots
    if not untrusted or not part.words or part.words[0].text in BUILTINS:
        return ""
    if _comes_from(untrusted, part):
        return f"`{part.program}` would be a program from this untrusted workspace"
    if reading.git_folder and part.cwd:
        folder = Path(os.path.realpath(os.path.join(part.cwd, reading.git_folder)))
        repository = repository_at(folder)
        safe = guarded_in and not policy.trusted and repository == repository_at(guarded_in)
        foreign = any(folder.is_relative_to(root) for root in untrusted)
        if repository and foreign and not safe and may_have_helpers(repository):
            return f"git could start programs that the untrusted {repository} names"
    return ""


def _comes_from(roots: tuple[Path, ...], part: Part) -> bool:
    """Whether the shell's search of PATH ends at a program under `roots`."""
    for folder in os.get_exec_path() if "/" not in part.words[0].text else ():
        if part.cwd is None and not os.path.isabs(folder):
            return True
        file = os.path.join(part.cwd or "", folder, part.program)
        if os.access(file, os.X_OK) and os.path.isfile(file):
            places = (os.path.realpath(os.path.dirname(file)), os.path.realpath(file))
            return any(Path(place).is_relative_to(root) for place in places for root in roots)
    return False
