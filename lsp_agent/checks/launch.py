"""Finds a server's program, and the environment that the project needs it to have."""

import importlib
import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from lsp_agent import storage
from lsp_agent.checks.connection import ServerFailed
from lsp_agent.checks.specs import Spec
from lsp_agent.process.children import child_environment, find_program
from lsp_agent.workspace.workspace import Workspace

_SCRIPTS = "Scripts" if os.name == "nt" else "bin"


class Untrusted(ServerFailed):
    """The server is installed, but may not start here."""


class Launch(NamedTuple):
    """All that a server is started from. If any of it changes, so must the server."""

    spec: Spec
    folder: Path
    program: Path
    venv: Path | None
    untrusted: tuple[Path, ...]

    @property
    def trusted(self) -> bool:
        return not _under(self.folder, self.untrusted)

    def environment(self) -> dict[str, str]:
        """A server runs programs of its own, so its PATH leaves out what we would not run."""
        path = [p for p in os.get_exec_path() if os.path.isabs(p) and not _under(Path(p).resolve(), self.untrusted)]
        env = child_environment()
        if self.venv:
            env["VIRTUAL_ENV"] = str(self.venv)
            if self.spec.runs_code:
                path.insert(0, str(self.venv / _SCRIPTS))
        if self.spec.language == "rust":  # build scripts would leave their output in the workspace
            env["CARGO_TARGET_DIR"] = str(storage.home("cache") / "cargo")
            env.setdefault("CARGO_NET_OFFLINE", "true")
        return {**env, "PATH": os.pathsep.join(path)}


def launch_of(spec: Spec, folder: Path, workspace: Workspace) -> Launch:
    """Raises `ServerFailed` if the server cannot run in `folder`."""
    untrusted, name = workspace.untrusted_roots, spec.command[0]
    places = _up_to_root(folder, workspace)
    venv = _venv(places) if spec.language == "python" else None
    if name in ("ty", "ruff"):
        found = [_bundled(name)]
    else:
        own = [place / "node_modules/.bin" for place in places] + ([venv / _SCRIPTS] if venv else [])
        names = [folder / name] if os.path.dirname(name) else [place / name for place in own]
        found = [Path(program) for each in names if (program := shutil.which(each))]
        found += filter(None, [find_program(name, not_under=untrusted)])
    if name == "tsc":
        found = [program for program in found if _has_server(program)]
    if not found:
        raise ServerFailed(f"{spec.name} is not installed")
    if name not in ("ty", "ruff"):
        found = [p for p in found if not _under(p.resolve(), untrusted) and not _under(p.parent.resolve(), untrusted)]
    if not found or (spec.runs_code and _under(folder, untrusted)):
        raise Untrusted(f"{spec.name} can run this project's code; `lsp-agent trust` would allow it")
    return Launch(spec, folder, found[0], venv, untrusted)


def is_chosen(spec: Spec, folder: Path, workspace: Workspace) -> bool:
    return not spec.chosen_by or any(
        (place / name).is_file() and text.encode() in (place / name).read_bytes()
        for place in _up_to_root(folder, workspace)
        for name, text in spec.chosen_by
    )


def site_packages(venv: Path | None) -> list[Path]:
    return [*venv.glob("lib/*/site-packages"), *venv.glob("Lib/site-packages")] if venv else []


def _up_to_root(folder: Path, workspace: Workspace) -> list[Path]:
    return [place for place in (folder, *folder.parents) if workspace.root_of(place)]


def _under(path: Path, roots: Sequence[Path]) -> bool:
    return any(path.is_relative_to(root) for root in roots)


def _venv(places: Sequence[Path]) -> Path | None:
    """The project's own comes before the active one, which may be only the one that lsp-agent runs in."""
    candidates = [place / name for place in places for name in (".venv", "venv")]
    candidates += map(Path, filter(None, [os.environ.get("VIRTUAL_ENV")]))
    return next((venv.resolve() for venv in candidates if (venv / "pyvenv.cfg").is_file()), None)


def _bundled(name: str) -> Path:
    program = Path(getattr(importlib.import_module(name), f"find_{name}_bin")())
    if name != "ty":
        return program
    # ty resolves imports in the environment that holds its binary too, and that one has our packages.
    status = program.stat()
    apart = storage.home("cache") / "ty" / storage.digest(program, status.st_mtime_ns, status.st_size) / program.name
    if not apart.exists():
        partial = storage.private_folder(apart.parent) / storage.new_id()
        try:
            os.link(program, partial)
        except OSError:
            shutil.copy(program, partial)
        partial.replace(apart)
    return apart


def _has_server(tsc: Path) -> bool:
    """`tsc --lsp` came with TypeScript 7."""
    for manifest in (tsc.resolve().parent.parent / "package.json", tsc.parent.parent / "typescript/package.json"):
        if manifest.is_file() and (version := re.search(rb'"version"\s*:\s*"(\d+)', manifest.read_bytes())):
            return int(version[1]) >= 7
    return False
