"""The parts of the home folder that a confined command may read: compilers, interpreters and their packages."""

import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

_IN_HOME = (
    *(".cargo/bin", ".cargo/registry", ".cargo/git", ".rustup", "go/pkg/mod", "go/bin", "sdk"),
    *(".pyenv", ".local/bin", ".local/lib", ".local/share/uv/python", ".local/share/uv/tools", ".local/pipx/venvs"),
    *(".local/share/pipx/venvs", ".local/share/virtualenvs", ".virtualenvs", ".cache/pypoetry/virtualenvs"),
    *("Library/Caches/pypoetry/virtualenvs", "Library/Python", ".conda/envs"),
    *(".nvm", ".volta", ".fnm", ".local/share/fnm", ".bun/bin", ".deno/bin", ".local/share/pnpm", "Library/pnpm"),
    *(".cache/node/corepack", ".yarn/berry/cache", ".cache/ms-playwright", "Library/Caches/ms-playwright"),
    *(".asdf", ".tool-versions", ".local/share/mise", ".sdkman/candidates", ".rbenv", ".rvm", ".ghcup", ".opam"),
    *(".m2/repository", ".m2/wrapper", ".nuget/packages", ".dotnet/sdk", ".pub-cache/hosted", ".config/git/ignore"),
)
# Settings that builds depend on. One that holds a login stays hidden.
_SETTINGS = (".gitconfig", ".config/git/config", ".cargo/config.toml", ".config/go/env", ".config/uv/uv.toml")
_LOGIN = re.compile(rb"://[^/\s]*@|token|extraheader|passw|secret", re.IGNORECASE)
_ROOT_VARIABLES = (
    *("GOROOT", "GOMODCACHE", "RUSTUP_HOME", "JAVA_HOME", "VIRTUAL_ENV", "CONDA_PREFIX", "PYENV_ROOT", "NVM_DIR"),
    *("DOTNET_ROOT", "UV_PYTHON_INSTALL_DIR", "PLAYWRIGHT_BROWSERS_PATH"),
)
# Where tools look when the home folder that they are given is another.
_DEFAULTS = {
    "CARGO_HOME": ".cargo",
    "RUSTUP_HOME": ".rustup",
    "GOPATH": "go",
    "PYENV_ROOT": ".pyenv",
    "ASDF_DATA_DIR": ".asdf",
}
_USER_CACHE = "Library/Caches" if sys.platform == "darwin" else ".cache"
# Caches that tools must write, by the variable that moves each, with its usual place.
CACHES = {"GOCACHE": f"{_USER_CACHE}/go-build", "UV_CACHE_DIR": ".cache/uv", "CCACHE_DIR": f"{_USER_CACHE}/ccache"}


def home_folders() -> list[Path]:
    """Returns the home folder, and the account's if `HOME` names another."""
    folders = [Path.home()]
    if sys.platform != "win32":
        import pwd

        with suppress(KeyError):
            folders.append(Path(pwd.getpwuid(os.getuid()).pw_dir))
    resolved = dict.fromkeys(folder.resolve() for folder in folders if folder.is_dir())
    return [folder for folder in resolved if folder != folder.parent]


def in_home(home: Path) -> list[Path]:
    """Returns the well-known toolchains and their settings that `home` has."""
    found = [home / name for name in _IN_HOME if os.path.exists(f"{home}/{name}")]
    for path in (home / name for name in _SETTINGS):
        with suppress(OSError):
            if not _LOGIN.search(path.read_bytes()):
                found.append(path)
    return found


def named_by(env: Mapping[str, str], programs: Iterable[Path], private: Collection[Path]) -> Iterator[Path]:
    """Returns the installations that PATH and other variables name, and those that hold `programs`."""
    for folder in filter(os.path.isabs, env.get("PATH", "").split(os.pathsep)):
        installation = list(_installation(Path(folder)))
        yield from installation
        if installation == [Path(folder)] and any(map(Path(folder).is_relative_to, private)):
            yield from _linked_from(Path(folder))
    for program in programs:
        yield from _installation(program.parent)
        yield from _installation(program.resolve().parent)
    yield from (Path(env[name]) for name in _ROOT_VARIABLES if os.path.isabs(env.get(name, "")))
    for name, parts in (("CARGO_HOME", ("bin", "registry", "git")), ("GOPATH", ("pkg/mod",))):
        if os.path.isabs(folder := env.get(name, "").split(os.pathsep)[0]):
            yield from (Path(folder, part) for part in parts)


def default_variables(home: Path) -> dict[str, str]:
    """Returns the variables that keep toolchains at their real paths, on which their build caches depend."""
    return {name: str(home / folder) for name, folder in _DEFAULTS.items() if (home / folder).is_dir()}


def _installation(programs: Path) -> Iterator[Path]:
    """Returns a folder of programs, or its parent if their libraries lie there."""
    parent = programs.parent
    if (settings := parent / "pyvenv.cfg").is_file():
        yield parent
        if base := re.search(r"(?m)^home *= *(.+)/bin\s*$", settings.read_text("utf-8", "replace")):
            yield Path(base[1])
    elif parent.name == "node_modules" or (programs.name == "bin" and _has_libraries(parent)):
        yield parent
    else:
        yield programs


def _linked_from(programs: Path) -> Iterator[Path]:
    """Returns what the links in a folder such as `~/bin` lead to: each program, with its installation if it has one."""
    with suppress(OSError):
        for link in [path for path in programs.iterdir() if path.is_symlink()]:
            if (program := link.resolve()).is_file():
                yield program
                yield from (found for found in _installation(program.parent) if found != program.parent)


def _has_libraries(folder: Path) -> bool:
    is_shared = folder.name == ".local" or (folder / ".git").exists()  # with other data, or with someone's project
    return not is_shared and any((folder / name).is_dir() for name in ("lib", "libexec", "pkg", "conda-meta"))
