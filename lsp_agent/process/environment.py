"""Finds a project's own environment, as its contributors have it: its Python environment and its `node_modules`.

Nothing is run to find it. Whether the programs in it may run is for the caller to decide.
"""

import base64
import hashlib
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from lsp_agent.process.programs import first_program
from lsp_agent.text.raw import decode_raw

_SCRIPTS = "Scripts" if os.name == "nt" else "bin"
_USUAL_NAMES = (".venv", "venv", "env", ".env", ".conda", ".pixi/envs/default")


class Environment(msgspec.Struct, frozen=True):
    """Where a project's dependencies and tools are installed."""

    python: Path | None = None  # a virtual or conda environment, which may lie outside the project
    node_modules: tuple[Path, ...] = ()  # the nearest first

    @property
    def program_folders(self) -> list[Path]:
        """The folders that activating it would put first on PATH."""
        folders = [modules / ".bin" for modules in self.node_modules]
        if self.python:
            folders.append(self.python / _SCRIPTS)
            if os.name == "nt":  # conda keeps python.exe at the top there
                folders.append(self.python)
        return folders

    @property
    def site_packages(self) -> list[Path]:
        """The folders that hold its Python packages."""
        if not self.python:
            return []
        return [*self.python.glob("lib/*/site-packages"), *self.python.glob("Lib/site-packages")]

    def find(self, program: str) -> Path | None:
        """Returns the project's own copy of a program, if it has one."""
        return first_program([folder / program for folder in self.program_folders], not_under=())

    def variables(self) -> dict[str, str]:
        """The variables that tell a tool which Python environment to read. They put no program on PATH."""
        if not self.python:
            return {}
        is_virtual = (self.python / "pyvenv.cfg").is_file()
        return {"VIRTUAL_ENV" if is_virtual else "CONDA_PREFIX": str(self.python)}

    def activated(self, variables: Mapping[str, str]) -> dict[str, str]:
        """Returns `variables` as they would be in a shell that had activated this environment."""
        kept = {name: value for name, value in variables.items() if not (self.python and name == "VIRTUAL_ENV")}
        path = [*map(str, self.program_folders), *filter(None, [variables.get("PATH")])]
        return {**kept, **self.variables(), "PATH": os.pathsep.join(path)}


def environment_of(folder: Path, top: Path) -> Environment:
    """Finds the environment for work in `folder`, looking there and in each parent up to `top`."""
    places = [place for place in (folder, *folder.parents) if place.is_relative_to(top)] or [folder]
    python = next((found.resolve() for found in _python_candidates(places) if _is_python_environment(found)), None)
    modules = tuple(place / "node_modules" for place in places if (place / "node_modules").is_dir())
    return Environment(python, modules)


def _is_python_environment(folder: Path) -> bool:
    return os.path.isfile(folder / "pyvenv.cfg") or os.path.isdir(folder / "conda-meta")


def _python_candidates(places: list[Path]) -> Iterator[Path]:
    """The project's own come before the active one, which may be only the one that lsp-agent runs in."""
    for place in places:
        if (for_uv := os.environ.get("UV_PROJECT_ENVIRONMENT")) and (place / "uv.lock").exists():
            yield place / for_uv
        yield from (place / name for name in _USUAL_NAMES)
        for managed_by in (_poetry, _pipenv, _conda, _pyenv):
            with suppress(OSError):
                yield from managed_by(place)
    for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        if active := os.environ.get(variable):
            yield Path(active)


def _poetry(project: Path) -> list[Path]:
    """Poetry keeps environments in its cache, named after a hash of the project's path."""
    if not (project / "poetry.lock").exists() and b"[tool.poetry" not in (project / "pyproject.toml").read_bytes():
        return []
    import platformdirs

    cache = os.environ.get("POETRY_CACHE_DIR") or platformdirs.user_cache_path("pypoetry", appauthor=False)
    home = Path(os.environ.get("POETRY_VIRTUALENVS_PATH") or Path(cache, "virtualenvs"))
    digest = hashlib.sha256(os.fsencode(os.path.normcase(project.resolve()))).digest()
    found = home.glob(f"*-{base64.urlsafe_b64encode(digest).decode()[:8]}-py*")
    return sorted(found, key=lambda folder: folder.stat().st_mtime, reverse=True)


def _pipenv(project: Path) -> list[Path]:
    """Each of Pipenv's environments names its project in a `.project` file."""
    if not (project / "Pipfile").is_file():
        return []
    usual = "~/.virtualenvs" if os.name == "nt" else "~/.local/share/virtualenvs"
    home = Path(os.environ.get("WORKON_HOME") or usual).expanduser()
    return [link.parent for link in home.glob("*/.project") if decode_raw(link.read_bytes().strip()) == str(project)]


def _conda(project: Path) -> list[Path]:
    """`environment.yml` gives the name, and conda lists every environment that it has made."""
    for file in (project / "environment.yml", project / "environment.yaml"):
        if file.is_file() and (name := re.search(rb"""^name: *["']?([\w.-]+)""", file.read_bytes(), re.MULTILINE)):
            made = decode_raw((Path.home() / ".conda/environments.txt").read_bytes()).splitlines()
            return [folder for folder in map(Path, made) if folder.name == name[1].decode()]
    return []


def _pyenv(project: Path) -> list[Path]:
    """With pyenv-virtualenv, `.python-version` may name an environment."""
    versions = Path(os.environ.get("PYENV_ROOT") or "~/.pyenv").expanduser() / "versions"
    names = decode_raw((project / ".python-version").read_bytes()).split()
    return [versions / name for name in names[:1] if re.fullmatch(r"\w[\w.-]*", name)]
