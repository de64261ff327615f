"""A project's environment is found where each tool keeps it."""

import base64
import hashlib
import os

import pytest

from lsp_agent.process.environment import environment_of


def layouts(root, home):
    digest = base64.urlsafe_b64encode(hashlib.sha256(bytes(root)).digest()).decode()[:8]
    pipenv, conda = home / ".local/share/virtualenvs/a-x", home / "miniforge/envs/shop"
    return {
        "env": (root / "env", {}),
        "poetry": (home / f".cache/pypoetry/virtualenvs/a-{digest}-py3.12", {root / "poetry.lock": ""}),
        "pipenv": (pipenv, {root / "Pipfile": "", pipenv / ".project": str(root)}),
        "conda": (conda, {root / "environment.yml": "name: shop\n", home / ".conda/environments.txt": f"{conda}\n"}),
        "pyenv": (home / ".pyenv/versions/shop", {root / ".python-version": "shop\n"}),
    }


@pytest.mark.parametrize("tool", ["env", "poetry", "pipenv", "conda", "pyenv"])
def test_the_projects_own_comes_before_the_active_one(tmp_path, monkeypatch, tool):
    root, home, active = (tmp_path.resolve() / name for name in ("project", "home", "active"))
    python, files = layouts(root, home)[tool]
    mark = "conda-meta/history" if tool == "conda" else "pyvenv.cfg"
    files |= {python / mark: "", python / "bin/mypy": "", active / "pyvenv.cfg": "", root / "web/node_modules/a": ""}
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755)
    monkeypatch.setattr(os, "environ", {"HOME": str(home), "VIRTUAL_ENV": str(active)})
    found = environment_of(root / "web", root)
    assert (found.python, found.node_modules) == (python, (root / "web/node_modules",))
    assert found.find("mypy") == python / "bin/mypy"
    assert found.activated({"PATH": "/bin"})["PATH"].split(os.pathsep)[1:] == [str(python / "bin"), "/bin"]
    assert environment_of(home, home).python == active
