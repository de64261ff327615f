"""A machine on which lsp-agent has never been installed or set up."""

import getpass
import os
import sys
from pathlib import Path

from tests.support.project import require

KEY = "made-up-key-of-a-new-user"


def make_new(project):
    """Leaves on PATH only what a shell needs, and no Python. Returns that folder."""
    for name in ("LSP_AGENT_HOME", "LSP_AGENT_MODEL", "LSP_AGENT_BASE_URL"):
        del project.env[name]
    folder = project.home / "path"
    folder.mkdir()
    for name in ("sh", "bash", "env", "git", "ps", "dirname", "readlink", "realpath", "uname"):
        (folder / name).symlink_to(require(name))
    project.env["PATH"] = str(folder)
    let_download(project)
    return folder


def let_download(project):
    """Lets pip and uv download packages, with this machine's index settings and caches."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser(f"~{getpass.getuser()}/.cache"))
    project.env |= {"UV_CACHE_DIR": str(cache / "uv"), "PIP_CACHE_DIR": str(cache / "pip")}
    project.env |= {name: value for name, value in os.environ.items() if name.startswith(("PIP_", "UV_", "SSL_"))}
    project.env |= {"UV_PYTHON_DOWNLOADS": "never", "PIP_COMPILE": "false"}


def give_uv(project):
    """Puts uv where its own installer does, which is not on PATH, with a Python for it to find."""
    folder = project.home / ".local/bin"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "uv").symlink_to(require("uv"))
    give_python(project)


def give_python(project):
    (project.home / "path/python3").symlink_to(Path(sys.executable).resolve())
