"""Decides on one path, whether a tool or a command names it."""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path

from lsp_agent.permissions.policy import ALLOW, Access, Decision, Policy
from lsp_agent.permissions.restricted import entries_under, is_restricted, restricted_paths
from lsp_agent.permissions.rules import Rule, exact_path_rule, rules_for
from lsp_agent.permissions.secret_files import is_secret
from lsp_agent.text.paths import is_inside

_PRIVATE = frozenset({".git", ".lsp-agent"})
_RUNS_CODE = frozenset({".mcp.json", ".vscode", ".envrc", ".nvim.lua", ".nvimrc", ".exrc", ".helix", ".dir-locals.el"})
# Other agents' settings, whose rules, hooks and servers hold here too.
_AGENT_SETTINGS = re.compile(
    r"/(?:\.claude/(?:settings[^/]*\.json|hooks/.*)|\.cursor/mcp\.json"
    r"|\.(?:cursor|ai|aider|codeium|gemini)ignore|\.aiexclude)$"
)
_MOST_ENTRIES = 20_000
_SPLITS = re.compile(r"""[\s'"\\]""")
_SPLITS_BADLY = re.compile(r"""[\s'"\\][\s'"\\.]*$""")  # to xargs, `a /etc/hosts` is two paths


def judge_access(policy: Policy, tool: str, access: Access, *, name_only: bool = False) -> Decision:
    """Decides on reading or editing a path. `name_only` is for a look that leaves the content unread, as `ls` does."""
    real, kind = access.real, "Edit" if access.edits else "Read"
    if (rule := denying_rule(policy, tool, access)) and not (name_only and rule.covers_all):
        return Decision("deny", f"the rule {rule} covers {real}")
    if not access.edits and is_inside(real, policy.overflow):
        return ALLOW
    outside = is_outside(policy, real)
    if outside and policy.jail:
        return Decision("deny", f"{real} is outside the jail")
    if not name_only and (rule := asking_rule(policy, tool, access)):
        return Decision("ask", f"the rule {rule} asks about {real}")
    if not name_only and (reason := _protection(policy, access)):
        return Decision("ask", reason)
    secret = not name_only and policy.mode != "bypass" and is_secret_access(access)
    if not (outside or secret):
        return ALLOW
    if rule := allowing_rule(policy, tool, access):
        return Decision("allow", f"the rule {rule} allows it")
    reason = f"{real} may hold secrets" if secret else f"{real} is outside the workspace"
    return Decision("ask", reason, () if outside and access.edits else (exact_path_rule(kind, real),))


def judge_contents(policy: Policy, folder: Path, named: Sequence[str] = ()) -> Decision:
    """Decides on a search through a folder that cannot be told to skip the restricted files in it.

    With `named`, it is handed only the files whose names match one of those patterns.
    """
    for path in restricted_paths(policy, folder):
        if not named or path.is_dir() or any(fnmatchcase(path.name.lower(), pattern.lower()) for pattern in named):
            return Decision("ask", f"the search would read {path}, which is secret or denied", confinable=True)
    return ALLOW


def judge_links(policy: Policy, folder: Path, named: Sequence[str], *, may_leave: bool) -> Decision:
    """Decides on a search through a folder that follows the symlinks in it, or those whose names match `named`.

    `may_leave` says that the command is permitted to read outside the roots.
    """
    entries = list(islice(entries_under(folder, skips=lambda name: name == ".git"), _MOST_ENTRIES + 1))
    if len(entries) > _MOST_ENTRIES and not may_leave:
        reason = f"{folder} is too large to tell what a search would read; name a smaller folder"
        return Decision("ask", reason, confinable=True)
    handed = {entry.path for entry in entries if any(fnmatchcase(entry.name, pattern) for pattern in named)}
    any_link = not named or any(_SPLITS.search(path, len(str(folder))) for path in handed)  # a piece may name a link
    for entry in entries:
        if _SPLITS_BADLY.search(entry.name) and not may_leave:
            reason = f"the name of {entry.path} could pass for a path outside the workspace"
            return Decision("ask", reason, confinable=True)
        if entry.is_symlink() and (any_link or entry.path in handed):
            real = Path(os.path.realpath(entry.path))
            outside = is_outside(policy, real)
            if outside and not may_leave:
                reason = f"the link {entry.path} leads outside the workspace"
                return Decision("deny" if policy.jail else "ask", reason, confinable=True)
            if is_restricted(policy, real) or (not outside and restricted_paths(policy, real)):
                return Decision("ask", f"the link {entry.path} leads to a secret or denied file", confinable=True)
    return ALLOW


