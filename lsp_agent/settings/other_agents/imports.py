"""Gathers the rules and hooks in other agents' files into a layer of our settings."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from lsp_agent.settings.files import text_of
from lsp_agent.settings.other_agents.setup_file import SetupFile
from lsp_agent.settings.places import Place, places_of
from lsp_agent.text.lines import well_formed

IGNORE_FILE = "ignore-file:"  # in a path rule, before the name of a file in .gitignore's format
_NOT_READ = "is in a form that is not read. Give its hooks and rules in config.toml, and its servers in .mcp.json"


def imported_files(root: Path) -> list[SetupFile]:
    """Reads the user's and the workspace's files. Those higher up in its repository can only take away."""
    files: dict[Path, SetupFile] = {}
    for place in places_of("settings", "ignore"):
        for folder in [root] if place.is_users else [root, *_folders_above(root)]:
            for path in (path for path in place.files(folder) if path not in files):  # the root may be the home
                if place.kind == "ignore":
                    files[path] = _ignore_file(path, root)
                else:
                    files[path] = _settings_file(place, path, root, None if place.is_users else folder)
    return list(files.values())


def as_layer(files: Sequence[SetupFile], *, trusted: bool) -> dict[str, Any]:
    """Returns the settings that the files add up to."""
    layer: dict[str, list[Any]] = {}
    for file in files:
        for key, values in (file.always | (file.once_trusted if trusted else {})).items():
            known = layer.setdefault(key, [])
            known += [value for value in values if key != "hooks" or value not in known]  # or it would run twice
    if layer.pop("disable_hooks", None):
        layer.pop("hooks", None)
    return layer


def unused_files(root: Path) -> list[SetupFile]:
    """Lists the workspace's files in forms that we do not read."""
    return [
        SetupFile(path, "settings", problem=_NOT_READ) for place in places_of("unused") for path in place.files(root)
    ]


def _ignore_file(path: Path, root: Path) -> SetupFile:
    name = Path(os.path.relpath(path, root)).as_posix()
    file = SetupFile(path, "ignore", always={"deny": [f"Read({IGNORE_FILE}{name})"]})
    try:
        lines = text_of(path).splitlines()
    except OSError as error:
        return SetupFile(path, "ignore", problem=f"cannot be read ({error.strerror})", may_deny=True)
    for number, line in enumerate(lines, 1):
        if (line != well_formed(line) or "\0" in line) and not line.startswith("#"):
            file.not_understood.append(f"line {number} is not UTF-8")
            file.may_deny = True
            break
    return file


def _settings_file(place: Place, path: Path, root: Path, folder: Path | None) -> SetupFile:
    from lsp_agent.settings.other_agents.claude_code import read_claude_settings
    from lsp_agent.settings.other_agents.cursor import as_claude_settings

    if ".cursor/" in place.path:
        above = None if folder == root else folder
        return read_claude_settings(path, anchor=root, folder=above, translate=as_claude_settings)
    if folder is None or folder == root:
        return read_claude_settings(path, anchor=folder or path.parent, folder=None)
    file = read_claude_settings(path, anchor=folder, folder=folder)
    file.not_understood += [f"{key}, since the file is above the workspace" for key in file.once_trusted]
    file.once_trusted = {}
    return file


def _folders_above(root: Path) -> Iterator[Path]:
    """Those up to the top of the repository, if `root` is inside one."""
    folders = [root, *root.parents]
    top = next((index for index, folder in enumerate(folders) if os.path.lexists(folder / ".git")), 0)
    yield from folders[1 : top + 1]
