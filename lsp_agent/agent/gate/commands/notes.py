"""Tells the model how the place where a command ran may have shaped its result."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

from lsp_agent.shadow.contents.limits import MOST_NAMED
from lsp_agent.shadow.layout import is_in_git_folder
from lsp_agent.shadow.secrecy import Hidden
from lsp_agent.workspace.view import View

_LOOKS_BLOCKED = re.compile(
    r"read-only file system|permission denied|not permitted|network is unreachable|name resolution|resolve host"
    r"|name or service not known|getaddrinfo|dial (?:tcp|udp)|connection refused|couldn't connect|offline"
    r"|\b(?:EACCES|EPERM|EROFS|ENOTFOUND|EAI_AGAIN|ENETUNREACH|ECONNREFUSED|ENOTCACHED)\b",
    re.IGNORECASE,
)
CANNOT_RENAME = re.compile(r"cross-device link|\bEXDEV\b", re.IGNORECASE)
READ_ONLY = re.compile(r"read-only file system|\bEROFS\b", re.IGNORECASE)
DEPENDENCIES_WERE_READ_ONLY = "It could not write in the dependencies. The shadow now copies them, so run it again."
REAL_FILES_ARE_READ_ONLY = (
    "It ran in a copy, where the real workspace and very large dependencies are read-only. If a script holds the "
    "workspace's absolute path, give it a relative one, or use `outside`."
)


def looks_blocked(output: str, view: View) -> bool:
    """Whether a failed command's output has the marks of confinement, or names a place in the hidden home folder."""
    for root in view.workspace.roots:
        output = output.replace(str(root), "")
    missing = re.search(rf"(?im)^(?=.*(?:no such file|not found|ENOENT)).*(?:{re.escape(str(Path.home()))}|~/)", output)
    return bool(missing or _LOOKS_BLOCKED.search(output))


def confined(hidden: Hidden, view: View) -> str:
    """Says what a confined command lacked, and how to ask for it."""
    lacked = ["the network", "files outside the workspace"]
    if files := [path for path in hidden if not is_in_git_folder(path)]:
        lacked.append(_listed(files, view))
    if any(path.name == "objects" and is_in_git_folder(path) for path in hidden):
        lacked.append("secret or older files in the git history (run git as a command of its own for those)")
    return (
        f"It ran confined, without {', '.join(lacked)} or tokens. Only if that is why it failed, run it again with "
        "`unconfined`, which asks the user."
    )


def left_out(folders: Collection[Path], view: View) -> str:
    """Names the ignored folders that a copy lacks."""
    return f"The shadow lacks these ignored folders: {_listed(folders, view)}. Build them there, or use `outside`."


def not_on_disk(view: View) -> str:
    """Names the files whose text a command on the real files did not see, if there are any."""
    differing = [path for path in {*view.files(), *view.workspace.unsaved()} if view.workspace.root_of(path)]
    if not differing:
        return ""
    return f"This ran on the disk, which lacks the draft's or the editor's changes to: {_listed(differing, view)}"


def _listed(paths: Iterable[Path], view: View) -> str:
    names = sorted(map(view.workspace.name, paths))
    return ", ".join(names[:MOST_NAMED]) + (", …" if len(names) > MOST_NAMED else "")
