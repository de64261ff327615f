"""Questions to a toolchain that it answers without writing anything or loading the project's code.

Many that look like reads are not here. `npm ls` writes a log where the project's `.npmrc` says, `go version` writes
counters and may download a compiler, and `python -m` imports from the current folder.
"""

import os
import re
import shutil
from pathlib import Path

from lsp_agent.permissions.shell.script import Part
from lsp_agent.permissions.shell.usage import Reading

_PIP = (
    r"--version|-V|check"
    r"|(?:list|freeze)(?: (?:--format[= ](?:columns|freeze|json)|-[elv]|--(?:all|editable|local|user|not-required)))*"
    r"|show(?: (?:-[fv]|--files|--verbose|\w[\w.-]*))+"
)
# For each program, a pattern for all of its arguments.
_QUESTIONS = {
    **dict.fromkeys(("git", "gh", "gcc", "g++", "cc", "clang", "make", "cmake", "ninja", "bash", "zsh"), "--version"),
    **dict.fromkeys(("curl", "wget", "docker", "psql", "sqlite3", "nvim", "tar", "openssl"), "--version"),
    **dict.fromkeys(("python", "python3", "uv", "ruff", "deno"), "--version|-V"),
    **dict.fromkeys(("node", "npm", "ruby", "perl", "php"), "--version|-v"),
    **dict.fromkeys(("java", "javac"), "--?version"),
    **dict.fromkeys(("cargo", "rustc"), "(?:--version|-V)(?: --verbose| -v)?|-vV"),
    **dict.fromkeys(("pip", "pip3"), _PIP),
}
# With these a project has a version manager download a toolchain, or run a program of the project's in its place.
_PINS, _RUST_PINS = (".tool-versions",), ("rust-toolchain", "rust-toolchain.toml")
# From the folder above pip's: a virtual environment's, Debian's and pyenv's.
_SITES = ("lib*/python*/*-packages", "local/lib/python*/*-packages", "versions/*/lib/python*/site-packages")
_USER_SITES = (".local/lib/python*/site-packages", "Library/Python/*/lib/python/site-packages")


def read_toolchain(part: Part) -> Reading | None:
    """Judges a question to a toolchain. Returns None if `part` is not one."""
    program, line = part.program, " ".join(map(str, part.words[1:]))
    if program not in _QUESTIONS or not re.fullmatch(_QUESTIONS[program], line):
        return None
    if part.cwd is None:
        return Reading(f"the folder that `{program}` would run in is not known")
    if pin := _pin(Path(part.cwd), _PINS + _RUST_PINS if program in ("cargo", "rustc") else _PINS):
        return Reading(f"{pin} chooses what `{program}` runs")
    if program in ("pip", "pip3") and _imports_from_projects(part.words[0].text):
        return Reading(f"`{program}` may import a project's code, through PYTHONPATH or an editable install")
    return Reading()


def _pin(cwd: Path, names: tuple[str, ...]) -> Path | None:
    """Finds a file that pins a toolchain's version.

    The one in the home folder is the user's own, and does not count.
    """
    folders = [folder for start in (cwd, Path(os.path.realpath(cwd))) for folder in (start, *start.parents)]
    pins = (folder / name for folder in folders if folder != Path.home() for name in names)
    return next(filter(os.path.lexists, pins), None)


def _imports_from_projects(pip: str) -> bool:
    """Whether starting `pip` may import a project's code.

    Python imports `sitecustomize`, and tries other names, from every folder on its path.
    """
    if os.environ.get("PYTHONPATH"):
        return True
    if not (found := shutil.which(pip)):
        return False
    places = [(Path(found).resolve().parent.parent, _SITES), (Path.home(), _USER_SITES)]
    lists = (file for top, sites in places for site in sites for file in top.glob(f"{site}/*.pth"))
    try:
        return any(re.search(rb"^(?!import[ \t])[^#\s]", file.read_bytes(), re.MULTILINE) for file in lists)
    except OSError:
        return True
