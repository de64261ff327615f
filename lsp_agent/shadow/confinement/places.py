"""Works out what a confined command may read and write, and the environment that it gets."""

import os
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from lsp_agent import storage
from lsp_agent.shadow.confinement import toolchains
from lsp_agent.shadow.confinement.rules import Access
from lsp_agent.shadow.secrecy import Secrecy

_LEADS_OUTSIDE = frozenset({"DISPLAY", "WAYLAND_DISPLAY", "DBUS_SESSION_BUS_ADDRESS", "DOCKER_HOST", "NVIM", "TMUX"})
# Tools then fail at once, and say why, where they would retry for minutes.
_OFFLINE = {"UV_OFFLINE": "1", "CARGO_NET_OFFLINE": "true", "npm_config_offline": "true", "PIP_RETRIES": "0"}


def confined_environment(env: Mapping[str, str], secrecy: Secrecy) -> dict[str, str]:
    """Returns `env` without tokens, proxies and the addresses of the desktop's services."""
    kept = {name: value for name, value in env.items() if not secrecy.holds_a_token(name, value)}
    return _OFFLINE | {
        name: value
        for name, value in kept.items()
        if name not in _LEADS_OUTSIDE and not name.upper().endswith("_PROXY")
    }


def private_folders() -> dict[Path, Access]:
    """Returns the folders whose content is hidden unless a place inside them says otherwise."""
    shared = (Path(name).resolve() for name in ("/tmp", "/var/tmp", tempfile.gettempdir()))
    ours = (storage.home(kind) for kind in ("config", "state", "cache"))
    folders = (*toolchains.home_folders(), *shared, *ours)
    return {folder: "empty" for folder in folders if folder.is_dir() and folder != folder.parent}


def readable_within(private: Iterable[Path], wanted: Iterable[Path]) -> dict[Path, Access]:
    """Returns those of `wanted` that a private folder would hide, but none that would show all of one."""
    private = list(private)
    places: dict[Path, Access] = {}
    for path in {spelling for each in wanted for spelling in (Path(os.path.normpath(each)), each.resolve())}:
        inside = any(path.is_relative_to(folder) for folder in private)
        if inside and path.exists() and not any(folder.is_relative_to(path) for folder in private):
            places[path] = "read"
    return {path: access for path, access in places.items() if places.keys().isdisjoint(path.parents)}


def make_home(folder: Path) -> None:
    """Makes a home folder that holds only links to the real one's toolchains."""
    home = Path.home().resolve()
    folder.mkdir(exist_ok=True)
    for path in toolchains.in_home(home):
        place = folder / path.relative_to(home)
        with suppress(OSError):
            place.parent.mkdir(parents=True, exist_ok=True)
            place.symlink_to(path)
