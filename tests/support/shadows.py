"""Shadows as each kind of system has them."""

import os
from contextlib import asynccontextmanager

import pytest

from lsp_agent.permissions.secret_values import holds_a_token
from lsp_agent.shadow.manager import Shadows
from lsp_agent.shadow.secrecy import Secrecy
from tests.support.project import require

# A `bwrap` that fails as the real one does in a default Docker container.
REFUSING_BUBBLEWRAP = "#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1\n"
SETUPS = ("overlay", "copy", "copy without namespaces")


@pytest.fixture(params=SETUPS)
def kind(request, project, monkeypatch):
    """The value of `--shadow`. The last set-up has only Landlock to confine with."""
    require("bwrap")
    if request.param == "copy without namespaces":
        put_first_on_path(project, monkeypatch, "bwrap", REFUSING_BUBBLEWRAP)
        return "auto"
    return request.param


def put_first_on_path(project, monkeypatch, name, script):
    folder = project.root.parent / "programs"
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(script)
    (folder / name).chmod(0o755)
    project.env["PATH"] = f"{folder}{os.pathsep}{project.env['PATH']}"
    monkeypatch.setenv("PATH", project.env["PATH"])


def secrecy(*hidden):
    """Hides these names, wherever they exist."""

    async def hidden_paths(top):
        return {top / name: None for name in hidden if (top / name).exists()}

    return Secrecy(hidden_paths, holds_a_token)


@asynccontextmanager
async def open_shadows(workspace, kind="auto", hidden=(".env",)):
    shadows = Shadows(workspace, kind, secrecy(*hidden))
    try:
        yield shadows
    finally:
        await shadows.close()
