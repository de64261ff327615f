"""Adds the optional packages of a provider to the environment that lsp-agent runs in."""

import importlib
import importlib.util
import re
import subprocess
import sys
from importlib.metadata import requires
from pathlib import Path

from lsp_agent.errors import AgentError
from lsp_agent.process.children import find_program, run
from lsp_agent.process.programs import program_at

# Each extra has its provider's name. These are the modules that it brings.
_MODULES = {"local": ("xllamacpp", "huggingface_hub", "gguf"), "bedrock": ("botocore",), "vertex": ("google.auth",)}
# Only in an editor's private environment. editors/install_server.py writes the first two, and reads the third.
_LOCK, _UV, _EXTRAS = "requirements.lock", "uv.txt", "extras.txt"


def missing_packages(provider: str) -> list[str]:
    """Lists the requirements to install before a provider can be used."""
    if all(map(_is_installed, _MODULES.get(provider, ()))):
        return []
    marked = (requirement.partition(";") for requirement in requires("lsp-agent") or ())
    return [name.strip() for name, _, marker in marked if re.search(f"extra == ['\"]{provider}['\"]", marker)]


async def install_packages(provider: str) -> None:
    """Installs what `missing_packages` lists, with uv or pip."""
    if not (packages := missing_packages(provider)):
        return
    prefix = Path(sys.prefix)
    is_private = (prefix / _LOCK).is_file()
    command = [*_installer(), *packages]
    if is_private:
        command += ["--constraint", _LOCK]
    # Not in the workspace, whose settings could name another package index.
    done = await run(command, cwd=prefix, stderr=subprocess.STDOUT)
    if done.returncode:
        last_lines = "\n".join(done.stdout.decode(errors="replace").strip().splitlines()[-5:])
        raise AgentError(f"{', '.join(packages)} could not be installed in {prefix}:\n{last_lines}")
    if is_private:
        with open(prefix / _EXTRAS, "a") as extras:
            extras.write(f"{provider}\n")
    importlib.invalidate_caches()


def _installer() -> list[str]:
    noted = Path(sys.prefix, _UV)
    uv = program_at(Path(noted.read_text("utf-8"))) if noted.is_file() else None
    if not uv and _is_installed("pip"):
        return [sys.executable, "-I", "-m", "pip", "install", "--no-input"]
    if program := uv or find_program("uv"):
        return [str(program), "pip", "install", "--python", sys.executable]
    raise AgentError(f"{sys.prefix} has no pip, and uv is not on PATH. Put uv there, and try again.")


def _is_installed(module: str) -> bool:
    try:
        return importlib.util.find_spec(module) is not None
    except ModuleNotFoundError:  # its parent is missing
        return False