def judge_drafted_link(policy: Policy, target: Path) -> Decision:
    """Decides on a read command, given a symlink in the draft. The classifier follows only those on the disk."""
    outside = is_outside(policy, target)
    if outside and policy.mode == "bypass" and not policy.jail:
        return ALLOW
    if outside or is_restricted(policy, target) or restricted_paths(policy, target):
        return Decision("ask", f"the draft has a link to {target}, which it could follow", confinable=True)
    return ALLOW


def is_outside(policy: Policy, real: Path) -> bool:
    """Whether a resolved path is under none of the roots."""
    return not any(is_inside(real, root) for root in policy.roots)


def is_secret_access(access: Access) -> bool:
    """Whether the path, or the file that it links to, is a secret file."""
    return is_secret(access.real) or is_secret(access.spelled)


def denying_rule(policy: Policy, tool: str, access: Access) -> Rule | None:
    """Returns the first `deny` rule that covers an access."""
    return _covering_rule(policy.deny, policy, tool, access)


def asking_rule(policy: Policy, tool: str, access: Access) -> Rule | None:
    """Returns the first `ask` rule that covers an access."""
    return _covering_rule(policy.ask, policy, tool, access)


def allowing_rule(policy: Policy, tool: str, access: Access) -> Rule | None:
    """Returns the first `allow` rule that names the path. A bare `Read` does not hand over the whole disk."""
    rules = rules_for(policy.allow, tool, "Edit" if access.edits else "Read")
    return next((rule for rule in rules if rule.pattern and rule.matches_path(access.real, policy.roots)), None)


def _covering_rule(listed: Sequence[str], policy: Policy, tool: str, access: Access) -> Rule | None:
    """Finds a rule that covers an access.

    What may not be read may not be edited either, since an edit shows the lines around it. Nor may what must not be
    written, whichever tool would do it.
    """
    rules = rules_for(listed, tool, "Edit" if access.edits else "Read")
    rules += [rule for rule in rules_for(listed, "Read", "Write") if access.edits and not rule.covers_all]
    for rule in rules:
        paths = {access.real, Path(os.path.normpath(access.spelled))}
        if rule.covers_all or any(rule.matches_path(path, policy.roots, any_case=True) for path in paths):
            return rule
    return None


def _protection(policy: Policy, access: Access) -> str | None:
    """Why a path needs a yes in every mode, whatever the rules allow."""
    real = access.real
    names = {
        name.casefold().rstrip(". ")  # as macOS and Windows read it
        for path in (access.spelled, real)
        for root in [root for root in policy.roots if is_inside(path, root)] or [Path(path.anchor)]
        for name in (path.name, *path.parts[len(root.parts) :])
    }
    if names & _PRIVATE or any(is_inside(real, folder) for folder in policy.own_folders):
        return f"{real} belongs to git or to lsp-agent itself"
    if access.edits and any(_AGENT_SETTINGS.search(path.as_posix().casefold()) for path in (access.spelled, real)):
        return f"{real} sets what agents may do"
    runs_code = access.edits and (names & _RUNS_CODE or _is_linked_from_runs_code(policy, real))
    return f"{real} can make other tools run code" if runs_code else None


def _is_linked_from_runs_code(policy: Policy, real: Path) -> bool:
    links = (link for root in policy.roots for name in _RUNS_CODE if os.path.islink(link := os.path.join(root, name)))
    return any(is_inside(real, os.path.realpath(link)) for link in links)
